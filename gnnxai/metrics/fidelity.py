"""Removal and insertion curves."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_count
from gnnxai.metrics.deletion import retained


@dataclass(frozen=True, kw_only=True)
class Fidelity(Metric):
    """The share of predictions that survive deleting, or keeping only, the top 0 to `top` edges.

    All nodes stay. `fidelity` sums both up: the predicted class's probability with only the top
    k, less that without them, averaged over k from 1.
    """

    higher_is_better: ClassVar[bool] = True

    top: int = 19

    def __post_init__(self) -> None:
        require_count("metric.fidelity.top", self.top)

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        x = range(self.top + 1)
        sizes = torch.tensor(x, device=result.instances.device)[:, None].expand(-1, len(result))
        removal, without = retained(target, result, sizes, torch.ge, False)
        insertion, only = retained(target, result, sizes, torch.lt, False)
        return {
            "fidelity": Values((only - without)[..., 1:].mean(2), True),
            "fidelity_removal": Values(removal, False, x),
            "fidelity_insertion": Values(insertion, True, x),
        }
