"""A rule that sees neither the model nor ground truth. A method that ties it has shown nothing."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds, population
from gnnxai.core.fit import Fit
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.explainers.shared.features import hops_from_centre


def _is_typed(x: Tensor | None) -> bool:
    if x is None or x.dim() > 2:
        return False
    categorical = not x.is_floating_point() or bool(((x == 0) | (x == 1)).all())
    return categorical and bool((x != x[0]).any())


def _pairs(graph: Graph, ends: Tensor) -> Tensor:
    """One number per edge for its unordered pair of node types, the same in any batch."""
    x = graph.attribute("x")
    assert x is not None
    x = x.reshape(len(x), -1).long()
    salt = (torch.arange(1, x.size(1) + 1, device=x.device) * 2654435761) ** 3 % (2**31 - 1)
    kind = ((x * salt).sum(1) % (2**31 - 1))[ends]
    return kind.amin(0) * 2**31 + kind.amax(0)


@dataclass(frozen=True, kw_only=True)
class Prior(Explainer):
    """Nearness to the explained node or link; rarity of an edge's pair of node types for graphs."""

    fits_classes: ClassVar[bool | None] = False

    @property
    def fitted(self) -> bool:
        return self.fit_record is not None

    def check(self, target: Target, instances: Instances) -> None:
        if target.task == "graph" and not _is_typed(instances.graph.store.node.get("x")):
            raise UnsupportedError("prior is undefined here: the nodes have no types.")

    def fit(self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds) -> Self:
        if target.task != "graph":
            return self
        graph = population(instances)
        return self.with_fit(Fit(weights={"seen": _pairs(graph, graph.edge_index).sort().values}))

    def explain(
        self, target: Target, instances: Instances, classes: Tensor, seeds: Seeds
    ) -> Tensor:
        if target.task != "graph":
            return 1 / (1 + hops_from_centre(instances.graph)[instances.unit_ends].sum(0))
        assert self.fit_record is not None
        seen = self.fit_record.weights["seen"].to(instances.device)
        pairs = _pairs(instances.graph, instances.unit_ends)
        count = torch.searchsorted(seen, pairs, right=True) - torch.searchsorted(seen, pairs)
        return -((count + 1) / (len(seen) + 1)).log()
