"""Agreement of edge scores with ground truth."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.metrics.ranking import mid_ranks


def auroc(scores: Tensor, truth: Tensor, owner: Tensor, count: int) -> Tensor:
    """Mann–Whitney's U per owner; NaN where all edges have one label."""
    positive, negative = (total(side.double(), owner, count) for side in (truth, ~truth))
    wins = total(mid_ranks(scores, owner, count) * truth, owner, count)
    return (wins - positive * (positive - 1) / 2) / (positive * negative)


@dataclass(frozen=True, kw_only=True)
class Auroc(Metric):
    """`auroc` is per instance; `auroc_pooled` ranks all instances' edges together."""

    higher_is_better: ClassVar[bool] = True
    needs_truth: ClassVar[bool] = True

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert truth is not None
        scores = result.precise_scores
        owner = result.instances.graph.edge_owner[result.instances.candidates]
        return {
            "auroc": Values(auroc(scores, truth, owner, len(result)), True),
            "auroc_pooled": Values(auroc(scores, truth, torch.zeros_like(owner), 1), True),
        }
