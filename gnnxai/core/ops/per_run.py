"""Settings that differ between the runs which share a pass, as tuning's trials do."""

from dataclasses import dataclass

from torch import Tensor

from gnnxai.core.system.errors import require_number


@dataclass(frozen=True, eq=False)
class PerRun:
    values: Tensor  # [runs]


def require_factor(name: str, factor: float | PerRun) -> None:
    if not isinstance(factor, PerRun):
        require_number(name, factor)


def weighed(terms: Tensor, factor: float | PerRun) -> Tensor:
    """The sum of terms that lie run after run, each times its run's factor."""
    if not isinstance(factor, PerRun):
        return terms.sum() * factor
    return terms.reshape(len(factor.values), -1).sum(1) @ factor.values.to(terms.dtype)
