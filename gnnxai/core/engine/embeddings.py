"""Finds each layer's embeddings: its output, after the norm and activation that follow it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn.conv import HeteroConv, MessagePassing

from gnnxai.core.engine.call import Call, Piece, Slot
from gnnxai.core.engine.edge_lists import origin
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.typed import relation_of, split


def latest(call: Call, value: Any) -> Piece | None:
    """The piece of the last layer that is this very tensor."""
    for piece in reversed(call.pieces):
        if piece.depth != call.pieces[-1].depth:
            break
        if piece.tensor is value:
            return piece
    return None


def merge(call: Call, args: Sequence[Any], out: Any) -> None:
    """Follow a typed model as it joins its relations' outputs, and divides by their number."""
    first, second = latest(call, args[0]), latest(call, args[1])
    if first and second and first is not second and first.kind == second.kind:
        call.pieces.remove(second)
    elif isinstance(args[1], Tensor):
        return
    if first and isinstance(out, Tensor) and out.shape == first.tensor.shape:
        first.tensor = out


def assembled(graph: Graph, pieces: Sequence[Piece], values: Sequence[Tensor]) -> list[Tensor]:
    """From a value for each piece, `[nodes, ...]` per layer. Types are padded to one width."""
    if graph.store.types is None:
        return [v.movedim(p.axis, 0) if p.axis else v for p, v in zip(pieces, values, strict=True)]
    layers: dict[int, list[tuple[Tensor, Tensor]]] = {}
    for piece, value in zip(pieces, values, strict=True):
        rows = split(graph).rows[str(piece.kind)]
        layers.setdefault(piece.depth, []).append((rows, value.flatten(1)))
    found = []
    for parts in layers.values():
        width = max(value.size(1) for _, value in parts)
        found.append(parts[0][1].new_zeros(graph.num_nodes, width))
        for rows, value in parts:
            found[-1] = found[-1].index_add(0, rows, F.pad(value, (0, width - value.size(1))))
    return found


def _layers(model: nn.Module, names: Sequence[str] | None) -> list[nn.Module]:
    if names is not None:  # `to_hetero` puts a layer's copies into a ModuleDict under its name
        named = [*map(model.get_submodule, names)]
        return [m for n in named for m in (n.values() if isinstance(n, nn.ModuleDict) else [n])]
    wrappers = [module for module in model.modules() if isinstance(module, HeteroConv)]
    wrapped = {module for wrapper in wrappers for module in wrapper.modules()}
    passing = (m for m in model.modules() if isinstance(m, MessagePassing) and m not in wrapped)
    return [*wrappers, *(layer for layer in passing if layer.explain is not False)]


class Recorder:
    """Hooks a model so that each call collects its `pieces`."""

    def __init__(self, model: nn.Module, names: Sequence[str] | None, slot: Slot) -> None:
        self.slot = slot
        for module in model.modules():
            if isinstance(module, MessagePassing):
                module.register_forward_hook(self._note_axis)
            elif "Norm" in type(module).__name__:
                module.register_forward_pre_hook(self._enter_norm)
                module.register_forward_hook(self._leave_norm)
        for layer in _layers(model, names):
            layer.register_forward_hook(self._record)

    def _note_axis(self, layer: Any, _: Any, out: Any) -> None:
        """A tensor's shape cannot tell which axis holds the nodes; the last propagation can."""
        if isinstance(out, Tensor) and out.dim() > 2:
            self.slot.call.shared["axis", out.dim()] = layer.node_dim % out.dim()

    def _enter_norm(self, module: nn.Module, inputs: Any) -> None:
        self.slot.call.shared[module] = latest(self.slot.call, inputs[0]) if inputs else None

    def _leave_norm(self, module: nn.Module, _: Any, out: Any) -> None:
        piece = self.slot.call.shared.pop(module, None)
        if piece and isinstance(out, Tensor) and out.shape == piece.tensor.shape:
            piece.tensor = out

    def _piece(self, out: Any, depth: int, kind: str | None) -> Any:
        call = self.slot.call
        if not isinstance(out, Tensor) or out.dim() < 2:
            return out
        axis = call.shared.get(("axis", out.dim()), 0) if kind is None else 0
        count = call.graph.num_nodes if kind is None else len(split(call.graph).rows[kind])
        if out.size(axis) != count:
            return out
        out = out if call.tracked is None else out + call.tracked
        call.pieces.append(Piece(out, depth, kind, axis))
        return out

    def _record(self, layer: nn.Module, inputs: Any, out: Any) -> Any:
        if isinstance(out, tuple):
            first = self._record(layer, inputs, out[0])
            return out if first is out[0] else (first, *out[1:])
        call = self.slot.call
        types, depth = call.graph.store.types, call.pieces[-1].depth + 1 if call.pieces else 0
        if types is None:
            return self._piece(out, depth, None)
        if isinstance(out, Mapping):
            return {k: self._piece(v, depth, k) if k in types.nodes else v for k, v in out.items()}
        for value in call.given.get(layer, ()):
            source, turned = origin(call, value)
            if relation := relation_of(call.graph, source):
                # The layers of one depth each take another relation.
                if depth and ("took", relation, turned, depth - 1) not in call.shared:
                    depth -= 1
                call.shared["took", relation, turned, depth] = True
                return self._piece(out, depth, relation[0 if turned else 2])
        return out
