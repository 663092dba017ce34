"""Statistics over arrays of target × seed × instance. Every function here is pure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

HOLDS, SMALLER, NO_GAIN, REVERSED, OPEN = (
    "holds",
    "holds, but smaller",
    "no gain",
    "reversed",
    "inconclusive",
)
OUTCOMES = (HOLDS, SMALLER, NO_GAIN, REVERSED, OPEN)
MIN_TARGETS = 5
ALPHA = 0.05


class Gain(NamedTuple):
    """A mean with its standard error."""

    mean: float
    error: float
    freedom: float

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 1 - alpha / 2)) * self.error
        return self.mean - half, self.mean + half


def defined_mean(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """`nanmean`, without its warning."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.sum(~np.isnan(values), axis)


def _shared(table: np.ndarray) -> tuple[float, int]:
    """What the columns of `[targets, columns]` add to the variance of its mean, and their freedom.

    All targets have the same columns, so the targets' own spread does not show it.
    """
    table = table[:, ~np.isnan(table).all(0)]
    targets, count = table.shape
    if count < 2:
        return 0.0, 1
    centred = table - defined_mean(table, 1)[:, None]
    columns = defined_mean(centred, 0)
    noise = np.nansum((centred - columns) ** 2) / ((targets - 1) * (count - 1))
    return max(0.0, float(columns.var(ddof=1) - noise / targets) / count), count - 1


def gain(differences: np.ndarray, share: float = 1.0) -> Gain:
    """The mean of paired `[targets, seeds, instances]`, for new targets and new seeds.

    `share` is the part of the data's instances that these are; below 1, their sampling counts too.
    NaN is left out. It needs two targets, each with some value.
    """
    by_seed = defined_mean(differences, 2)
    means, (of_instances, freedom) = defined_mean(by_seed, 1), _shared(defined_mean(differences, 1))
    parts = [
        (float(means.var(ddof=1)) / len(means), len(means) - 1),
        _shared(by_seed),
        ((1 - share) * of_instances, freedom),
    ]
    variance = sum(part for part, _ in parts)
    if not variance:
        return Gain(float(means.mean()), 0.0, len(means) - 1)
    satterthwaite = 1 / sum((part / variance) ** 2 / each for part, each in parts)
    return Gain(float(means.mean()), variance**0.5, satterthwaite)


def fresh(means: np.ndarray, count: int) -> Gain:
    """Where the mean of `count` new targets will lie, from the means of at least two."""
    error = means.std(ddof=1) * (1 / len(means) + 1 / count) ** 0.5
    return Gain(float(means.mean()), float(error), len(means) - 1)


def decide(gains: Sequence[Gain], margins: Sequence[float]) -> tuple[str, int]:
    """The outcome of a claim that all `gains` are positive, and the one that decides it.

    A margin is the least gain that counts in full. That all gains are above zero needs no
    correction. That any one falls short does: Holm's first step, which alone settles it.
    """
    low = np.array([each.interval()[0] for each in gains])
    high = np.array([each.interval(ALPHA / len(gains))[1] for each in gains])
    short = (high < margins) | (high <= 0)
    if (high < 0).any():
        return REVERSED, int(high.argmin())
    if (none := short & (low <= 0)).any():
        return NO_GAIN, int(np.where(none, high, np.inf).argmin())
    if (low <= 0).any():
        return OPEN, int(low.argmin())
    if short.any():
        return SMALLER, int(np.where(short, high, np.inf).argmin())
    return HOLDS, int(low.argmin())
