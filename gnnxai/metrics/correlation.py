"""Agreement of signed scores with true contributions."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import maximum, total


@dataclass(frozen=True, kw_only=True)
class Correlation(Metric):
    """Pearson's r between an instance's scores and its truth, as `correlation`."""

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_truth: ClassVar[bool] = True
    truth_form: ClassVar[str] = "values"

    def quantities(self) -> dict[str, Quantity]:
        return {"correlation": Quantity()}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert truth is not None
        (owner, unit), count = result.columns(), len(result)

        def centred(values: Tensor) -> Tensor:
            values = values - maximum(values, owner, count)[..., owner]  # equal ones become 0
            means = total(values, owner, count) / torch.bincount(owner, minlength=count)
            return values - means[..., owner]

        a, b = centred(result.raw.ranked(result.items)[:, unit].double()), centred(truth.double())
        ab, aa, bb = (total(product, owner, count) for product in (a * b, a * a, b * b))
        return {"correlation": Values(ab / (aa * bb).sqrt(), True)}
