"""Whether explanations depend on the model's weights (Equation 9 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.running import run
from gnnxai.core.system.errors import require_choice, require_count
from gnnxai.metrics.auroc import Auroc
from gnnxai.metrics.ranking import rank_similarity, seeds_beside


@dataclass(frozen=True, kw_only=True)
class Sanity(Metric):
    """|Spearman's ρ| with the scores for re-initialised models and their own predictions.

    Gives `sanity` as `[seeds, instances]`, the mean over the models for which it is defined. With
    ground truth, `sanity_auroc` is the AUROC of those scores: what the method reaches without a
    trained model.

    Args:
        seed: Of the new weights. Each target has its own draws, so that the spread over targets
            includes theirs.
        models: How many untrained models to explain.
        same_seeds: Whether both sides use the same seeds. With others, a method's own noise
            lowers the correlation, and random scores pass.
    """

    higher_is_better: ClassVar[bool] = False
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_explainer: ClassVar[bool] = True

    seed: int = 0
    models: int = 3
    same_seeds: bool = True

    def __post_init__(self) -> None:
        require_count("metric.sanity.seed", self.seed, 0)
        require_count("metric.sanity.models", self.models)
        require_choice("metric.sanity.same_seeds", self.same_seeds, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        return {"sanity": Quantity(), "sanity_auroc": Quantity(scale=100, format=".1f")}

    def untrained(self, target: Target) -> list[Target]:
        first = self.seed * self.models + int(target.fingerprint[:7], 16)
        return [target.reinitialised(first + number) for number in range(self.models)]

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert result.explainer is not None
        found: dict[str, list[Tensor]] = {}
        seeds = seeds_beside(result, self.same_seeds)
        for untrained in self.untrained(target):
            arguments = untrained, result.instances, result.explainer, seeds
            other = run(*arguments, fit_on=result.fit_on, refit=True, quiet=True).at(result.level)
            found.setdefault("sanity", []).append(rank_similarity(result, other))
            if truth is not None:
                auroc = Auroc().measure(untrained, other, truth)["auroc"]
                found.setdefault("sanity_auroc", []).append(auroc.values)
        return {name: Values(torch.stack(each).nanmean(0), False) for name, each in found.items()}
