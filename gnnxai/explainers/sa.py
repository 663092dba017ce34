"""Sensitivity analysis (Baldassarre and Azizpour 2019)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.scores import Scores
from gnnxai.explainers.shared.gradients import (
    edge_gradient,
    edge_values,
    faint,
    settled,
    uses_edge_features,
)


@dataclass(frozen=True, kw_only=True)
class Saliency(Explainer):
    """The norm of the gradient of log p(class) by an edge's features, or else by its weight.

    Args:
        edge_input: "features" varies `edge_attr`, and "weights" a weight per edge. "auto" takes
            the features if the model reads them.
    """

    uses_masks: ClassVar[bool] = True

    edge_input: str = "auto"

    def check(self, target: Target, instances: Instances) -> None:
        if not uses_edge_features(target, instances, self.edge_input):
            target.require_masks("Saliency")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        features = uses_edge_features(target, instances, self.edge_input)

        def score(part: Instances, wanted: Tensor) -> Scores:
            at = edge_values(part.graph, features)
            gradient = edge_gradient(target, part.graph, wanted, at, features, "message")
            sizes = part.to_units(gradient.double().norm(dim=1))
            return Scores(settled(sizes, part)[None], doubts=faint(target, part, wanted, sizes))

        return in_chunks(score, instances, classes)
