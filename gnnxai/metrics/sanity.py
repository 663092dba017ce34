"""Whether explanations depend on the model's weights (Equation 9 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.running import run
from gnnxai.core.system.errors import require_count
from gnnxai.metrics.auroc import Auroc
from gnnxai.metrics.ranking import rank_similarity


@dataclass(frozen=True, kw_only=True)
class Sanity(Metric):
    """|Spearman's ρ| with the scores for a re-initialised model and its own predictions.

    Gives `sanity` as `[seeds, instances]`. With ground truth, `sanity_auroc` is the AUROC of those
    scores: what the method reaches without a trained model.

    Args:
        seed: Of the new weights.
    """

    higher_is_better: ClassVar[bool] = False
    needs_explainer: ClassVar[bool] = True

    seed: int = 0

    def __post_init__(self) -> None:
        require_count("metric.sanity.seed", self.seed, 0)

    def quantities(self) -> dict[str, Quantity]:
        return {"sanity": Quantity(), "sanity_auroc": Quantity(scale=100, format=".1f")}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert result.explainer is not None
        untrained = target.reinitialised(self.seed)
        arguments = untrained, result.instances, result.explainer, result.seeds
        other = run(*arguments, fit_on=result.fit_on, refit=True, quiet=True)
        values = {"sanity": Values(rank_similarity(result, other), False)}
        if truth is not None:
            auroc = Auroc().measure(untrained, other, truth)["auroc"]
            values["sanity_auroc"] = Values(auroc.values, False)
        return values
