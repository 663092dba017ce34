"""Fid+, Fid− and their characterization score (Amara et al. 2022), at one size."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_number
from gnnxai.metrics.deletion import retained, sizes_at


@dataclass(frozen=True, kw_only=True)
class FidelityAt(Metric):
    """The shares of predictions that change without the explanation, and with it alone.

    Gives `fid_plus` and `fid_minus` as `[seeds, instances]`, and `characterization`, the harmonic
    mean of Fid+ and 1 − Fid−, as `[seeds, 1]`.

    Args:
        sparsity: The share of items outside the explanation. None takes the result's `subgraph`.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True

    sparsity: float | None = 0.7

    def __post_init__(self) -> None:
        if self.sparsity is not None:
            require_number("metric.fidelity_at.sparsity", self.sparsity, 0, 1)

    def quantities(self) -> dict[str, Quantity]:
        whole = Quantity(per_instance=False)
        return {"fid_plus": Quantity(), "fid_minus": Quantity(), "characterization": whole}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        sizes, drops = sizes_at(result, self.sparsity)[:, None], result.level == "nodes"
        plus, minus = (
            1 - retained(target, result, sizes, keep, drops)[0][..., 0]
            for keep in (torch.ge, torch.lt)
        )
        score = 2 / (1 / plus.nanmean(1, True) + 1 / (1 - minus.nanmean(1, True)))
        return {
            "fid_plus": Values(plus, True),
            "fid_minus": Values(minus, False),
            "characterization": Values(score, True),
        }
