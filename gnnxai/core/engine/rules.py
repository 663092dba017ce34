"""What each torch function means in a trace.

A rule gets the call's result, and its arguments with traced tensors replaced by their values. It
returns the result's value, or None for a use that it does not know.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.engine.program import Step
from gnnxai.core.ops import activations as act

# A step; a step with the softmax that ends a model; or a word for a piece of PyG's pooling:
# "batch", "last" (its maximum), "zeros", "ones" and "sizes". No rule takes "opaque".
Value = Step | tuple[Step, str] | str
Rule = Callable[..., Value | None]


def _columns(x: Step, constant: Any) -> Tensor | None:
    """A number, or a tensor that is the same for every row, with an entry per column."""
    if type(constant) in (int, float):
        return torch.full((x.width,), float(constant), device="cpu")
    if not isinstance(constant, Tensor) or constant.shape[:-1].numel() > 1:
        return None
    if constant.shape == (x.width,):
        return constant.float()
    # Steps hold weights themselves, and nothing made from them, so that training reaches them.
    fits = constant.numel() in (1, x.width) and not constant.requires_grad
    return constant.float().reshape(-1).expand(x.width) if fits else None


def _times(_: Tensor, x: Any, factor: Any) -> Step | None:
    x, factor = (x, factor) if isinstance(x, Step) else (factor, x)
    weight = _columns(x, factor) if isinstance(x, Step) else None
    return None if weight is None else x.then("affine", weight=weight)


def _plus(out: Tensor, x: Any, other: Any, alpha: float = 1) -> Step | None:
    if alpha != 1:
        other = _times(out, other, alpha) if isinstance(other, Step) else other * alpha
    x, other = (x, other) if isinstance(x, Step) else (other, x)
    if not isinstance(x, Step):
        return None
    if isinstance(other, Step):
        return x.then("add", other) if (x.level, x.width) == (other.level, other.width) else None
    bias = _columns(x, other)
    return None if bias is None else x.then("affine", bias=bias)


def _divide(out: Tensor, x: Any, by: Any) -> Step | None:
    if isinstance(by, str):
        return (
            replace(x, kind="mean") if by == "sizes" and getattr(x, "kind", "") == "sum" else None
        )
    return _times(out, x, 1 / by) if isinstance(x, Step) else None


def _linear(_: Tensor, x: Any, weight: Any, bias: Any = None) -> Step | None:
    constant = isinstance(weight, Tensor) and isinstance(bias, Tensor | None)
    if not (isinstance(x, Step) and constant and weight.shape[1:] == (x.width,)):
        return None
    return x.then("linear", width=len(weight), weight=weight, bias=bias)


def _batch_norm(
    _: Tensor,
    x: Any,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Step | None:
    if training or not isinstance(x, Step):
        return None
    scale = (running_var + eps).rsqrt() * (1 if weight is None else weight)
    return x.then("affine", weight=scale, bias=(0 if bias is None else bias) - running_mean * scale)


def _across(out: Tensor, dim: Any) -> bool:
    return out.dim() == 2 and dim in (1, -1)


def _normalize(
    result: Tensor, x: Any, p: float = 2, dim: int = 1, eps: float = 1e-12, out: Any = None
) -> Step | None:
    if not (isinstance(x, Step) and p == 2 and _across(result, dim) and out is None):
        return None
    return x.then("unit", numbers=(eps,), function=partial(F.normalize, eps=eps))


def _cat(out: Tensor, tensors: Any, dim: int = 0) -> Step | None:
    levels = {part.level if isinstance(part, Step) else None for part in tensors}
    if len(levels) > 1 or None in levels or not _across(out, dim):
        return None
    return tensors[0].then("cat", *tensors[1:], width=out.size(1))


def _softmax(name: str) -> Rule:
    def rule(out: Tensor, x: Any, dim: Any = None, _stacklevel: int = 0, dtype: Any = None) -> Any:
        return (x, name) if isinstance(x, Step) and _across(out, dim) else None

    return rule


def _activation(function: Callable[..., Tensor], code: int, numbers: Callable[..., Any]) -> Rule:
    def rule(_: Tensor, x: Any, *args: Any, **kwargs: Any) -> Step | None:
        kwargs.pop("inplace", None)
        found = numbers(*args, **kwargs)
        if not isinstance(x, Step) or any(_columns(x, number) is None for number in found):
            return None
        kind = act.SWISH if kwargs.get("approximate") == "tanh" else code
        in_torch = partial(_applied, function, args, kwargs)
        return x.then("activation", code=kind, numbers=found, function=in_torch)

    return rule


def _applied(function: Callable[..., Tensor], args: Any, kwargs: Any, x: Tensor) -> Tensor:
    return function(x, *args, **kwargs)


def _reshaped(out: Tensor, x: Any, *_: Any, **__: Any) -> Value | None:
    """The tracer checks that a step keeps its rows and columns."""
    return x if x in ("batch", "sizes") or isinstance(x, Step) else None


def _cast(out: Tensor, x: Any, *_: Any, **__: Any) -> Step | None:
    return x if isinstance(x, Step) and out.is_floating_point() else None


def _scatter(out: Tensor, into: Any, dim: int, index: Any, x: Any, **options: Any) -> Value | None:
    if (into, dim, index) != ("zeros", 0, "batch"):
        return None
    if x == "ones":
        return None if options else "sizes"
    kind = "max" if options == {"reduce": "amax", "include_self": False} else "sum"
    if getattr(x, "level", None) != "node" or (kind == "sum" and options):
        return None
    return x.then(kind, level="graph")


_ROOT, _SELU = 2 * math.sqrt(2 / math.pi), 1.0507009873554805
RULES: dict[str, Rule] = {
    "linear": _linear,
    "matmul": lambda out, x, by: _linear(out, x, by.T) if isinstance(by, Tensor) else None,
    "add": _plus,
    "sub": lambda out, x, other: _plus(out, x, other, -1),
    "neg": lambda out, x: _times(out, x, -1),
    "mul": _times,
    "div": _divide,
    "batch_norm": _batch_norm,
    "normalize": _normalize,
    "cat": _cat,
    "concat": _cat,
    "softmax": _softmax("softmax"),
    "log_softmax": _softmax("log_softmax"),
    "relu": lambda _, x, inplace=False: x.then("relu") if isinstance(x, Step) else None,
    "leaky_relu": _activation(
        F.leaky_relu, act.LEAKY, lambda negative_slope=0.01: (negative_slope,)
    ),
    "prelu": _activation(F.prelu, act.LEAKY, lambda weight: (weight,)),
    "relu6": _activation(F.relu6, act.CLAMP, lambda: (0, 6)),
    "hardtanh": _activation(
        F.hardtanh, act.CLAMP, lambda min_val=-1, max_val=1: (min_val, max_val)
    ),
    "elu": _activation(F.elu, act.ELU, lambda alpha=1: (alpha, 1, 1)),
    "celu": _activation(F.celu, act.ELU, lambda alpha=1: (alpha, 1 / alpha, 1)),
    "selu": _activation(F.selu, act.ELU, lambda: (_SELU * 1.6732632423543772, 1, _SELU)),
    "sigmoid": _activation(torch.sigmoid, act.SIGMOID, lambda: (1, 1, 0)),
    "tanh": _activation(torch.tanh, act.SIGMOID, lambda: (2, 2, -1)),
    "silu": _activation(F.silu, act.SWISH, lambda: (1, 0)),
    "gelu": _activation(F.gelu, act.GELU, lambda approximate="none": (_ROOT, _ROOT * 0.044715)),
    # Beyond a threshold of 20, softplus is x up to rounding.
    "softplus": _activation(
        F.softplus, act.SOFTPLUS, lambda beta=1, threshold=20: (beta if threshold >= 20 else None,)
    ),
    "dropout": lambda out, x, p=0.5, training=True, inplace=False: (
        None if training and p else _cast(out, x)
    ),
    **dict.fromkeys(("float", "to", "contiguous", "clone"), _cast),
    **dict.fromkeys(("view", "reshape", "flatten", "squeeze", "unsqueeze", "expand_as"), _reshaped),
    "max": lambda _, x: "last" if x == "batch" else None,
    "new_zeros": lambda *_: "zeros",
    "new_ones": lambda *_: "ones",
    "clamp": lambda _, x, min: x if (x, min) == ("sizes", 1) else None,
    "scatter_add": _scatter,
    "scatter_reduce": _scatter,
}
