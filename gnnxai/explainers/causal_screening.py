"""Causal Screening (Wang et al.), exact: every remaining edge is tried at every step."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.ops.seeding import item_keys, seed_keys
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import (
    UnsupportedError,
    require_choice,
    require_count,
    require_number,
)
from gnnxai.explainers.shared.features import float_features
from gnnxai.explainers.shared.greedy import Selection, Trial, edge_trial, screen
from gnnxai.explainers.shared.halves import NotLocalError
from gnnxai.explainers.shared.incremental import LocalTrial, local_reach
from gnnxai.explainers.shared.trials import copies

SECONDS_PER_COST = 2e-7  # a rough figure for a small model on one core


def _doubts(found: Selection) -> dict[Doubt, Tensor]:
    return {Doubt.UNDEFINED: found.undefined[None]}


@dataclass(frozen=True, kw_only=True)
class CausalScreening(Explainer):
    """Scores encode the order of selection; `effects` are the changes in log p(class).

    Args:
        k: Stop after this many. What was not chosen scores 0 and has no effect (NaN).
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
        screen: "edges", "nodes" or "features" (columns of `x`).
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
        require_choice("screen", self.screen, ("edges", "nodes", "features"))
        for name in ("drop_isolated", "reuse"):
            require_choice(name, getattr(self, name), (True, False))
        for name in ("k", "candidates", "max_edges"):
            if getattr(self, name) is not None or name == "max_edges":
                require_count(name, getattr(self, name))
        require_number("threshold", self.threshold)

    @property
    def approximation(self) -> str | None:
        return (self.candidates and f"approximate: {self.candidates} candidates a step") or None

    def _sizes(self, instances: Instances) -> Tensor:
        if self.screen == "features":
            return torch.full_like(instances.ids, instances.graph.store.node["x"].size(1))
        if self.screen == "nodes":
            counted = instances.candidate_nodes.long()
            return segments.total(counted, instances.graph.batch, len(instances))
        return instances.unit_ptr.diff()

    def check(self, target: Target, instances: Instances) -> None:
        if self.screen == "features":
            float_features(instances, "Screening features", flat=True)
        sizes = self._sizes(instances)
        steps = sizes.clamp(max=self.k or 2**31)
        passes = torch.minimum(
            steps * (2 * sizes - steps + 1) // 2, steps * (self.candidates or 2**31)
        )
        worst = int(passes.argmax())
        if passes[worst] > self.max_edges * (self.max_edges + 1) // 2:
            minutes = float((passes.double() * instances.graph.costs).sum()) * SECONDS_PER_COST / 60
            raise UnsupportedError(
                f"Instance {int(instances.ids[worst])} has {int(sizes[worst]):,} {self.screen}, "
                f"above max_edges={self.max_edges}. Exact screening would try "
                f"{int(passes.sum()):,} subgraphs in all, for up to about {max(1, minutes):,.0f} "
                "minute(s) on one core. Use cluster_screening (ClusterScreening), stop early with "
                "k, or raise max_edges."
            )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        reach = None
        if self.reuse and self.screen == "edges" and self.candidates is None:
            reach = local_reach(target, instances, target.drops(self.drop_isolated))

        def score(part: Instances, wanted: Tensor) -> Scores:
            kind = {"edges": self._edges, "nodes": self._nodes, "features": self._features}
            runs = seeds if self.candidates else (None,)
            return Scores.join([kind[self.screen](target, part, wanted, s, reach) for s in runs], 0)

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

    def _nodes(
        self, target: Target, part: Instances, classes: Tensor, seed: int | None, _: int | None
    ) -> Scores:
        """A subgraph is induced by the chosen nodes. A node task's centre is always there."""
        graph = part.graph
        free = part.candidate_nodes.clone()
        if graph.centre is not None:
            free[graph.centre] = False
        item = torch.where(free, free.cumsum(0) - 1, -2)

        def trial(chosen: Tensor, added: Tensor, owner: Tensor) -> Tensor:
            there, logits = (~free).masked_scatter(free, chosen), []
            for run, copy, nodes, edges in copies(graph, owner):
                inside = there[nodes] | (item[nodes] == added[run][copy.batch])
                kept = copy.keep(inside[copy.edge_index].all(0) | (part.unit[edges] < 0))
                if graph.centre is None and target.drops(self.drop_isolated) and added[0] >= 0:
                    kept = kept.keep_nodes(inside | copy.pointed_at)
                logits.append(target.bind(kept)().logits)
            return torch.cat(logits)

        owner = graph.batch[free]
        ptr = segments.pointers(torch.bincount(owner, minlength=len(part)))
        found = self._select(
            target, trial, ptr, item_keys(part.keys[owner], part.node_ids[free]), classes, seed
        )
        nodes = torch.ones_like(free, dtype=torch.float32).masked_scatter(free, found.scores)
        effects = torch.full_like(nodes, torch.nan).masked_scatter(free, found.effects)
        return Scores(
            nodes[part.unit_ends].amin(0)[None],
            nodes=nodes[None],
            node_effects=effects[None],
            doubts=_doubts(found),
        )

    def _features(
        self, target: Target, part: Instances, classes: Tensor, seed: int | None, _: int | None
    ) -> Scores:
        """Columns that are not chosen are zero. Edges are not ranked."""
        stored = part.graph.store.node["x"]
        width = stored.size(1)
        items = torch.arange(len(part) * width, device=part.device).view(len(part), width)

        def trial(chosen: Tensor, added: Tensor, owner: Tensor) -> Tensor:
            shown, logits = chosen[items[owner]] | (items[owner] == added[:, None]), []
            for run, copy, _, _ in copies(part.graph, owner):
                x = stored[copy.node_rows] * shown[run][copy.batch]
                logits.append(target.bind(copy)(replaced={"x": x}).logits)
            return torch.cat(logits)

        keys = item_keys(part.keys[items.flatten() // width], items.flatten() % width)
        found = self._select(
            target, trial, segments.pointers(self._sizes(part)), keys, classes, seed
        )
        return Scores(
            found.scores.new_zeros(1, part.num_units),
            features=found.scores[items][None],
            feature_effects=found.effects[items][None],
            doubts=_doubts(found),
        )
