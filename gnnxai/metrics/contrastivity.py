"""Whether explanations differ between classes (Equation 8 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_choice
from gnnxai.metrics.other_class import class_count, for_other_class
from gnnxai.metrics.ranking import rank_similarity, seeds_beside


@dataclass(frozen=True, kw_only=True)
class Contrastivity(Metric):
    """|Spearman's ρ| with the scores for each other class. A learned explainer is fitted anew.

    Gives `contrastivity` as `[seeds, instances]`, the mean over those classes.

    Args:
        same_seeds: Whether both sides use the same seeds. With others, a method's own noise
            lowers the correlation, and random scores pass.
    """

    higher_is_better: ClassVar[bool] = False
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True
    needs_explainer: ClassVar[bool] = True

    same_seeds: bool = True

    def __post_init__(self) -> None:
        require_choice("metric.contrastivity.same_seeds", self.same_seeds, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        return {"contrastivity": Quantity(per_other_class=True)}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        seeds, count = seeds_beside(result, self.same_seeds), class_count(target, result)
        others = (for_other_class(target, result, shift, seeds) for shift in range(1, count))
        values = [rank_similarity(result, other) for other in others]
        pairs = torch.stack(values, dim=2)
        return {"contrastivity": Values(pairs.nanmean(2), False, skipped=int(pairs.isnan().sum()))}
