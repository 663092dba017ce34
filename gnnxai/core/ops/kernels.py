"""Numba loops for the CPU: each replaces several passes over memory by one.

Nothing here checks bounds; `sparse.py` is the only caller and passes contiguous arrays. The
row width is compiled in, so that a row is one vector value.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gnnxai.core.ops.activations import just_below
from gnnxai.core.ops.compiling import Array, Kernel, jit
from gnnxai.core.ops.simd import if_above, larger, load, store, total

MAX_WIDTH = 512  # wider rows take long to compile and gain little


class Kernels(NamedTuple):
    product: Kernel
    sampled: Kernel
    pool_max: Kernel
    pool_max_grad: Kernel
    unit_rows: Kernel
    unit_rows_grad: Kernel


@cache
def for_width(width: int) -> Kernels:
    def product(out: Array, dest: Array, source: Array, weight: Array, x: Array) -> None:
        for e in range(len(weight)):
            store(out, dest[e], load(out, dest[e], width) + load(x, source[e], width) * weight[e])

    def sampled(out: Array, dest: Array, source: Array, grad: Array, x: Array) -> None:
        for e in range(len(out)):
            out[e] = total(load(grad, dest[e], width) * load(x, source[e], width))

    def pool_max(out: Array, batch: Array, x: Array) -> None:
        for n in range(len(batch)):
            store(out, batch[n], larger(load(x, n, width), load(out, batch[n], width)))

    def pool_max_grad(out: Array, batch: Array, x: Array, best: Array, grad: Array) -> None:
        ties = np.zeros_like(best)
        for n in range(len(batch)):
            wins = if_above(just_below(load(best, batch[n], width)), load(x, n, width), 0, 1)
            store(ties, batch[n], load(ties, batch[n], width) + wins)
        share = grad / np.maximum(ties, np.float32(1))
        for n in range(len(batch)):
            wins = if_above(just_below(load(best, batch[n], width)), load(x, n, width), 0, 1)
            store(out, n, wins * load(share, batch[n], width))

    def unit_rows(out: Array, scale: Array, x: Array, eps: float) -> None:
        for n in range(len(x)):
            row = load(x, n, width)
            scale[n] = np.float32(1) / max(np.sqrt(total(row * row)), np.float32(eps))
            store(out, n, row * scale[n])

    def unit_rows_grad(out: Array, scale: Array, x: Array, grad: Array) -> None:
        for n in range(len(x)):
            row, upstream = load(x, n, width) * scale[n], load(grad, n, width)
            store(out, n, (upstream + row * -total(row * upstream)) * scale[n])

    loops: list[Kernel] = [product, sampled, pool_max, pool_max_grad, unit_rows, unit_rows_grad]
    return Kernels(*map(jit, loops))
