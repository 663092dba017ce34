"""The counterpart of the ACC curve: whether the top edges are needed, and not only enough."""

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
class DeletionAuc(Metric):
    """Whether the original prediction survives deleting the top 10%, 20%, ... 90% of edges.

    Gives `deletion` as `[seeds, instances, 9]`, and its mean `deletion_auc` as
    `[seeds, instances]`.

    Args:
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
    """

    higher_is_better: ClassVar[bool] = False
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True

    drop_isolated: bool = True

    def __post_init__(self) -> None:
        require_choice("metric.deletion_auc.drop_isolated", self.drop_isolated, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        labels = "share of edges deleted", "predictions kept (lower is better)"
        curve = Quantity(x=SHARES[:-1], figure="acc", labels=labels)
        return {"deletion_auc": Quantity(), "deletion": curve}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        curve, _ = retained(target, result, shares_of(result)[:-1], torch.ge, self.drop_isolated)
        return {
            "deletion_auc": Values(curve.mean(2), False),
            "deletion": Values(curve, False, SHARES[:-1]),
        }
