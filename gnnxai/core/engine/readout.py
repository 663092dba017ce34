"""Watches the plain torch calls between a model's layers.

Pooling and normalisation are functions and not modules, so a function mode is the only way to
reach them without editing the model. It is active for one forward pass, in one thread.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.edge_lists import note_cut
from gnnxai.core.engine.embeddings import latest, merge
from gnnxai.core.engine.pooling import pool_max, pool_sum, remember_joined
from gnnxai.core.ops.sparse import compiled, unit_rows

ACTIVATIONS = {
    *("relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "celu", "gelu", "silu", "mish"),
    *("tanh", "sigmoid", "softplus", "hardtanh", "hardswish", "hardsigmoid"),
}
# A layer's embedding is its output after any of these that directly follow it.
FOLLOWED = ACTIVATIONS | {"normalize", "dropout"}
FOLLOWED |= {f"{kind}_norm" for kind in ("batch", "layer", "group", "instance", "rms")}
_MERGES = ("add", "max", "min", "mul", "div")


class Readout(TorchFunctionMode):
    """Follows embeddings through activations and, if `fuse`, runs pooling as one kernel."""

    def __init__(self, call: Call, fuse: bool) -> None:
        super().__init__()
        self.call, self.fuse = call, fuse

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in FOLLOWED:
            out = self._normalize(*args, **kwargs) if func is F.normalize else func(*args, **kwargs)
            if args and (piece := latest(self.call, args[0])):
                piece.tensor = out
            return out
        if name in ("__getitem__", "flip"):
            note_cut(self.call.inner or self.call, name, args, out := func(*args, **kwargs))
            return out
        if name in _MERGES and len(args) == 2 and self.call.graph.store.types is not None:
            merge(self.call, args, out := func(*args, **kwargs))
            return out
        if name == "max" and len(args) == 1 and not kwargs and args[0] is self.call.graph.batch:
            return torch.tensor(len(self.call.graph) - 1, device="cpu")  # a GPU would be waited for
        if (
            name == "cat"
            and args
            and [*map(id, args[0])] == [id(p.tensor) for p in self.call.pieces]
        ):
            out = func(*args, **kwargs)
            if out.dim() == 2 and len(out) == len(args[0][0]):
                remember_joined(args[0], out, self.call.pools)
            return out
        if name in ("scatter_add_", "scatter_reduce_") and len(args) == 4 and self._pools(*args):
            if name == "scatter_add_":
                return self._sum(args[0], args[3])
            self.call.pools_by_max = True
            if self.fuse and kwargs == {"reduce": "amax", "include_self": False}:
                largest = pool_max(self._rows(args[3]), self.call.graph, self.call.pools)
                return args[0].copy_(largest.view_as(args[0]))
        return func(*args, **kwargs)

    def _normalize(
        self, x: Tensor, p: float = 2, dim: int = 1, eps: float = 1e-12, out: Any = None
    ) -> Tensor:
        if self.fuse and p == 2 and dim in (1, -1) and out is None and compiled(x):
            return unit_rows(x, eps)
        return F.normalize(x, p, dim, eps, out)

    @staticmethod
    def _rows(x: Tensor) -> Tensor:
        return x if x.dim() == 2 else x.reshape(len(x), -1)

    def _pools(self, out: Tensor, dim: int, index: Tensor, x: Tensor) -> bool:
        """Whether this scatter gathers each member's nodes, as PyG's global pooling does."""
        batch, count = self.call.graph.batch, len(self.call.graph)
        return (
            dim == 0
            and index.data_ptr() == batch.data_ptr()
            and index.shape == x.shape
            and x.is_floating_point()
            and (len(x), *out.shape) == (len(batch), count, *x.shape[1:])
        )

    def _sum(self, out: Tensor, x: Tensor) -> Tensor:
        call = self.call
        call.summed.append(self._rows(x))
        if call.pooled is not None:
            return out.add_(call.pooled[len(call.summed) - 1].view_as(out))
        if not self.fuse or x.dim() == 1:
            return out.index_add_(0, call.graph.batch, x)
        return out.add_(pool_sum(call.summed[-1], call.graph, call.pools).view_as(out))
