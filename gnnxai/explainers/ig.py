"""Integrated Gradients (Sundararajan et al. 2017)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Explainer, Seeds, in_chunks, tile
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_choice, require_count
from gnnxai.explainers.shared.gradients import edge_gradient, edge_values, uses_edge_features

STEPS_PER_PASS = 20


@dataclass(frozen=True, kw_only=True)
class IntegratedGradients(Explainer):
    """The midpoint rule from zero edge features (or else zero edge weights) to the input.

    The reference keeps the node features. An instance's scores add up to the change in
    log p(class); two tied directions each show the mean of their attributions.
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
            return Scores((attribution / (self.steps * part.unit_size)).float()[None])

        return in_chunks(score, instances, classes, min(self.steps, STEPS_PER_PASS))
