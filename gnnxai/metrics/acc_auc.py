"""The ACC curve and its area (Equation 7 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values
from gnnxai.core.model.target import Target
from gnnxai.metrics.deletion import retained


@dataclass(frozen=True, kw_only=True)
class AccAuc(Metric):
    """Whether the top 10%, 20%, ... 100% of edges alone give the original prediction."""

    higher_is_better: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True

    drop_isolated: bool = True

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        tenths = torch.arange(1, 11, device=result.instances.device)[:, None]
        sizes = (tenths * result.instances.unit_ptr.diff() + 9) // 10
        curve, _ = retained(target, result, sizes, torch.lt, self.drop_isolated)
        return {
            "acc_auc": Values(curve.mean(2), True),
            "acc": Values(curve, True, [tenth / 10 for tenth in range(1, 11)]),
        }
