"""The contract of metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import UnsupportedError


@dataclass(frozen=True)
class Values:
    """`[seeds, instances]`, or `[seeds, instances, points]` for a curve. NaN means undefined."""

    values: Tensor
    higher_is_better: bool
    x: Sequence[float] | None = None
    skipped: int | None = None  # undefined terms, where each value is a mean of several

    def summary(self) -> dict[str, Any]:
        """Average over instances, then give the mean and the spread over seeds."""
        per_seed = self.values.double().nanmean(1)
        mean = per_seed.nanmean(0)
        std = (per_seed - mean).square().nanmean(0).sqrt()

        def plain(values: Tensor) -> Any:
            array = values.cpu().numpy()
            return np.where(np.isnan(array), np.array(None), array).tolist()

        missing = self.values.isnan() if self.x is None else self.values.isnan().any(2)
        return {
            **({} if self.x is None else {"x": list(self.x)}),
            "mean": plain(mean),
            "std": plain(std),
            "per_seed": plain(per_seed),
            "undefined": int(missing.sum()) if self.skipped is None else self.skipped,
            "higher_is_better": self.higher_is_better,
        }


@dataclass(frozen=True, kw_only=True)
class Metric:
    """Declares its direction and needs, and gives named per-instance values."""

    higher_is_better: ClassVar[bool]
    needs_truth: ClassVar[bool] = False
    needs_classes: ClassVar[bool] = False
    needs_explainer: ClassVar[bool] = False  # it explains again

    def check(self, has_truth: bool, regression: bool) -> None:
        name = type(self).__name__
        if self.needs_truth and not has_truth:
            raise UnsupportedError(
                f"{name} needs ground truth, and these instances have none. Use fidelity instead."
            )
        if self.needs_classes and regression:
            raise UnsupportedError(f"{name} needs classes. For a regression, use fidelity.")

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        """`truth` is a boolean per column of `result.scores`."""
        raise NotImplementedError(f"{type(self).__name__} must define measure().")


def undefined(result: Explanation, *shape: int) -> Tensor:
    return torch.full(shape, torch.nan, device=result.instances.device)
