"""Statistics over arrays of paired differences."""

import numpy as np
from scipy.special import stdtrit

HOLDS, FAILS, OPEN = "holds", "does not hold", "inconclusive"


def interval(differences: np.ndarray) -> tuple[float, float, float]:
    """The mean and its 95% t-interval."""
    mean = float(differences.mean())
    if len(differences) < 2:
        return mean, -np.inf, np.inf
    half = stdtrit(len(differences) - 1, 0.975) * differences.std(ddof=1) / len(differences) ** 0.5
    return mean, float(mean - half), float(mean + half)


def decide(low: float, high: float) -> str:
    """Whether a difference is positive."""
    return HOLDS if low > 0 else FAILS if high <= 0 else OPEN
