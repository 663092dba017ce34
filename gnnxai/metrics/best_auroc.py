"""Agreement with the nearest of several truths, each of which would do."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.metrics.auroc import auroc


@dataclass(frozen=True, kw_only=True)
class BestAuroc(Metric):
    """Each instance's highest AUROC over its alternative truths, as `best_auroc`.

    The maximum lifts a random ranking above 0.5, so read it beside that baseline.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_truth: ClassVar[bool] = True
    truth_form: ClassVar[str] = "alternatives"

    def quantities(self) -> dict[str, Quantity]:
        return {"best_auroc": Quantity(scale=100, format=".1f")}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert truth is not None
        owner, unit = result.columns()
        ways, rows = torch.atleast_2d(truth), result.importance()[:, unit]
        each = torch.stack([auroc(row, ways, owner, len(result)) for row in rows])
        best = each.nan_to_num(-1).amax(1)
        return {"best_auroc": Values(best.masked_fill(best < 0, torch.nan), True)}
