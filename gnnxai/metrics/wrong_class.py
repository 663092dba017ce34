"""A control for ACC-AUC, which rewards any good search."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_choice
from gnnxai.metrics.deletion import retained, shares_of
from gnnxai.metrics.other_class import for_other_class


@dataclass(frozen=True, kw_only=True)
class WrongClass(Metric):
    """Asked about the next class, whether the method finds a subgraph that gives that class.

    The subgraphs are those of `AccAuc`. Gives `wrong_class` as `[seeds, instances]`. Where it is
    high, that a subgraph gives the predicted class says little about the prediction.

    Args:
        drop_isolated: Whether a subgraph loses the nodes that lost their last edge.
    """

    higher_is_better: ClassVar[bool] = False
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_classes: ClassVar[bool] = True
    needs_explainer: ClassVar[bool] = True

    drop_isolated: bool = True

    def __post_init__(self) -> None:
        require_choice("metric.wrong_class.drop_isolated", self.drop_isolated, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        return {"wrong_class": Quantity()}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        other = for_other_class(target, result, 1, result.seeds)
        sizes = shares_of(other)
        found, _ = retained(target, other, sizes, torch.lt, self.drop_isolated, other.classes)
        return {"wrong_class": Values(found.amax(2), False)}
