"""Whether explanations differ between classes (Equation 8 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values
from gnnxai.core.model.target import Target
from gnnxai.core.running import run
from gnnxai.metrics.ranking import rank_similarity


@dataclass(frozen=True, kw_only=True)
class Contrastivity(Metric):
    """|Spearman's ρ| with the scores for each other class. A learned explainer is fitted anew."""

    higher_is_better: ClassVar[bool] = False
    needs_classes: ClassVar[bool] = True
    needs_explainer: ClassVar[bool] = True

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert result.explainer is not None
        count = target.predict(result[0].instances.graph).size(1)
        fit_on = result.fit_on
        predicted = None if fit_on is None else target.decide(target.predict(fit_on.graph))
        values = []
        for shift in range(1, count):
            other = run(
                target,
                result.instances,
                result.explainer,
                result.seeds,
                classes=(result.classes + shift) % count,
                fit_on=fit_on,
                fit_classes=None if predicted is None else (predicted + shift) % count,
                refit=True,
                quiet=True,
            )
            values.append(rank_similarity(result, other))
        pairs = torch.stack(values, dim=2)
        return {"contrastivity": Values(pairs.nanmean(2), False, skipped=int(pairs.isnan().sum()))}
