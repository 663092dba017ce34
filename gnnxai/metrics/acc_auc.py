"""The ACC curve and its area (Equation 7 of Causal Screening)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_choice
from gnnxai.metrics.deletion import SHARES, retained, shares_of


@dataclass(frozen=True, kw_only=True)
class AccAuc(Metric):
    """Whether the top 10%, 20%, ... 100% of edges alone give the original prediction.

    Gives `acc` as `[seeds, instances, 10]`, and its mean `acc_auc` as `[seeds, instances]`.

    Args:
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True

    drop_isolated: bool = True

    def __post_init__(self) -> None:
        require_choice("metric.acc_auc.drop_isolated", self.drop_isolated, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        labels = "share of edges kept", "predictions kept (higher is better)"
        return {"acc_auc": Quantity(), "acc": Quantity(x=SHARES, figure="acc", labels=labels)}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        curve, _ = retained(target, result, shares_of(result), torch.lt, self.drop_isolated)
        return {
            "acc_auc": Values(curve.mean(2), True),
            "acc": Values(curve, True, SHARES),
        }
