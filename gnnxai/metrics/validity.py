"""An explanation as a counterfactual."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_count
from gnnxai.metrics.deletion import retained


@dataclass(frozen=True, kw_only=True)
class Validity(Metric):
    """Whether deleting the result's `subgraph` changes the class, and if so its size.

    Gives `validity` and `counterfactual_size` as `[seeds, instances]`. The size is undefined where
    the class stays, so its `undefined` counts those. A result that chose no size is given the
    fewest of its top items that change the class.

    Args:
        top: The most items that such a result may take.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True

    top: int = 32

    def __post_init__(self) -> None:
        require_count("metric.validity.top", self.top)

    def quantities(self) -> dict[str, Quantity]:
        return {"validity": Quantity(), "counterfactual_size": Quantity(format=".2f")}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        sizes = torch.arange(1, self.top + 1, device=result.instances.device)[None, :, None]
        sizes = sizes.expand(-1, -1, len(result)) if result.sizes is None else result.sizes[:, None]
        changes = retained(target, result, sizes, torch.ge, result.level == "nodes")[0] == 0
        least = torch.where(changes, sizes.transpose(1, 2).double(), torch.inf).amin(2)
        return {
            "validity": Values(changes.any(2).float(), True),
            "counterfactual_size": Values(least.nan_to_num(posinf=torch.nan), False),
        }
