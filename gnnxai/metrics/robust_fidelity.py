"""Fidelity under deletions so small that graphs stay like the data (Zheng et al. 2024)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.deleting import Subsets
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import uniform
from gnnxai.core.system.errors import require_count, require_number
from gnnxai.core.system.parallel import parallel_map
from gnnxai.metrics.deletion import sizes_at

_FIRST_DRAW = 1_000_000  # past the steps of any explainer, so that none shares these draws


@dataclass(frozen=True, kw_only=True)
class RobustFidelity(Metric):
    """The mean fall in the predicted class's probability, or a regression's absolute change.

    `robust_fid_plus` deletes part of the explanation, `robust_fid_minus` part of the rest, and
    `robust_fidelity` is the first less the second. Each is `[seeds, instances]`. Every method and
    seed meets the same draws.

    Args:
        sparsity: The share of items outside the explanation. None takes the result's `subgraph`.
        removed: The chance that an item of the explanation goes (α₁).
        kept: The chance that another item stays (α₂).
        samples: Draws for each instance.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS

    sparsity: float | None = 0.7
    removed: float = 0.1
    kept: float = 0.9
    samples: int = 50

    def __post_init__(self) -> None:
        for name in ("removed", "kept", *["sparsity"] * (self.sparsity is not None)):
            require_number(f"metric.robust_fidelity.{name}", getattr(self, name), 0, 1)
        require_count("metric.robust_fidelity.samples", self.samples)

    def quantities(self) -> dict[str, Quantity]:
        return dict.fromkeys(("robust_fidelity", "robust_fid_plus", "robust_fid_minus"), Quantity())

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        target.require_deletion("RobustFidelity", result.level, result.level == "nodes")
        instances = result.instances
        inside = result.ranks < sizes_at(result, self.sparsity)[:, result.items.unit_owner]
        inside = inside[:1] if (inside == inside[0]).all() else inside

        def run(index: Tensor) -> Tensor:
            subsets = Subsets(target, part := instances.select(index), result.level)
            whole, keys = target.predict(part.graph).double(), subsets.items.unit_keys

            def fall(chance: Tensor) -> Tensor:
                def kept(runs: Tensor) -> Tensor:
                    draws = [uniform(keys, _FIRST_DRAW + n) for n in runs.flatten().tolist()]
                    return torch.stack(draws) >= chance

                logits = subsets.logits(self.samples, kept)
                if target.regression:
                    falls = (logits - whole).abs().mean(2)
                else:
                    change = whole.softmax(1) - logits.softmax(2)
                    falls = change.take_along_dim(whole.argmax(1)[None, :, None], 2)[..., 0]
                return falls.masked_fill(~target.defined(logits), torch.nan).mean(0)

            own = inside[:, result.items.units_of(index)]
            chances = torch.cat([own * self.removed, ~own * (1 - self.kept)])
            return torch.stack([*map(fall, chances)]).unflatten(0, (2, -1))

        parts = parallel_map(run, instances.chunks(4), instances.device, "Deleting")
        plus, minus = torch.cat(parts, 2).expand(-1, len(result.seeds), -1)
        return {
            "robust_fidelity": Values(plus - minus, True),
            "robust_fid_plus": Values(plus, True),
            "robust_fid_minus": Values(minus, False),
        }
