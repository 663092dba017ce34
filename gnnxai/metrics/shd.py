"""Consistency between seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import LEVELS
from gnnxai.core.metric import Metric, Quantity, Values, undefined
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.system.errors import require_choice, require_count


def distances(first: Tensor, second: Tensor, owner: Tensor, count: int, top: int) -> Tensor:
    """`[instances, top]`: the symmetric difference of two rankings' top 1, 2, ... sets."""
    k = torch.arange(1, top + 1, device=owner.device)[:, None]
    return segments.total(((first < k) != (second < k)).float(), owner, count).T


def directed_ranks(result: Explanation) -> tuple[Tensor, Tensor]:
    """Ranks and owners of directed edges. The two directions of a unit come one after the other."""
    owner, unit = result.columns()
    if result.level != "edges":
        return result.ranks, owner
    ptr = segments.pointers(torch.bincount(owner, minlength=len(result)))
    return segments.ranks(-result.ranks[:, unit], owner, ptr, result.instances.candidates), owner


@dataclass(frozen=True, kw_only=True)
class Shd(Metric):
    """Structural Hamming distance between the top edges of two seeds.

    Gives `shd` as `[pairs of seeds, instances, top]`. One seed leaves it undefined.

    Args:
        top: The curve runs from 1 to so many edges.
        directed: Whether a tied pair of directions counts twice.
    """

    higher_is_better: ClassVar[bool] = False
    known_levels: ClassVar[tuple[str, ...]] = LEVELS

    top: int = 6
    directed: bool = False

    def __post_init__(self) -> None:
        require_count("metric.shd.top", self.top)
        require_choice("metric.shd.directed", self.directed, (True, False))

    def quantities(self) -> dict[str, Quantity]:
        return {
            "shd": Quantity(x=range(1, self.top + 1), last_point=True, between_seeds=True),
            "shd_across_targets": Quantity(between_seeds=True, across_targets=True),
        }

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        by_unit = result.ranks, result.items.unit_owner
        ranks, owner = directed_ranks(result) if self.directed else by_unit
        pairs = [distances(*pair, owner, len(result), self.top) for pair in combinations(ranks, 2)]
        values = torch.stack(pairs) if pairs else undefined(result, 1, len(result), self.top)
        return {"shd": Values(values, False, range(1, self.top + 1))}

    def across_targets(self, results: Sequence[Explanation], at: int | None) -> list[Tensor]:
        """Between each seed on one target and the next seed on the next, over directed edges."""
        ranked, top, found = [directed_ranks(result) for result in results], at or self.top, []
        for (first, owner), (second, _) in zip(ranked, [*ranked[1:], ranked[0]], strict=True):
            pairs = zip(first, second.roll(1, 0), strict=True)
            each = [distances(a, b, owner, len(results[0]), top)[:, -1].mean() for a, b in pairs]
            found.append(torch.stack(each))
        return found
