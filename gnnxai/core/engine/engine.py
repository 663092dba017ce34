"""A private, instrumented copy of a model."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import Call, Slot
from gnnxai.core.engine.learning import Learner
from gnnxai.core.engine.message_hook import MessageMask
from gnnxai.core.engine.readout import Readout
from gnnxai.core.engine.signature import Signature
from gnnxai.core.engine.stock_layers import accelerate
from gnnxai.core.engine.trimming import trim
from gnnxai.core.system.errors import UnsupportedError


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


class Engine:
    """Instruments `model` in place. One engine serves one thread."""

    def __init__(
        self,
        model: nn.Module,
        layers: Sequence[str] | None = None,
        fast: bool = True,
        signature: Signature | None = None,
    ) -> None:
        self.model, self.fast = model, fast
        self.signature = signature or Signature(model)
        self.learner = Learner(model, self.signature)
        self.slot = slot = Slot()
        passing = [layer for layer in model.modules() if isinstance(layer, MessagePassing)]
        for layer in passing:
            MessageMask(layer, slot)
            if fast:
                accelerate(layer, slot)
            trim(layer, slot)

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
        by_layers = partial(self._by_layers, call, replaced, mode)
        return self.learner(call.graph, by_layers) if self.model.training else by_layers()

    def _by_layers(
        self,
        call: Call,
        replaced: Mapping[str, Tensor] | None,
        mode: AbstractContextManager[Any] | None,
    ) -> Any:
        arguments = self.signature.arguments(call.graph, replaced or {})
        cache = call.graph.cache
        inputs = [cache["input", n] for n in call.graph.store.names if ("input", n) in cache]
        versions = [tensor._version for tensor in inputs]
        self.slot.call = call
        try:
            with mode or Readout(call, self.fast):
                return self.model(**arguments)
        finally:
            del self.slot.call
            if versions != [tensor._version for tensor in inputs]:  # the model wrote to its input
                cache.clear()
