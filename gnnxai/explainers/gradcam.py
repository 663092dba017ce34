"""Grad-CAM for graphs (Pope et al. 2019)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gnnxai.core.explainer import Seeds, in_chunks
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.core.scores import Doubt, Scores
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.explainers.shared.gradients import settled
from gnnxai.explainers.shared.levelled import Levelled


@dataclass(frozen=True, kw_only=True)
class GradCAM(Levelled):
    """The last layer's channels, weighted by their mean gradient, as `node_scores`.

    In a typed graph, each type of nodes has channels of its own.

    Args:
        level: "nodes", or "edges", each of which scores the mean of its ends.
    """

    known_levels: ClassVar[tuple[str, ...]] = ("edges", "nodes")

    def check(self, target: Target, instances: Instances) -> None:
        graph = instances.graph.take(instances.ids.new_zeros(1))[0]
        if not target.slopes(graph, target.decide(target.predict(graph)))[0]:
            raise UnsupportedError(
                "GradCAM needs embeddings with a row per node, and a gradient by them. "
                + ("Those of layers= are not such." if target.layers else "Pass layers= to Target.")
            )

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Scores:
        def score(part: Instances, wanted: Tensor) -> Scores:
            graph, count = part.graph, len(part) * len(part.graph.store.feature_widths)
            last, gradient = (layers[-1].flatten(1) for layers in target.slopes(graph, wanted))
            group = graph.batch * (count // len(part)) + graph.node_types
            weights, sizes = (total(each, group, count) for each in (gradient.T, gradient.T.abs()))
            # Under a norm over the graph the nodes' gradients cancel, and only rounding is left.
            left, size = (v.abs().amax(0).view(len(part), -1).amax(1) for v in (weights, sizes))
            doubts = {Doubt.FAINT: (left <= 1e-5 * size)[None]}
            weights = weights / total(part.candidate_nodes.float(), group, count).clamp(min=1)
            nodes = (last * weights.T[group]).sum(1).relu()
            edges = settled(nodes[part.unit_ends].mean(0), part)
            return Scores(edges[None], nodes=nodes[None], doubts=doubts, level=self.level)

        return in_chunks(score, instances, classes)
