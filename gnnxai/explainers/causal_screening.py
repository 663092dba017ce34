"""Causal Screening (Wang et al.), exact: every remaining edge is tried at every step."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.items import NodeItems, items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import seed_keys
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import (
    UnsupportedError,
    require,
    require_choice,
    require_count,
    require_number,
)
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.greedy import Selection, Trial, edge_trial, screen
from gnnxai.explainers.shared.halves import NotLocalError
from gnnxai.explainers.shared.incremental import LocalTrial, local_reach
from gnnxai.explainers.shared.levelled import Levelled

SECONDS_PER_COST = 2e-7  # a rough figure for a small model on one core


def _doubts(found: Selection) -> dict[Doubt, Tensor]:
    return {Doubt.UNDEFINED: found.undefined[None]}


@dataclass(frozen=True, kw_only=True)
class CausalScreening(Levelled):
    """Scores encode the order of selection; `effects` are the changes in log p(class).

    Args:
        k: Stop after this many. What was not chosen scores 0 and has no effect (NaN).
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
        level: What is screened: "edges", "nodes", "features" (columns of `x`) or "attributes".
        screen: "nodes" or "features" screens those too, in a result whose level stays the edges.
        candidates: Try only this many random candidates a step. The result is then approximate.
        threshold: An edge is strong if its effect is larger than this in size, redundant if it
            was so only at an earlier step, and otherwise irrelevant.
        max_edges: Refuse an instance that costs more than screening this many edges in full.
        reuse: Carry effects over between steps where the model allows. The result is the same.
    """

    deletes_edges: ClassVar[bool] = True

    k: int | None = None
    drop_isolated: bool = True
    screen: str = "edges"
    candidates: int | None = None
    threshold: float = 0.01
    max_edges: int = 500
    reuse: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("screen", self.screen, ("edges", "nodes", "features"))
        clash = "edges" not in (self.screen, self.level) and self.screen != self.level
        require(not clash, f"screen={self.screen!r} contradicts level={self.level!r}.")
        for name in ("drop_isolated", "reuse"):
            require_choice(name, getattr(self, name), (True, False))
        for name in ("k", "candidates", "max_edges"):
            if getattr(self, name) is not None or name == "max_edges":
                require_count(name, getattr(self, name))
        require_number("threshold", self.threshold)

    @property
    def approximation(self) -> str | None:
        return (self.candidates and f"approximate: {self.candidates} candidates a step") or None

    @property
    def scored_level(self) -> str:
        return self.level if self.screen == "edges" else self.screen

    def check(self, target: Target, instances: Instances) -> None:
        level = self.scored_level
        target.require_deletion("CausalScreening", level, self.drop_isolated)
        if level in ("features", "attributes"):
            float_features(target, instances, f"Screening {level}", flat=True)
        sizes = items_of(instances, level).unit_ptr.diff()
        steps = sizes.clamp(max=self.k or 2**31)
        passes = torch.minimum(
            steps * (2 * sizes - steps + 1) // 2, steps * (self.candidates or 2**31)
        )
        worst = int(passes.argmax())
        if passes[worst] > self.max_edges * (self.max_edges + 1) // 2:
            minutes = float((passes.double() * instances.graph.costs).sum()) * SECONDS_PER_COST / 60
            raise UnsupportedError(
                f"Instance {int(instances.ids[worst])} has {int(sizes[worst]):,} {level}, "
                f"above max_edges={self.max_edges}. Exact screening would try "
                f"{int(passes.sum()):,} subgraphs in all, for up to about {max(1, minutes):,.0f} "
                "minute(s) on one core. "
                + ("Use cluster_screening (ClusterScreening), stop" if level == "edges" else "Stop")
                + " early with k, or raise max_edges."
            )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        reach = None
        if self.reuse and self.scored_level == "edges" and self.candidates is None:
            reach = local_reach(target, instances, target.drops(self.drop_isolated))

        def score(part: Instances, wanted: Tensor) -> Scores:
            kind = self._edges if self.scored_level == "edges" else self._others
            runs = seeds if self.candidates else (None,)
            return Scores.join([kind(target, part, wanted, s, reach) for s in runs], 0)

        return in_chunks(score, instances, classes)

    def _select(
        self,
        target: Target,
        trial: Trial,
        ptr: Tensor,
        keys: Tensor,
        classes: Tensor,
        seed: int | None,
    ) -> Selection:
        keys = keys if seed is None else seed_keys(keys, (seed,))[0]
        return screen(target, trial, ptr, keys, classes, self.k, self.candidates)

    def _edges(
        self, target: Target, part: Instances, classes: Tensor, seed: int | None, reach: int | None
    ) -> Scores:
        trial = edge_trial(target, part, part.unit, self.drop_isolated)
        if reach is not None:
            trial = LocalTrial(target, part, target.drops(self.drop_isolated), reach)
        try:
            found = self._select(target, trial, part.unit_ptr, part.unit_keys, classes, seed)
        except NotLocalError:
            return self._edges(target, part, classes, seed, None)
        groups = torch.where(found.earlier > self.threshold, 1, 2)
        groups = groups.masked_fill(found.effects.abs() > self.threshold, 0)
        groups = groups.masked_fill(found.effects.isnan(), 3)
        return Scores(found.scores[None], found.effects[None], groups[None], doubts=_doubts(found))

    def _others(
        self, target: Target, part: Instances, classes: Tensor, seed: int | None, _: int | None
    ) -> Scores:
        """Features not chosen are zero. Chosen nodes, with any centres, induce a subgraph."""
        items = NodeItems(part, self.scored_level)
        free = ~items.fixed
        unit = torch.cat([free.nonzero()[:, 0], part.ids.new_full((1,), -1)])

        def trial(chosen: Tensor, added: Tensor, owner: Tensor) -> Tensor:
            there, logits = (~free).masked_scatter(free, chosen), []
            drops = target.drops(self.drop_isolated) and bool(added[0] >= 0)
            for run in segments.pack(part.costs[owner], chunk_limit(part.device)):
                copies, own = (
                    NodeItems(part.select(owner[run]), items.level),
                    items.units_of(owner[run]),
                )
                kept = there[own] | (own == unit[added[run]][copies.unit_owner])
                logits.append(target.bind(copies.keeping(kept, drops))().logits)
            return torch.cat(logits)

        ptr = segments.pointers(torch.bincount(items.unit_owner[free], minlength=len(part)))
        found = self._select(target, trial, ptr, items.unit_keys[free], classes, seed)
        values = torch.ones_like(free, dtype=torch.float32).masked_scatter(free, found.scores)
        effects = torch.full_like(values, torch.nan).masked_scatter(free, found.effects)
        scores = replace(Scores.of(items, values[None], effects[None]), doubts=_doubts(found))
        if scores.nodes is not None and items.level == "nodes":  # an edge comes with its later end
            scores = replace(scores, units=scores.nodes[:, part.unit_ends].amin(1))
        return replace(scores, level=items.level if target.traits.no_edges else self.level)
