"""For a node or link, runs each of PyG's layers on the rows that still reach a centre."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import Call, Slot
from gnnxai.core.graphs.graph import Graph


class Crop(NamedTuple):
    graph: Graph
    nodes: Tensor
    edges: Tensor


def _within(graph: Graph, hops: int) -> Tensor:
    """Which nodes reach their centre in so many hops."""

    def find() -> Tensor:
        if not hops:
            return graph.central
        nearer, (source, dest) = _within(graph, hops - 1), graph.edge_index
        return nearer.index_fill(0, source[nearer[dest]], True)

    return graph.constant(("within", hops), find)


def _crop(graph: Graph, hops: int) -> Crop:
    edges, nodes = (
        _within(graph, hops - 1)[graph.edge_index[1]].nonzero()[:, 0],
        _within(graph, hops),
    )
    return Crop(graph.with_edges(edges).keep_nodes(nodes), nodes.nonzero()[:, 0], edges)


def _rows_are_clear(layer: MessagePassing, graph: Graph, given: tuple[Any, ...]) -> bool:
    """Whether a tensor's length tells that its rows are the nodes, or the edges."""
    flat = layer.node_dim == 0 or all(v.dim() < 3 for v in given if isinstance(v, Tensor))
    return flat and graph.num_nodes != graph.num_edges


def trim(layer: MessagePassing, slot: Slot) -> None:
    """Wrap `forward`. The rows that it leaves out are zeros."""
    original = layer.forward

    def forward(*args: Any, **kwargs: Any) -> Any:
        call, graph = slot.call, slot.call.graph
        done, given = len(call.steps), (*args, *kwargs.values())
        ours = any(value is graph.edge_index for value in given)
        if call.reach <= done or not ours or not _rows_are_clear(layer, graph, given):
            return original(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            hops = call.reach - done
            crop = graph.constant(("crop", hops), lambda: _crop(graph, hops))

            def cut(value: Any) -> Any:
                if value is graph.edge_index:
                    return crop.graph.edge_index
                if not isinstance(value, Tensor) or not value.dim():
                    return value
                if not value._version and value is graph.cache.get(("input", "x")):
                    return crop.graph.model_input("x")
                rows = {graph.num_nodes: crop.nodes, graph.num_edges: crop.edges}.get(len(value))
                return value if rows is None else value.index_select(0, rows)

            args, kwargs = tuple(map(cut, args)), {key: cut(v) for key, v in kwargs.items()}
            inner = Call(crop.graph, cut(call.mask), call.meaning, steps=call.steps)
        slot.call = call.inner = replace(inner, outer=(call, crop.nodes))
        try:
            out = original(*args, **kwargs)
        finally:
            slot.call, call.inner = call, None
        return out.new_zeros(graph.num_nodes, *out.shape[1:]).index_copy(0, crop.nodes, out)

    layer.forward = forward
