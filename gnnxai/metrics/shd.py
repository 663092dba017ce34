"""Consistency between seeds."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric, Values, undefined
from gnnxai.core.model.target import Target
from gnnxai.core.ops import segments
from gnnxai.core.system.errors import require_choice, require_count


def distances(first: Tensor, second: Tensor, owner: Tensor, count: int, top: int) -> Tensor:
    """`[instances, top]`: the symmetric difference of two rankings' top 1, 2, ... sets."""
    k = torch.arange(1, top + 1, device=owner.device)[:, None]
    return segments.total(((first < k) != (second < k)).float(), owner, count).T


def directed_ranks(result: Explanation) -> tuple[Tensor, Tensor]:
    """Ranks and owners of directed edges. The two directions of a unit come one after the other."""
    batch = result.instances
    owner = batch.graph.edge_owner[batch.candidates]
    ptr = segments.pointers(torch.bincount(owner, minlength=len(batch)))
    places = result.ranks[:, batch.unit[batch.candidates]]
    return segments.ranks(-places, owner, ptr, batch.candidates), owner


@dataclass(frozen=True, kw_only=True)
class Shd(Metric):
    """Structural Hamming distance of the top 1 to `top` edges, per pair of seeds.

    A tied pair of directions counts once, or twice with `directed`. One seed leaves it undefined.
    """

    higher_is_better: ClassVar[bool] = False

    top: int = 6
    directed: bool = False

    def __post_init__(self) -> None:
        require_count("metric.shd.top", self.top)
        require_choice("metric.shd.directed", self.directed, (True, False))

    def measure(
        self, target: Target, result: Explanation, truth: Tensor | None
    ) -> dict[str, Values]:
        by_unit = result.ranks, result.instances.unit_owner
        ranks, owner = directed_ranks(result) if self.directed else by_unit
        pairs = [distances(*pair, owner, len(result), self.top) for pair in combinations(ranks, 2)]
        values = torch.stack(pairs) if pairs else undefined(result, 1, len(result), self.top)
        return {"shd": Values(values, False, range(1, self.top + 1))}
