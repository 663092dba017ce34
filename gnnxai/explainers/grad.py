"""GRAD, the gradient baseline of the GNNExplainer paper."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Explainer, Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import require_choice
from gnnxai.explainers.shared.gradients import Input, faint, settled


@dataclass(frozen=True, kw_only=True)
class Grad(Explainer):
    """sigmoid(|g_uv| + |g_vu|), with g the gradient of the loss by the adjacency.

    Args:
        mask: What a weight means: "message" keeps the normalisers, and "weight" renormalises.
    """

    uses_masks: ClassVar[bool] = True

    mask: str = "message"

    def __post_init__(self) -> None:
        require_choice("mask", self.mask, MEANINGS)

    def check(self, target: Target, instances: Instances) -> None:
        target.require_masks("Grad", self.mask)

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            graph, weights = part.graph, Input(None, self.mask)
            gradient = weights.gradient(target, graph, wanted, weights.values(graph))
            sizes = part.to_units(gradient[:, 0].abs().double())
            return Scores(
                settled(sizes, part).sigmoid()[None],
                doubts=faint(target, graph, part, wanted, sizes),
            )

        return in_chunks(score, instances, classes)
