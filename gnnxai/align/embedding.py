"""Alignment by absolute distance: the sum of ‖h − ĥ‖² (Equation 4)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from gnnxai.align.base import Alignment
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops.segments import total
from gnnxai.core.system.errors import require_choice


@dataclass(frozen=True, kw_only=True)
class Embedding(Alignment):
    """The squared distance between the masked graph's embeddings and the original's.

    Args:
        weight: λ.
        scope: "readout" compares the centre node per layer, or a graph's max- and mean-pooled
            layers. "nodes" compares every node at every layer (Equation 4).
        normalize: Divide each term by the total variance of its embeddings.
        gradient_weighted: Align ∂f/∂h ⊙ h, with weights of mean square 1 per instance.
    """

    gradient_weighted: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("align.gradient_weighted", self.gradient_weighted, (True, False))

    def _importance(self, target: Target, instances: Instances, classes: Tensor) -> list[Tensor]:
        graph, rows = instances.graph, self.rows(instances)
        slopes = [slope.abs() for slope in target.slopes(graph, classes)[1]]
        owner = torch.arange(len(graph), device=graph.device)
        if self.scope == "nodes":
            owner = graph.batch if rows is None else graph.batch[rows]
        squares = []
        for slope in self.vectors(graph, Output(classes, slopes, {}), rows):
            size = total(slope.square().mean(1), owner, len(graph)) / torch.bincount(owner)
            squares.append(slope.square() / size[owner, None].clamp(min=1e-30))
        return squares

    def bind(
        self, target: Target, instances: Instances, classes: Tensor
    ) -> Callable[[Output], Tensor]:
        assert self.scales is not None
        graph, rows = instances.graph, self.rows(instances)
        with torch.no_grad():
            original = self.vectors(graph, target.bind(graph, wants=self.scope)(), rows)
        factors = [h.new_full((1,), 1 / s) for h, s in zip(original, self.scales, strict=True)]
        if self.gradient_weighted:
            importance = self._importance(target, instances, classes)
            factors = [a * b for a, b in zip(factors, importance, strict=True)]

        def loss(output: Output) -> Tensor:
            return self.distance(self.vectors(graph, output, rows), original, factors)

        return loss
