"""The contract of metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
        values = self.values.double().nan_to_num(torch.nan, torch.nan, torch.nan)
        per_seed = values.nanmean(1)
        mean = per_seed.nanmean(0)
        std = (per_seed - mean).square().nanmean(0).sqrt()

        def plain(values: Tensor) -> Any:
            array = values.cpu().numpy()
            return np.where(np.isnan(array), np.array(None), array).tolist()

        missing = values.isnan() if self.x is None else values.isnan().any(2)
        return {
            **({} if self.x is None else {"x": list(self.x)}),
            "mean": plain(mean),
            "std": plain(std),
            "per_seed": plain(per_seed),
            "undefined": int(missing.sum()) if self.skipped is None else self.skipped,
            "higher_is_better": self.higher_is_better,
        }


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """How reports show and treat one of a metric's named values."""

    scale: float = 1
    format: str = ".3f"
    x: Sequence[float] | None = None  # a curve's points
    figure: str | None = None  # the file in which a run draws the curve
    labels: tuple[str, str] = ("", "")  # of that curve's axes
    last_point: bool = False  # whether a run's table shows the curve's last point
    per_instance: bool = True  # False where all instances share one value
    per_other_class: bool = False  # each value is a mean over the other classes
    between_seeds: bool = False  # it compares runs, so a deterministic method is perfect for free
    across_targets: bool = False  # it comes from `Metric.across_targets`


@dataclass(frozen=True, kw_only=True)
class Metric:
    """Declares its direction, its needs and its quantities, and gives per-instance values.

    Subclass it as a frozen, keyword-only dataclass, whose fields are the settings.
    """

    higher_is_better: ClassVar[bool]
    needs_truth: ClassVar[bool] = False
    # How it takes the truth: as one "mask", as "alternatives" in rows, or as signed "values".
    truth_form: ClassVar[str] = "mask"
    needs_classes: ClassVar[bool] = False
    needs_explainer: ClassVar[bool] = False  # it explains again
    needs_edges: ClassVar[bool] = True  # it is undefined for a result with no edge scores
    known_levels: ClassVar[tuple[str, ...]] = ("edges",)  # that it judges, if it needs scores

    def quantities(self) -> dict[str, Quantity]:
        """The names that `measure` gives. Those not listed are shown as plain numbers."""
        return {}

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
        """Named values of `result`. `truth` has an entry per column of `result.columns()`."""
        raise NotImplementedError(f"{type(self).__name__} must define measure().")

    def across_targets(self, results: Sequence[Explanation], at: Any) -> list[Tensor]:
        """Per target, `[seeds]`: a comparison of the same instances under several targets."""
        raise NotImplementedError(f"{type(self).__name__} does not compare targets.")


def _formed(metric: Metric, truth: Tensor | None) -> Tensor | None:
    """As the metric takes it. The one mask of several alternatives is their union."""
    if truth is None or (truth.is_floating_point() and metric.truth_form == "values"):
        return truth
    if truth.is_floating_point():
        if metric.needs_truth and not ((truth == 0) | (truth == 1)).all():
            raise UnsupportedError(
                f"{type(metric).__name__} needs a truth of 0 or 1, and this one has signed values. "
                "Use correlation instead."
            )
        truth = truth > 0
    ways = torch.atleast_2d(truth)
    return ways if metric.truth_form == "alternatives" else ways.any(0)


def measured(
    metric: Metric, target: Target, result: Explanation, truth: Tensor | None
) -> dict[str, Values]:
    if metric.needs_edges and result.level not in metric.known_levels:
        raise UnsupportedError(
            f"{type(metric).__name__} judges {', '.join(metric.known_levels)}, and this result "
            f"ranks {result.level}."
        )
    with target.computing():
        found = metric.measure(target, result, _formed(metric, truth))
    if result.level in result.raw.levels or not metric.needs_edges:
        return found
    return {k: replace(v, values=v.values * torch.nan, skipped=None) for k, v in found.items()}


def undefined(result: Explanation, *shape: int) -> Tensor:
    return torch.full(shape, torch.nan, device=result.instances.device)
