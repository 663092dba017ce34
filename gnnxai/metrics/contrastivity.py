"""Whether explanations differ between classes (Equation 8 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.running import run
from gnnxai.metrics.ranking import rank_similarity


@dataclass(frozen=True, kw_only=True)
class Contrastivity(Metric):
    """|Spearman's ρ| with the scores for each other class. A learned explainer is fitted anew.

    Gives `contrastivity` as `[seeds, instances]`, the mean over those classes.
    """

    higher_is_better: ClassVar[bool] = False
    needs_classes: ClassVar[bool] = True
    needs_explainer: ClassVar[bool] = True

    def quantities(self) -> dict[str, Quantity]:
        return {"contrastivity": Quantity(per_other_class=True)}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert result.explainer is not None
        count = target.predict(result[0].instances.graph).size(1)
        fit_on = result.fit_on
        fitted = None if fit_on is None else target.decide(target.predict(fit_on.graph))
        fit = result.explainer.fit_record
        if fitted is not None and fit is not None and fit.fixed is not None:
            fitted = torch.full_like(fitted, fit.fixed)
        values = []
        for shift in range(1, count):
            other = run(
                target,
                result.instances,
                result.explainer,
                result.seeds,
                classes=(result.classes + shift) % count,
                fit_on=fit_on,
                fit_classes=None if fitted is None else (fitted + shift) % count,
                refit=True,
                quiet=True,
            )
            values.append(rank_similarity(result, other))
        pairs = torch.stack(values, dim=2)
        return {"contrastivity": Values(pairs.nanmean(2), False, skipped=int(pairs.isnan().sum()))}
