"""The size that a ranking chooses for itself: EiG-Search's last step (Lu et al. 2024)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require_number
from gnnxai.metrics.deletion import retained, sizes_at

MAX_SIZES = 100
_TIE = 1e-6


@dataclass(frozen=True, kw_only=True)
class OwnSize(Metric):
    """The prefix of the ranking with the highest p(class) alone, less p(class) without it.

    Gives its `own_size`, and that difference as `own_fidelity`, as `[seeds, instances]`. Nodes that
    lose their last edge go. Of more than 100 prefixes, 100 evenly spaced ones are tried.

    Args:
        sparsity: The least share of items that stays outside.
    """

    higher_is_better: ClassVar[bool] = True
    known_levels: ClassVar[tuple[str, ...]] = LEVELS

    sparsity: float = 0.7

    def __post_init__(self) -> None:
        require_number("sparsity", self.sparsity, 0, 1)

    def quantities(self) -> dict[str, Quantity]:
        return {"own_fidelity": Quantity(), "own_size": Quantity(format=".2f")}

    def _best(self, target: Target, result: Explanation) -> tuple[Tensor, Tensor]:
        most = sizes_at(result, self.sparsity)[0]
        steps = torch.arange(1, min(MAX_SIZES, max(1, int(most.max()))) + 1, device=most.device)
        sizes = (-(-steps[:, None] * most.clamp(min=MAX_SIZES) // MAX_SIZES)).minimum(most)
        classes = None if target.regression else result.classes
        only, without = (
            retained(target, result, sizes, keep, True, classes)[1] for keep in (torch.lt, torch.ge)
        )
        gain = (only - without).nan_to_num(-torch.inf, neginf=-torch.inf)
        best = (gain >= gain.amax(2, True) - _TIE).int().argmax(2, True)
        found = gain.gather(2, best)[..., 0]
        chosen = sizes.T[None].take_along_dim(best, 2)[..., 0] * found.isfinite()
        return chosen, found.masked_fill(chosen == 0, torch.nan)

    def chosen(self, target: Target, result: Explanation) -> Explanation:
        """The result with that prefix as its `subgraph`."""
        sizes = self._best(target, result)[0]
        return replace(result, raw=replace(result.raw, sizes=sizes, minimal=None))

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        sizes, gain = self._best(target, result)
        return {
            "own_fidelity": Values(gain, True),
            "own_size": Values(sizes.double().masked_fill(sizes == 0, torch.nan), False),
        }
