"""A private, instrumented copy of a model."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch_geometric.nn.conv import MessagePassing

from gnnxai.core.engine.call import Call, Slot
from gnnxai.core.engine.embeddings import Recorder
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
                layer.explain = None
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
        for layer in model.modules():
            # As in PyG, a layer with `explain = False` runs on other edges than the graph's.
            if isinstance(layer, MessagePassing) and layer.explain is not False:
                MessageMask(layer, slot)
                if fast:
                    accelerate(layer, slot)
                trim(layer, slot)
        Recorder(model, layers, slot)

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
        inputs = [v for k, v in [*cache.items()] if isinstance(k, tuple) and k[0] == "input"]
        versions = [tensor._version for tensor in inputs]
        self.slot.call = call
        try:
            with mode or Readout(call, self.fast):
                return self.model(**arguments)
        finally:
            del self.slot.call
            if versions != [tensor._version for tensor in inputs]:  # the model wrote to its input
                cache.clear()
