"""Agreement of scores with ground truth."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import mid_ranks, total


def auroc(scores: Tensor, truth: Tensor, owner: Tensor, count: int) -> Tensor:
    """Mann–Whitney's U per owner; NaN where all edges have one label."""
    positive, negative = (total(side.double(), owner, count) for side in (truth, ~truth))
    wins = total(mid_ranks(scores, owner, count) * truth, owner, count)
    return (wins - positive * (positive - 1) / 2) / (positive * negative)


@dataclass(frozen=True, kw_only=True)
class Auroc(Metric):
    """The area under the ROC curve of the scores against ground truth.

    Gives `auroc` as `[seeds, instances]`, and `auroc_pooled`, which ranks all instances' edges
    together, as `[seeds, 1]`.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_truth: ClassVar[bool] = True

    def quantities(self) -> dict[str, Quantity]:
        pooled = Quantity(scale=100, format=".1f", per_instance=False)
        return {"auroc": Quantity(scale=100, format=".1f"), "auroc_pooled": pooled}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert truth is not None
        owner, unit = result.columns()
        scores = result.importance()[:, unit]
        return {
            "auroc": Values(auroc(scores, truth, owner, len(result)), True),
            "auroc_pooled": Values(auroc(scores, truth, torch.zeros_like(owner), 1), True),
        }
