"""What both alignments share: which vectors are compared, and on what scale."""

from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor

from gnnxai.core.engine.pooling import pool_max, pool_sum, side_by_side
from gnnxai.core.explainer import population
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Output, Target
from gnnxai.core.system.errors import UnsupportedError, require_choice, require_number


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """What `Embedding` and `Anchor` share. Each documents these settings; `fit` sets `scales`."""

    weight: float = 1.0
    scope: str = "readout"
    normalize: bool = True
    scales: tuple[float, ...] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_number("align.weight", self.weight)
        require_choice("align.scope", self.scope, ("readout", "nodes"))
        require_choice("align.normalize", self.normalize, (True, False))

    @property
    def fitted(self) -> bool:
        return self.scales is not None

    def vectors(self, graph: Graph, output: Output, nodes: Tensor | None) -> list[Tensor]:
        """One matrix per term of the loss. With scope "nodes", `nodes` picks the rows."""
        layers = [h if h.dim() == 2 else h.flatten(1) for h in output.embeddings]
        if not layers:
            raise UnsupportedError("Alignment needs embeddings. Pass layers= to Target.")
        if self.scope == "nodes":
            return layers if nodes is None else [h.index_select(0, nodes) for h in layers]
        if graph.centre is not None:
            return [h.index_select(0, graph.centre) for h in layers]
        layers = side_by_side(layers, output.pools)
        maxima = [pool_max(h, graph, output.pools) for h in layers]
        sums = [pool_sum(h, graph, output.pools) for h in layers]
        return [torch.cat(maxima, 1), torch.cat(sums, 1) / graph.node_ptr.diff()[:, None]]

    def rows(self, instances: Instances) -> Tensor | None:
        """Context nodes are left out: their embeddings are not those of the whole graph."""
        if instances.graph.centre is None or self.scope != "nodes":
            return None
        return instances.candidate_nodes.nonzero()[:, 0]

    def sample(self, target: Target, instances: Instances) -> list[Tensor]:
        """The wider data's vectors, unmasked."""
        return target.map(population(instances), lambda g, out: self.vectors(g, out, g.centre))

    def scaled(self, sample: list[Tensor]) -> Self:
        def scale(vectors: Tensor) -> float:
            size = float(vectors.square().sum(1).mean())
            variance = float(vectors.var(0, correction=0).sum())
            # Vectors that do not vary, such as those of one graph, are measured against their size.
            return variance if variance > 1e-9 * size else size or 1.0

        return replace(self, scales=tuple(scale(v) if self.normalize else 1.0 for v in sample))

    def fit(self, target: Target, instances: Instances) -> Self:
        return self.scaled(self.sample(target, instances))
