"""Removal and insertion curves."""

from dataclasses import dataclass
from functools import partial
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
class Fidelity(Metric):
    """The share of predictions that survive deleting, or keeping only, the top edges.

    All nodes stay, unless they are what is ranked. Gives `fidelity_removal` and
    `fidelity_insertion` as `[seeds, instances, top + 1]`. `fidelity`, as `[seeds, instances]`, sums
    both up: the predicted class's probability with only the top k, less that without them, averaged
    over k from 1.

    Args:
        top: The curves run from 0 to so many edges.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS

    top: int = 19

    def __post_init__(self) -> None:
        require_count("metric.fidelity.top", self.top)

    def quantities(self) -> dict[str, Quantity]:
        curve = partial(Quantity, x=range(self.top + 1), figure="fidelity")
        return {
            "fidelity": Quantity(),
            "fidelity_removal": curve(
                labels=("top edges deleted", "predictions kept (lower is better)")
            ),
            "fidelity_insertion": curve(
                labels=("top edges kept", "predictions kept (higher is better)")
            ),
        }

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        x, drops = range(self.top + 1), result.level == "nodes"
        sizes = torch.tensor(x, device=result.instances.device)[:, None].expand(-1, len(result))
        removal, without = retained(target, result, sizes, torch.ge, drops)
        insertion, only = retained(target, result, sizes, torch.lt, drops)
        return {
            "fidelity": Values((only - without)[..., 1:].mean(2), True),
            "fidelity_removal": Values(removal, False, x),
            "fidelity_insertion": Values(insertion, True, x),
        }
