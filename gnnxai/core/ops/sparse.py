"""Differentiable sparse operations: Numba for float32 on the CPU, plain torch elsewhere."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from gnnxai.core.ops.activations import TIE
from gnnxai.core.ops.kernels import MAX_WIDTH, for_width


def compiled(x: Tensor) -> bool:
    return x.is_cpu and x.dtype == torch.float32 and x.dim() == 2 and 0 < x.size(1) <= MAX_WIDTH


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


def _pieces(x: Tensor) -> int:
    """Into how many equal rows of a kernel's width each wider row divides, or 1."""
    width = x.size(1)
    counts = range(2, width // 64 + 1) if width > MAX_WIDTH else ()
    return next((n for n in counts if width % n == 0 and compiled(x[:, : width // n])), 1)


def _spread(index: Tensor, pieces: int) -> Tensor:
    """The same rows, once each is so many rows."""
    return (index[:, None] * pieces + torch.arange(pieces, device=index.device)).flatten()


class _Product(Function):
    """The weights' gradient is a dense product sampled at the edges; no message is stored."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, source: Tensor, dest: Tensor, rows: int
    ) -> Any:
        ctx.save_for_backward(x, weight)
        ctx.ends = source.numpy(), dest.numpy()
        out = x.new_zeros(rows, x.size(1))
        for_width(x.size(1)).product(out.numpy(), *ctx.ends[::-1], _array(weight), _array(x))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        kernels, upstream = for_width(x.size(1)), _array(grad)
        grad_x = grad_weight = None
        if ctx.needs_input_grad[0]:
            grad_x = x.new_zeros(x.shape)
            kernels.product(grad_x.numpy(), *ctx.ends, _array(weight), upstream)
        if ctx.needs_input_grad[1]:
            grad_weight = weight.new_empty(weight.shape)
            kernels.sampled(grad_weight.numpy(), *ctx.ends[::-1], upstream, _array(x))
        return grad_x, grad_weight, None, None, None


def product(x: Tensor, weight: Tensor, source: Tensor, dest: Tensor, rows: int) -> Tensor:
    """`out[dest[e]] += weight[e] * x[source[e]]`. The indices must be in range."""
    if weight.shape != source.shape:
        raise ValueError(f"Expected {len(source)} edge weights; got shape {tuple(weight.shape)}.")
    weight = weight.to(x.dtype)
    if compiled(x):
        return _Product.apply(x, weight, source.contiguous(), dest.contiguous(), rows)
    if (pieces := _pieces(x)) > 1:
        weights = weight[:, None].expand(-1, pieces)
        return by_heads(x.unflatten(1, (pieces, -1)), weights, source, dest, rows).flatten(1)
    messages = x.index_select(0, source) * weight[:, None]
    return x.new_zeros(rows, x.size(1)).index_add(0, dest, messages)


def by_heads(x: Tensor, weight: Tensor, source: Tensor, dest: Tensor, rows: int) -> Tensor:
    """`product` for `x` of `[nodes, heads, width]` and `weight` of `[edges, heads]`."""
    heads = x.size(1)
    ends = _spread(source, heads), _spread(dest, heads)
    out = product(x.flatten(0, 1), weight.flatten(), *ends, rows * heads)
    return out.unflatten(0, (rows, heads))


class _PoolMax(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, batch: Tensor, rows: int) -> Any:
        out = x.new_full((rows, x.size(1)), -torch.inf)
        for_width(x.size(1)).pool_max(out.numpy(), batch.numpy(), _array(x))
        ctx.save_for_backward(x, batch, out.clone())
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, batch, best = ctx.saved_tensors
        out = x.new_empty(x.shape)
        arrays = map(_array, (batch, x, best, grad))
        for_width(x.size(1)).pool_max_grad(out.numpy(), *arrays)
        return out, None, None


def segment_max(x: Tensor, batch: Tensor, rows: int) -> Tensor:
    """The maximum of each member's rows. Maxima equal up to rounding share the gradient."""
    if compiled(x):
        return _PoolMax.apply(x, batch, rows)
    if (pieces := _pieces(x)) > 1:
        narrow = x.reshape(-1, x.size(1) // pieces)
        return _PoolMax.apply(narrow, _spread(batch, pieces), rows * pieces).view(rows, x.size(1))
    empty = x.new_full((rows, x.size(1)), -torch.inf)
    best = empty.scatter_reduce(0, batch[:, None].expand_as(x), x.detach(), "amax")
    wins = (x >= (best - TIE * best.abs()).index_select(0, batch)).to(x.dtype)
    moves = (x - x.detach()).nan_to_num(0) * wins  # zeros that carry the gradient
    summed, ties = (torch.zeros_like(best).index_add(0, batch, rows) for rows in (moves, wins))
    return best + summed / ties.clamp(min=1)


class _UnitRows(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, eps: float) -> Any:
        out, scale = x.new_empty(x.shape), x.new_empty(len(x))
        for_width(x.size(1)).unit_rows(out.numpy(), scale.numpy(), _array(x), eps)
        ctx.save_for_backward(scale, x)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        scale, x = ctx.saved_tensors
        out = x.new_empty(x.shape)
        for_width(x.size(1)).unit_rows_grad(out.numpy(), *map(_array, (scale, x, grad)))
        return out, None


def unit_rows(x: Tensor, eps: float) -> Tensor:
    """`F.normalize` over the rows of a tensor for which `compiled` holds."""
    return _UnitRows.apply(x, eps)
