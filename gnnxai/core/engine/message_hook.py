"""Edge masks for any `MessagePassing` layer, through PyG's message hook."""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn.conv import GraphConv, MessagePassing

from gnnxai.core.engine.call import Call, Slot
from gnnxai.core.engine.edge_lists import mask_for
from gnnxai.core.ops.segments import total
from gnnxai.core.system.errors import UnsupportedError


def mean_scale(weight: Tensor, dest: Tensor, nodes: int) -> Tensor:
    """Per edge, one over its destination's total weight.

    A total below one is left alone: a lone neighbour then fades out with its weight, where a
    plain weighted mean would not move until the weight is exactly zero.
    """
    return total(weight, dest, nodes).clamp(min=1).reciprocal().index_select(0, dest)


def attention_scale(attention: Tensor, mask: Tensor, dest: Tensor, nodes: int) -> Tensor:
    """Per edge and head, the mask over the attention that its destination keeps."""
    kept = total(attention.T * mask, dest, nodes).clamp(min=1e-12)
    return (mask / kept[..., dest]).T


def layer_mask(call: Call, layer: MessagePassing, edge_index: Any) -> Tensor:
    """The mask in the layer's own edge order. A deleted loop is put back by some layers."""
    mask = mask_for(call, layer, edge_index)
    if call.meaning == "weight" and getattr(layer, "add_self_loops", False) is True:
        mask = mask.masked_fill(edge_index[0] == edge_index[1], 1)
    return mask


class MessageMask:
    """Wraps one layer so that the current call's mask scales its messages."""

    def __init__(self, layer: MessagePassing, slot: Slot) -> None:
        self.layer, self.slot = layer, slot
        self.pending: tuple[Tensor, Tensor, Any] | None = None
        self.weighted = self.applied = False
        self.signature = inspect.signature(layer.forward)
        self.layer_forward, self.layer_propagate = layer.forward, layer.propagate
        layer.propagate = self.propagate
        layer.register_forward_pre_hook(self.note, with_kwargs=True)
        layer.register_message_forward_hook(self.scale)
        # GraphConv only scales by its weights, and its fast path applies the mask itself.
        stock = type(layer).__module__.startswith("torch_geometric.nn.conv.")
        stock &= type(layer) is not GraphConv
        if stock and "edge_weight" in self.signature.parameters and layer.aggr in ("add", "sum"):
            layer.forward = self.forward

    def note(self, layer: MessagePassing, args: Any, kwargs: Any) -> None:
        self.slot.call.given[layer] = (*args, *kwargs.values())

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """A stock layer that takes edge weights renormalises them itself."""
        call = self.slot.call
        if call.mask is None or call.meaning != "weight":
            return self.layer_forward(*args, **kwargs)
        bound = self.signature.bind(*args, **kwargs)
        mask = layer_mask(call, self.layer, bound.arguments["edge_index"])
        given = bound.arguments.get("edge_weight")
        bound.arguments["edge_weight"] = mask if given is None else given * mask
        self.weighted = True
        try:
            return self.layer_forward(*bound.args, **bound.kwargs)
        finally:
            self.weighted = False

    def propagate(self, edge_index: Any, *args: Any, **kwargs: Any) -> Any:
        call, forwards = self.slot.call, self.layer.flow == "source_to_target"
        call.reverses |= not forwards
        self.pending, self.applied = None, False
        if call.mask is not None and not self.weighted:
            mask = layer_mask(call, self.layer, edge_index)
            self.pending = mask, edge_index[int(forwards)], kwargs.get("alpha")
        out = self.layer_propagate(edge_index, *args, **kwargs)
        if self.pending is not None:
            if not self.applied:
                raise UnsupportedError(f"its {type(self.layer).__name__} computes no messages")
            plain = call.graph.store.types is None and isinstance(out, Tensor)
            if plain and out.size(self.layer.node_dim) != call.graph.num_nodes:
                raise UnsupportedError("it changes the nodes, as hierarchical pooling does")
        self.pending = None
        call.steps.append((edge_index, getattr(out, "grad_fn", None)))
        return out

    def scale(self, layer: MessagePassing, _: Any, messages: Any) -> Any:
        if self.pending is None or not isinstance(messages, Tensor):
            return messages
        self.applied = True
        mask, dest, attention = self.pending
        mask, nodes = mask.to(messages.dtype), self.slot.call.graph.num_nodes
        if self.slot.call.meaning == "weight":
            attention = getattr(layer, "_alpha", None) if attention is None else attention
            if isinstance(attention, Tensor) and attention.shape == messages.shape[:-1]:
                return messages * attention_scale(attention, mask, dest, nodes).unsqueeze(-1)
            if layer.aggr == "mean":
                count = mean_scale(torch.ones_like(mask), dest, nodes)
                mask = mask * mean_scale(mask, dest, nodes) / count
        shape = [1] * messages.dim()
        shape[layer.node_dim] = -1
        return messages * mask.view(shape)
