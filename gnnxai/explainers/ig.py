"""Integrated Gradients (Sundararajan et al. 2017)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Explainer, Seeds, in_chunks, tile
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import require_choice, require_count
from gnnxai.explainers.shared.gradients import (
    edge_gradient,
    edge_values,
    explained_output,
    faint,
    logits_at,
    settled,
    uses_edge_features,
)

STEPS_PER_PASS = 20


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients(Explainer):
    """The midpoint rule from zero edge features (or else zero edge weights) to the input.

    The reference keeps the node features. An instance's scores add up to the change in
    log p(class), or the result warns; two tied directions each show the mean of their attributions.

    Args:
        steps: Points along the path.
        edge_input: "features" varies `edge_attr`, and "weights" a weight per edge. "auto" takes
            the features if the model reads them.
        mask: What a weight means: "message" keeps the normalisers, and "weight" renormalises.
    """

    uses_masks: ClassVar[bool] = True

    steps: int = 20
    edge_input: str = "auto"
    mask: str = "message"

    def __post_init__(self) -> None:
        require_count("steps", self.steps)
        require_choice("mask", self.mask, MEANINGS)

    def check(self, target: Target, instances: Instances) -> None:
        if not uses_edge_features(target, instances, self.edge_input):
            target.require_masks("IntegratedGradients", self.mask)

    @torch.no_grad()
    def _incomplete(
        self, target: Target, part: Instances, classes: Tensor, shares: Tensor, features: bool
    ) -> Tensor:
        """Per instance, whether the sum misses the change by more than a tenth."""
        values = edge_values(part.graph, features)
        context = (part.unit < 0).view(-1, *[1] * (values.dim() - 1))
        end, start = (
            explained_output(
                target, logits_at(target, part.graph, at, features, self.mask), classes
            )
            for at in (values, values * context)
        )
        found, moved = total(torch.stack([shares, shares.abs()]), part.unit_owner, len(part))
        return ~((found - (end - start)).abs() <= 0.1 * (end - start).abs() + 0.01 * moved + 1e-6)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        features = uses_edge_features(target, instances, self.edge_input)
        path = (torch.arange(self.steps, device=instances.device) + 0.5) / self.steps

        def score(part: Instances, wanted: Tensor) -> Scores:
            attribution = torch.zeros(part.num_units, dtype=torch.float64, device=part.device)
            for points in path.split(STEPS_PER_PASS):
                copies = part.repeat(len(points))
                graph, values = copies.graph, edge_values(copies.graph, features)
                scale = copies.to_edges(points.repeat_interleave(part.num_units))
                at = values * scale.view(-1, *[1] * (values.dim() - 1))
                gradient = edge_gradient(
                    target, graph, tile(wanted, len(points)), at, features, self.mask
                )
                moved = (gradient * values.reshape(gradient.shape)).sum(1)
                attribution += copies.to_units(moved).view(len(points), part.num_units).sum(0)
            shares = attribution / self.steps
            doubts = faint(target, part, wanted, shares.abs())
            incomplete = self._incomplete(target, part, wanted, shares, features)
            doubts[Doubt.INCOMPLETE] = incomplete[None]
            return Scores(settled(shares / part.unit_size, part).float()[None], doubts=doubts)

        return in_chunks(score, instances, classes, min(self.steps, STEPS_PER_PASS))
