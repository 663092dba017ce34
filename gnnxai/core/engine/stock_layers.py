"""Stock PyG layers as one sparse product. Anything unusual is left to the layer's own code."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DisableTorchFunction
from torch_geometric.nn import (
    APPNP,
    GATConv,
    GATv2Conv,
    GCNConv,
    GINConv,
    GINEConv,
    GraphConv,
    SAGEConv,
)
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import Call, Slot
from gnnxai.core.engine.edge_lists import is_edge_list, mask_for
from gnnxai.core.engine.message_hook import attention_scale, layer_mask, mean_scale
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.typed import relation_of, split
from gnnxai.core.ops.segments import total
from gnnxai.core.ops.sparse import by_heads, product

Weighted = tuple[Tensor, Tensor, Tensor]  # weight, source, destination


def _fits(call: Call, x: Any, edge_index: Any) -> bool:
    ours = edge_index is call.graph.edge_index and isinstance(x, Tensor)
    return ours and x.dim() == 2 and len(x) == call.graph.num_nodes and x.is_floating_point()


def _with_loops(graph: Graph) -> tuple[Tensor, Tensor, Tensor]:
    """The edges plus a loop at each node that has none, and which given edges are loops."""
    source, dest = graph.edge_index
    loop = source == dest
    missing = (~graph.touched(loop)).nonzero()[:, 0]
    return torch.cat([source, missing]), torch.cat([dest, missing]), loop


def _normalised(call: Call, layer: Any, given: Tensor | None, like: Tensor) -> Weighted:
    """What `gcn_norm` and the mask together make of the edges."""
    graph, mask = call.graph, call.mask
    loops = layer.normalize and layer.add_self_loops
    (source, dest), loop = graph.edge_index, None
    if loops:
        source, dest, loop = graph.constant("loops", lambda: _with_loops(graph))
    added = len(source) - graph.num_edges
    # PyG's `improved` only takes effect when weights are given.
    fill = 2.0 if getattr(layer, "improved", False) and given is not None else 1.0

    def padded(values: Tensor, value: float) -> Tensor:
        return torch.cat([values, values.new_full((added,), value)]) if added else values

    def normalise(weight: Tensor) -> Tensor:
        if not layer.normalize:
            return weight
        degree = total(weight, dest, graph.num_nodes)
        scale = degree.masked_fill(degree == 0, torch.inf).rsqrt()
        return weight * scale.index_select(0, source) * scale.index_select(0, dest)

    base = like.new_ones(graph.num_edges) if given is None else given
    if mask is not None and call.meaning == "weight":
        # A deleted loop is put back by the layer, so its weight ends at the layer's own.
        weight = base * mask
        if loop is not None and added < graph.num_nodes:
            weight = weight + loop * (1 - mask) * fill
        return normalise(padded(weight, fill)), source, dest
    if given is None:
        key = ("norm", layer.normalize, loops, like.dtype)
        weight = graph.constant(key, lambda: normalise(padded(base, fill)))
    else:
        weight = normalise(padded(base, fill))
    return (weight if mask is None else weight * padded(mask, 1)), source, dest


def _weights(call: Call, layer: Any, given: Tensor | None, like: Tensor) -> Weighted:
    """The same once per call. A trimmed layer takes its degrees from the whole instance."""
    key = layer.normalize, layer.add_self_loops, getattr(layer, "improved", 0), id(given)
    if call.outer is None or given is not None or _repeats_loops(call.outer[0].graph):
        if key not in call.shared:  # holding the weights keeps their id from being reused
            call.shared[key] = _normalised(call, layer, given, like), given
        return call.shared[key][0]
    whole, nodes = call.outer
    weight, *ends = _weights(whole, layer, None, like)

    def inside() -> tuple[Tensor, Tensor]:
        place = torch.full_like(whole.graph.batch, -1)
        place[nodes] = torch.arange(len(nodes), device=nodes.device)
        moved = place[torch.stack(ends)]
        kept = (moved >= 0).all(0).nonzero()[:, 0]
        return kept, moved[:, kept]

    kept, (source, dest) = call.graph.constant(("inside", *key[:2]), inside)
    return weight.index_select(0, kept), source, dest


def _repeats_loops(graph: Graph) -> bool:
    def find() -> bool:
        source, dest = graph.edge_index
        looped = source[source == dest]
        return bool((looped[1:] == looped[:-1]).any())

    return graph.constant("repeats_loops", find)


def _normalising_forward(layer: Any, slot: Slot) -> Callable[..., Tensor]:
    original, drops = layer.forward, getattr(layer, "dropout", 0)

    def fast(call: Call, x: Tensor, edge_weight: Tensor | None) -> Tensor:
        graph = call.graph
        weight, source, dest = _weights(call, layer, edge_weight, x)

        def step(h: Tensor) -> Tensor:
            h = product(h, weight, source, dest, graph.num_nodes)
            call.steps.append((graph.edge_index, h.grad_fn))
            return h

        if isinstance(layer, APPNP):
            h = x
            for _ in range(layer.K):
                h = step(h) * (1 - layer.alpha) + layer.alpha * x
            return h
        if x is graph.cache.get(("input", "x")) and not layer.lin.weight.requires_grad:
            h = step(graph.constant(layer, lambda: layer.lin(x)))
        else:
            h = step(layer.lin(x))
        return h if layer.bias is None else h.add_(layer.bias)

    def forward(x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
        call, graph = slot.call, slot.call.graph
        with DisableTorchFunction():
            usual = _fits(call, x, edge_index) and (edge_weight is None or edge_weight.dim() == 1)
            if usual and not _repeats_loops(graph) and not (layer.training and drops):
                return fast(call, x, edge_weight)
        return original(x, edge_index, edge_weight)

    return forward


def _joins(call: Call, x: Any, other: Any, edge_index: Any) -> bool:
    """Whether the edges are the graph's or a relation's, between just these rows."""
    if not (isinstance(x, Tensor) and isinstance(other, Tensor)):
        return False
    if (relation := relation_of(call.graph, edge_index)) is None:
        return len(other) == len(x) and _fits(call, x, edge_index)
    counts = [len(split(call.graph).rows[kind]) for kind in relation[::2]]
    return x.dim() == 2 and x.is_floating_point() and [len(x), len(other)] == counts


def _plain_propagate(layer: Any, slot: Slot) -> Callable[..., Tensor]:
    original = layer.propagate

    def fast(call: Call, x: Tensor, edges: Tensor, rows: int, given: Tensor | None) -> Tensor:
        source, dest = edges
        weight = x.new_ones(len(dest)) if call.mask is None else mask_for(call, layer, edges)
        if layer.aggr == "mean":
            counted = weight if call.meaning == "weight" else torch.ones_like(weight)
            weight = weight * mean_scale(counted, dest, rows)
        if given is not None:
            weight = weight * given.reshape(-1)
        if isinstance(layer, GINEConv):
            source = torch.arange(len(dest), device=x.device)
        out = product(x, weight, source, dest, rows)
        call.steps.append((edges, out.grad_fn))
        return out

    def propagate(edge_index: Any, size: Any = None, **given: Any) -> Tensor:
        call, (x, other) = slot.call, given["x"]
        if size is not None or not _joins(call, x, other, edge_index):
            return original(edge_index, size=size, **given)
        if isinstance(layer, GINEConv):  # this step is not linear, so function modes must see it
            x = layer.message(x.index_select(0, edge_index[0]), given["edge_attr"])
        with DisableTorchFunction():
            return fast(call, x, edge_index, len(other), given.get("edge_weight"))

    return propagate


def _attending_propagate(layer: Any, slot: Slot) -> Callable[..., Tensor]:
    original = layer.propagate

    def propagate(edge_index: Any, size: Any = None, **given: Any) -> Tensor:
        call, nodes, alpha = slot.call, slot.call.graph.num_nodes, given["alpha"]
        x, other = given["x"]
        square = size is None and other is not None and len(x) == len(other) == nodes
        # Without a mask, the gradient may be DeepLIFT's, which must see the product of two factors.
        if not (square and is_edge_list(edge_index)) or (call.mask is None and alpha.requires_grad):
            return original(edge_index, size=size, **given)
        with DisableTorchFunction():
            source, dest = edge_index.long()
            if call.mask is not None:
                mask = layer_mask(call, layer, edge_index).to(x.dtype)
                weighs = call.meaning == "weight"
                scale = attention_scale(alpha, mask, dest, nodes) if weighs else mask[:, None]
                alpha = alpha * scale
            out = by_heads(x, alpha, source, dest, nodes)
        call.steps.append((edge_index, out.grad_fn))
        return out

    return propagate


def accelerate(layer: MessagePassing, slot: Slot) -> None:
    if layer.flow != "source_to_target" or layer.aggr not in ("add", "sum", "mean"):
        return
    if type(layer) in (GCNConv, APPNP) and layer.aggr != "mean":
        layer.forward = _normalising_forward(layer, slot)
    elif type(layer) in (GraphConv, SAGEConv, GINConv, GINEConv):
        layer.propagate = _plain_propagate(layer, slot)
    elif type(layer) in (GATConv, GATv2Conv) and layer.aggr != "mean":
        layer.propagate = _attending_propagate(layer, slot)
