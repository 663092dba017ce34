"""Whether the model relies on the explanation more than on the ground truth."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
from gnnxai.metrics.deletion import retained


@dataclass(frozen=True, kw_only=True)
class MotifGap(Metric):
    """The predicted class's probability without the motif, less that without as many top edges.

    Gives `motif_gap` as `[seeds, instances]`.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS
    needs_truth: ClassVar[bool] = True
    needs_classes: ClassVar[bool] = True

    def quantities(self) -> dict[str, Quantity]:
        return {"motif_gap": Quantity()}

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        assert truth is not None
        instances, items, drops = result.instances, result.items, result.level == "nodes"
        motif = torch.zeros_like(items.unit_owner, dtype=torch.bool)
        motif[result.columns()[1][truth]] = True
        sizes = total(motif.long(), items.unit_owner, len(result))
        without_top = retained(target, result, sizes[None], torch.ge, drops)[1][..., 0]
        classes = target.decide(target.predict(instances.graph))
        logits = target.predict(items.keeping(~motif, target.drops(drops)))
        gap = target.support(logits, classes).exp() - without_top
        return {
            "motif_gap": Values(
                gap.masked_fill((sizes == 0) | ~target.defined(logits), torch.nan), True
            )
        }
