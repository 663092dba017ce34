"""Shapley values of edges, nodes or named groups, with real deletion."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Seeds
from gnnxai.core.exports.groups import group_names
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems, items_of
from gnnxai.core.model.deleting import Subsets
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import seed_keys, uniform
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require, require_choice, require_count
from gnnxai.explainers.shared import games
from gnnxai.explainers.shared.gradients import settled
from gnnxai.explainers.shared.levelled import Levelled

EXACT = 12  # players


class _Players:
    """Each instance's items, or their groups. A centre is none, as it always stays."""

    def __init__(self, instances: Instances, level: str, groups: bool) -> None:
        items = self.items = items_of(instances, level)
        free = torch.ones_like(items.unit_owner, dtype=torch.bool)
        self.free = free = ~items.fixed if isinstance(items, NodeItems) else free
        first = torch.arange(items.num_units, device=items.device)  # of each item's player
        if groups:
            seen: dict[tuple[object, ...], int] = {}
            keys = items.unit_owner.tolist(), free.tolist(), group_names(instances, level)
            firsts = [seen.setdefault(key, n) for n, key in enumerate(zip(*keys, strict=True))]
            first = first.new_tensor(firsts)
        leaders, self.of_item = first[free].unique(return_inverse=True)
        self.owner, self.keys = items.unit_owner[leaders], items.unit_keys[leaders]
        self.counts = torch.bincount(self.owner, minlength=len(instances))
        self.ptr = segments.pointers(self.counts)

    def spread(self, values: Tensor, centre: float) -> Tensor:
        """Per item, its player's value."""
        table = values.new_full((*values.shape[:-1], self.items.num_units), centre)
        return table.masked_scatter(self.free, values[..., self.of_item])

    def shared(self, values: Tensor) -> Tensor:
        """Per item, an even share of its player's value for each node or directed edge."""
        sizes = segments.total(self.items.unit_size[self.free], self.of_item, len(self.owner))
        return self.spread(values / sizes, 0)


@dataclass(frozen=True, kw_only=True)
class Shapley(Levelled):
    """Each player's share of p(class), or of a regression's output. Exact up to 12 players.

    An instance's scores add up to its prediction less that with no player, so a player's nodes or
    directed edges divide its value evenly. A graph with no node counts as an even guess among the
    classes, or as 0. `standard_errors` are 0 where the values are exact.

    Args:
        level: "edges", whose nodes stay, or "nodes". A centre always stays, and scores 0.
        groups: Let the items with one name in a graph's `group_names` be one player. Without that
            list, the atoms of a molecule go by functional groups and rings.
        permutations: How many orders to sample above 12 players; half are the others reversed.
            None refuses such an instance.
        max_players: Refuse an instance with more. An order takes a pass for each.
    """

    known_levels: ClassVar[tuple[str, ...]] = ("edges", "nodes")
    deletes_edges: ClassVar[bool] = True
    signed: ClassVar[bool] = True

    groups: bool = False
    permutations: int | None = 32
    max_players: int = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("groups", self.groups, (True, False))
        require_count("max_players", self.max_players)
        if self.permutations is not None:
            require_count("permutations", self.permutations, 4)
            require(self.permutations % 2 == 0, "permutations must be even.")

    @property
    def approximation(self) -> str | None:
        sampled = f"sampled above {EXACT} players: {self.permutations} permutations"
        return sampled if self.permutations else None

    def check(self, target: Target, instances: Instances) -> None:
        most, then = self.max_players, f"max_players={self.max_players}. Raise it, or use groups."
        if self.permutations is None:
            most, then = EXACT, f"the {EXACT} of exact values. Sample them with permutations=32."
        counts = _Players(instances, self.level, self.groups).counts
        games.require_at_most(instances, counts, "players", most, then)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            game = _Game(target, part, wanted, self.level, self.groups)
            if game.most <= EXACT:
                found = game.exact()[:, None].expand(-1, len(seeds), -1)
            else:
                found = torch.stack([game.sampled(s, self.permutations or 0) for s in seeds], 1)
            items, (values, errors) = game.players.items, game.players.shared(found)
            values = torch.stack([settled(row, items) for row in values])
            grouped = torch.ones(len(seeds), len(part), dtype=torch.bool, device=part.device)
            scores = Scores.of(items, values, errors=errors)
            return replace(scores, grouped=grouped if self.groups else None)

        counts = _Players(instances, self.level, self.groups).counts
        return games.by_size(score, instances, classes, counts)


class _Game:
    """Both methods give `[2, players]`: the values, and their standard errors."""

    def __init__(
        self, target: Target, instances: Instances, classes: Tensor, level: str, groups: bool
    ) -> None:
        self.target, self.instances, self.classes = target, instances, classes
        self.players, self.subsets = (
            _Players(instances, level, groups),
            Subsets(target, instances, level),
        )
        self.most = int(self.players.counts.max())
        self.empties = target.drops(level == "nodes") and target.task == "graph"

    def _worth(self, logits: Tensor) -> Tensor:
        """Of runs whose first has no player."""
        if self.empties:
            logits[0] = 0
        games.require_defined(self.target, logits, self.instances)
        return games.worth(self.target, logits, self.classes)

    def exact(self) -> Tensor:
        players, n = self.players, self.most
        place = torch.arange(len(players.owner), device=players.ptr.device)
        place = place - players.ptr[players.owner]
        bits = players.spread(2**place, 0)
        worth = self._worth(self.subsets.logits(2**n, lambda runs: runs & bits == bits))
        sets = torch.arange(2**n, device=place.device)
        has = (sets >> torch.arange(n, device=place.device)[:, None]) & 1
        weights = worth.new_tensor([1 / (n * math.comb(n - 1, size)) for size in range(n)])
        values = (weights[has.sum(0) - has] * (2 * has - 1) @ worth)[place, players.owner]
        return torch.stack([values, torch.zeros_like(values)])

    def sampled(self, seed: int, permutations: int) -> Tensor:
        players, gains = self.players, []
        keys, owner = seed_keys(players.keys, (seed,))[0], players.owner
        for pair in range(permutations // 2):
            rank = segments.ranks(uniform(keys, pair), owner, players.ptr, keys)
            for order in (rank, players.counts[owner] - 1 - rank):
                worth = self._worth(
                    self.subsets.logits(self.most + 1, players.spread(order, -1).lt)
                )
                gains.append(worth[order + 1, owner] - worth[order, owner])
        pairs = torch.stack(gains).unflatten(0, (-1, 2)).mean(1)
        return torch.stack([pairs.mean(0), pairs.std(0) / len(pairs) ** 0.5])
