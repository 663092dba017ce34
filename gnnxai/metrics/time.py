"""The cost of an explanation."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Quantity, Values, undefined
from gnnxai.core.model.target import Target


@dataclass(frozen=True, kw_only=True)
class Time(Metric):
    """Seconds of fitting and explaining, divided evenly among the instances and distinct runs.

    Gives `time` as `[seeds, instances]`.
    """

    higher_is_better: ClassVar[bool] = False
    needs_edges: ClassVar[bool] = False

    def quantities(self) -> dict[str, Quantity]:
        return {"time": Quantity(format=".2g", per_instance=False)}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        runs = 1 if result.deterministic else len(result.seeds)
        seconds = result.seconds / (runs * len(result))
        return {
            "time": Values(undefined(result, len(result.seeds), len(result)).fill_(seconds), False)
        }
