"""A private, instrumented copy of a model, and the rules for calling it."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.call import Call, Slot
from gnnxai.core.errors import GnnxaiError, UnsupportedError
from gnnxai.core.fast import accelerate
from gnnxai.core.graph import Graph
from gnnxai.core.masking import MessageMask
from gnnxai.core.readout import Readout

_ALIASES = {"edge_weights": "edge_weight", "batch_index": "batch", "edge_attrs": "edge_attr"}


def snapshot(model: nn.Module) -> nn.Module:
    """A frozen copy in evaluation mode, without adjacency caches or another explainer's masks."""
    memo: dict[int, Any] = {}
    for module in model.modules():
        for value in vars(module).values():  # deepcopy refuses activations kept on a module
            for item in value if isinstance(value, list | tuple) else (value,):
                if isinstance(item, Tensor) and not item.is_leaf:
                    memo[id(item)] = item.detach().clone()
    try:
        private = copy.deepcopy(model, memo).eval().requires_grad_(False)
    except Exception as error:
        raise UnsupportedError(f"The model cannot be copied: {error}") from error
    for layer in private.modules():
        if isinstance(layer, MessagePassing):
            if layer.explain:
                layer.explain = False
            if getattr(layer, "cached", False):
                layer.cached = False
                for name in [name for name in vars(layer) if name.startswith("_cached")]:
                    setattr(layer, name, None)
    return private


class Signature:
    """Passes a graph to `forward` by the names of its parameters, or as one `Data`."""

    def __init__(self, model: nn.Module) -> None:
        found = inspect.signature(model.forward).parameters.values()
        named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.required = [p.name for p in named if p.default is p.empty]
        if {"x_dict", "edge_index_dict"} & set(self.names):
            raise UnsupportedError(
                "The model is heterogeneous, which no method supports yet. Every method works on "
                "a model of `data.to_homogeneous()`."
            )
        if {"edge_label_index", "pos_edge_index"} & set(self.names):
            raise UnsupportedError(
                "The model predicts links, which no method supports yet. Every method works on a "
                "node or graph model, such as one that scores a link's enclosing subgraph."
            )
        self.takes_data = "edge_index" not in self.names and bool(named) and len(self.required) <= 1
        if "edge_index" not in self.names and not self.takes_data:
            raise UnsupportedError(
                f"The model's forward({', '.join(self.names)}) must have a parameter named "
                "edge_index, or take one Data object."
            )

    def arguments(self, graph: Graph, replaced: Mapping[str, Tensor]) -> dict[str, Any]:
        def value(name: str) -> Any:
            if name in ("edge_index", "batch"):
                return getattr(graph, name)
            if name in ("batch_size", "num_graphs"):
                return len(graph)
            if name == "ptr":
                return graph.node_ptr
            return replaced[name] if name in replaced else graph.attribute(name)

        if self.takes_data:
            store = graph.store
            names = ["edge_index", "batch", "ptr", *store.node, *store.edge, *store.graph]
            data = Batch(_base_cls=Data, **{name: value(name) for name in names})
            data.num_nodes, data._num_graphs = graph.num_nodes, len(graph)
            return {self.names[0]: data}
        given = {name: value(_ALIASES.get(name, name)) for name in self.names}
        if given[self.names[0]] is None:  # the features go first, whatever they are called
            given[self.names[0]] = value("x")
        for name in self.required:
            if given[name] is None and name not in ("x", "edge_attr", "edge_weight"):
                raise GnnxaiError(
                    f"The model's forward needs `{name}`, and the graphs have no tensor of that "
                    "name. Add it to each Data object, or give the parameter a default."
                )
        return {k: v for k, v in given.items() if v is not None or k in self.required}


class Engine:
    """Instruments `model` in place. One engine serves one thread."""

    def __init__(
        self, model: nn.Module, layers: Sequence[str] | None = None, fast: bool = True
    ) -> None:
        self.model, self.fast = model, fast
        self.signature = Signature(model)
        self.slot = slot = Slot()
        passing = [layer for layer in model.modules() if isinstance(layer, MessagePassing)]
        for layer in passing:
            MessageMask(layer, slot)
            if fast:
                accelerate(layer, slot)

        def record(_module: nn.Module, _inputs: Any, out: Any) -> None:
            out = out[0] if isinstance(out, tuple) else out
            if isinstance(out, Tensor) and out.dim() > 1 and len(out) == slot.call.graph.num_nodes:
                slot.call.embeddings.append(out)

        for layer in passing if layers is None else map(model.get_submodule, layers):
            layer.register_forward_hook(record)

    def __call__(
        self,
        call: Call,
        replaced: Mapping[str, Tensor] | None = None,
        mode: AbstractContextManager[Any] | None = None,
    ) -> Any:
        """The model's raw output. `mode` takes the place of the readout watcher."""
        arguments = self.signature.arguments(call.graph, replaced or {})
        cache = call.graph.cache
        inputs = [cache[name] for name in ("x", "edge_attr", "edge_weight") if name in cache]
        versions = [tensor._version for tensor in inputs]
        self.slot.call = call
        try:
            with mode or Readout(call, self.fast):
                return self.model(**arguments)
        finally:
            del self.slot.call
            if versions != [tensor._version for tensor in inputs]:  # the model wrote to its input
                cache.clear()
