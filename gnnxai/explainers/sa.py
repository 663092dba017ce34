"""Sensitivity analysis (Baldassarre and Azizpour 2019)."""

from dataclasses import dataclass, replace
from typing import ClassVar

from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.target import Target
from gnnxai.core.scores import Scores
from gnnxai.explainers.shared.gradients import Input, faint, settled, summed
from gnnxai.explainers.shared.levelled import Levelled


@dataclass(frozen=True, kw_only=True)
class Saliency(Levelled):
    """The size of the gradient of log p(class): by an edge's features or weight, or by `x`.

    Args:
        level: "edges", or for `x` "attributes" (each entry), "nodes" or "features" (their sums).
        edge_input: "features" varies `edge_attr`, and "weights" a weight per edge. "auto" takes
            the features if the model reads them.
    """

    uses_masks: ClassVar[bool] = True

    edge_input: str = "auto"

    def check(self, target: Target, instances: Instances) -> None:
        varied = Input.of(target, instances, self.level, self.edge_input)
        varied.check(target, instances, "Saliency")

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        varied = Input.of(target, instances, self.level, self.edge_input)

        def score(part: Instances, wanted: Tensor) -> Scores:
            graph, items = part.graph, items_of(part, self.level)
            gradient = varied.gradient(target, graph, wanted, varied.values(graph)).double()
            by_edges = self.level == "edges"
            sizes = summed(
                items, gradient.norm(dim=1, keepdim=True) if by_edges else gradient.abs()
            )
            found = Scores.of(items, settled(sizes, items)[None])
            return replace(found, doubts=faint(target, graph, items, wanted, sizes))

        return in_chunks(score, instances, classes)
