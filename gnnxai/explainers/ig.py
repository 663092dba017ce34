"""Integrated Gradients (Sundararajan et al. 2017)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Seeds, in_chunks, tile
from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require_choice, require_count
from gnnxai.explainers.shared.gradients import Input, explained_output, faint, settled, summed
from gnnxai.explainers.shared.levelled import Levelled

STEPS_PER_PASS = 20


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients(Levelled):
    """The midpoint rule from zero edge features (or else zero edge weights), or from zero `x`.

    The reference keeps the rest. An instance's scores add up to the change in
    log p(class), or the result warns; two tied directions each show the mean of their attributions.

    Args:
        level: "edges", or for `x` "attributes" (each entry), "nodes" or "features" (their sums).
        steps: Points along the path.
        edge_input: "features" varies `edge_attr`, and "weights" a weight per edge. "auto" takes
            the features if the model reads them.
        mask: What a weight means: "message" keeps the normalisers, and "weight" renormalises.
    """

    uses_masks: ClassVar[bool] = True
    signed: ClassVar[bool] = True

    steps: int = 20
    edge_input: str = "auto"
    mask: str = "message"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("steps", self.steps)
        require_choice("mask", self.mask, MEANINGS)

    def _input(self, target: Target, instances: Instances) -> Input:
        return Input.of(target, instances, self.level, self.edge_input, self.mask)

    def check(self, target: Target, instances: Instances) -> None:
        self._input(target, instances).check(target, instances, "IntegratedGradients")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        varied = self._input(target, instances)
        path = (torch.arange(self.steps, device=instances.device) + 0.5) / self.steps

        @torch.no_grad()
        def change(part: Instances, wanted: Tensor) -> Tensor:
            ends = (varied.scaled(part, path.new_full((len(part),), at)) for at in (1, 0))
            logits = (varied.logits(target, part.graph, at) for at in ends)
            end, start = (explained_output(target, each, wanted) for each in logits)
            return end - start

        def score(part: Instances, wanted: Tensor) -> Scores:
            items = items_of(part, self.level)
            shares = torch.zeros(items.num_units, dtype=torch.float64, device=part.device)
            # As many steps a pass as fit in memory.
            room = max(1, 4 * chunk_limit(part.device) // int(part.costs.sum()))
            for points in path.split(min(STEPS_PER_PASS, room)):
                copies, count = part.repeat(len(points)), len(points)
                at = varied.scaled(copies, points.repeat_interleave(len(part)))
                gradient = varied.gradient(target, copies.graph, tile(wanted, count), at)
                moved = gradient * varied.values(copies.graph).reshape(gradient.shape)
                each = summed(items_of(copies, self.level), moved)
                shares += each.view(count, items.num_units).sum(0)
            shares /= self.steps
            doubts = faint(target, part.graph, items, wanted, shares.abs())
            found, moved = total(torch.stack([shares, shares.abs()]), items.unit_owner, len(part))
            whole = change(part, wanted)
            near = (found - whole).abs() <= 0.1 * whole.abs() + 0.01 * moved + 1e-6
            doubts[Doubt.INCOMPLETE] = ~near[None]
            values = settled(shares / items.unit_size, items).float()
            return replace(Scores.of(items, values[None]), doubts=doubts)

        return in_chunks(score, instances, classes, min(self.steps, STEPS_PER_PASS))
