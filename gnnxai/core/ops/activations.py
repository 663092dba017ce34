"""Activations and their slopes for a `Row`. Each is within about 2e-7 of torch's."""

import math
from typing import Any

from gnnxai.core.ops.compiling import inlined
from gnnxai.core.ops.simd import exp, if_above

TIE = 1e-6  # maxima this near each other differ only by the order of their sums
# With parameters a, b and c:
LEAKY = 0  # x above 0, else a·x
CLAMP = 1  # x within [a, b]
ELU = 2  # c·x above 0, else a·(exp(b·x) − 1)
SIGMOID = 3  # b·sigmoid(a·x) + c
SWISH = 4  # x·sigmoid(a·x + b·x³)
GELU = 5
SOFTPLUS = 6  # log(1 + exp(a·x)) / a


@inlined
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@inlined
def activate(kind: int, x: Any, a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    if kind == LEAKY:
        slope = if_above(x, 0, 1, a)
        return x * slope, slope
    if kind == CLAMP:
        return if_above(a, x, a, if_above(x, b, b, x)), if_above(x, a, if_above(b, x, 1, 0), 0)
    if kind == ELU:
        power = exp(x * b) * a
        return if_above(x, 0, x * c, power - a), if_above(x, 0, c, power * b)
    if kind == SIGMOID:
        share = sigmoid(x * a)
        return share * b + c, share * (1 - share) * a * b
    if kind == SWISH:
        share = sigmoid(x * (a + x * x * b))
        return x * share, share + x * share * (1 - share) * (a + x * x * b * 3)
    size = if_above(x, 0, x, 0 - x)
    if kind == GELU:  # the normal distribution's tail, by Abramowitz and Stegun's 26.2.17
        density, t = exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi)), 1 / (1 + size * 0.2316419)
        series = 1.781477937 + t * (t * 1.330274429 - 1.821255978)
        tail = density * t * (0.31938153 + t * (t * series - 0.356563782))
        share = if_above(x, 0, 1 - tail, tail)
        return x * share, share + x * density
    power = exp(0 - size * a)
    z = power / (2 + power)  # log(1 + power) is 2·atanh(z)
    square = z * z
    series = 1 / 7 + square * (1 / 9 + square * (1 / 11 + square * (1 / 13)))
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * series))
    return if_above(0, x, 0, x) + z * series * 2 / a, if_above(x, 0, 1, power) / (1 + power)


@inlined
def just_below(top: Any) -> Any:
    """Values from here up count as equal to the maximum `top`."""
    return top - if_above(top, 0, top, 0 - top) * TIE
