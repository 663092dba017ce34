"""What all alignments share: which vectors are compared, and on what scale."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from torch import Tensor

from gnnxai.core.engine.pooling import readout
from gnnxai.core.explainer import population
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.binding import Pooled
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops.per_run import PerRun, require_factor, weighed
from gnnxai.core.system.errors import UnsupportedError, require_choice


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """What the alignments share. Each documents these settings; `fit` sets `scales`.

    A bound loss takes the output of one run of its instances, or of several.
    """

    weight: float | PerRun = 1.0
    scope: str = "readout"
    normalize: bool = True
    scales: tuple[float, ...] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_factor("align.weight", self.weight)
        require_choice("align.scope", self.scope, ("readout", "nodes"))
        require_choice("align.normalize", self.normalize, (True, False))

    @property
    def fitted(self) -> bool:
        return self.scales is not None

    def vectors(self, graph: Graph, output: Output, nodes: Tensor | None) -> list[Tensor]:
        """One matrix per term of the loss. With scope "nodes", `nodes` picks the rows."""
        if not output.embeddings:
            raise UnsupportedError("Alignment needs embeddings. Pass layers= to Target.")
        if isinstance(output, Pooled):
            return output.embeddings
        if self.scope == "readout":
            return readout(output.embeddings, graph, output.pools)
        layers = [h.flatten(1) for h in output.embeddings]
        if nodes is None:
            return layers
        return [h.unflatten(0, (-1, graph.num_nodes))[:, nodes].flatten(0, 1) for h in layers]

    def distance(self, new: list[Tensor], old: list[Tensor], factors: Sequence[Any]) -> Tensor:
        """λ times the squared changes, each times its factor."""
        terms = zip(new, old, factors, strict=True)
        runs = [((a.unflatten(0, (-1, len(b))) - b).square() * f).sum((1, 2)) for a, b, f in terms]
        return weighed(sum(runs[1:], runs[0]), self.weight)

    def rows(self, instances: Instances) -> Tensor | None:
        """Context nodes are left out: their embeddings are not those of the whole graph."""
        if instances.graph.centre is None or self.scope != "nodes":
            return None
        return instances.candidate_nodes.nonzero()[:, 0]

    def sample(self, target: Target, instances: Instances) -> list[Tensor]:
        """The wider data's vectors, unmasked."""
        wider = population(instances)
        nodes = None if wider.centre is None else wider.centre.flatten()
        return target.map(wider, lambda graph, out: self.vectors(graph, out, nodes), self.scope)

    def scaled(self, sample: list[Tensor]) -> Self:
        def scale(vectors: Tensor) -> float:
            size = float(vectors.square().sum(1).mean())
            variance = float(vectors.var(0, correction=0).sum())
            # Vectors that do not vary, such as those of one graph, are measured against their size.
            return variance if variance > 1e-9 * size else size or 1.0

        return replace(self, scales=tuple(scale(v) if self.normalize else 1.0 for v in sample))

    def fit(self, target: Target, instances: Instances) -> Self:
        return self.scaled(self.sample(target, instances))
