"""A graph model cut in two at its sums over the nodes."""

import torch
from torch import Tensor

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.fused import Fused
from gnnxai.core.engine.program import evaluate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.model.target import Target


class NotLocalError(Exception):
    """The model turned out to read more than its reach."""


class _OfLayers:
    """For the members of `graph`, and for crops of them."""

    def __init__(self, target: Target, graph: Graph) -> None:
        self.target, self.graph = target, graph
        self.widths: list[int] = []

    def summed(self, part: Graph) -> Tensor:
        """Per node, everything that the model pools, side by side."""
        call = Call(part)
        self.target.engine(call)
        if call.pools_by_max or not call.summed:
            raise NotLocalError
        self.widths = [rows.size(1) for rows in call.summed]
        return torch.cat(call.summed, dim=1)

    def head(self, sums: Tensor, owner: Tensor) -> Tensor:
        """The logits of members with these sums. One-node graphs run in their place."""
        graph = self.graph
        batch = torch.arange(len(owner), device=graph.device)
        rows = graph.node_rows[graph.node_ptr[owner]], graph.edge_rows[:0], graph.graph_rows[owner]
        stubs = Graph(graph.store, graph.edge_index[:, :0], batch, *rows, None)
        raw = self.target.engine(Call(stubs, pooled=list(sums.split(self.widths, dim=1))))
        return self.target.logits(self.target.rows(raw, stubs))


class _OfKernel:
    def __init__(self, target: Target, graph: Graph) -> None:
        self.target, self.graph, self.kernel = target, graph, target.kernel(graph.store)

    def summed(self, part: Graph) -> Tensor:
        if any(pool.kind == "max" for pool in self.kernel.program.pools):
            raise NotLocalError
        rows = Fused(self.kernel.compiled("pooled", True), part)()
        return torch.cat([*rows, rows[0].new_ones(part.num_nodes, 1)], dim=1)

    def head(self, sums: Tensor, owner: Tensor) -> Tensor:
        program, graph = self.kernel.program, self.graph
        *parts, sizes = sums.split([*(pool.width for pool in program.pools), 1], dim=1)
        pairs = zip(program.pools, parts, strict=True)
        known = {pool: rows / sizes if pool.kind == "mean" else rows for pool, rows in pairs}
        stored = graph.store.graph
        (rows,) = evaluate([program.output], lambda k: stored[k][graph.graph_rows[owner]], known)
        return self.target.logits(program.finished(rows))


def halves(target: Target, graph: Graph) -> _OfLayers | _OfKernel:
    return (_OfLayers if target.bind(graph).fused is None else _OfKernel)(target, graph)
