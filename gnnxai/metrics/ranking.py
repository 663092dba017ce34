"""How alike two results rank their items."""

from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.fit import Seeds
from gnnxai.core.ops.segments import rank_correlation


def rank_similarity(result: Explanation, other: Explanation) -> Tensor:
    """|Spearman's ρ| per seed and instance; NaN where either side's scores are all equal."""
    first, second = (each.raw.ranked(result.items) for each in (result, other))
    return rank_correlation(first, second, result.items.unit_owner, len(result)).abs()


def seeds_beside(result: Explanation, same: bool) -> Seeds:
    """The seeds of a result to compare with: the same, or as many others."""
    return tuple(seed + (0 if same else max(result.seeds) + 1) for seed in result.seeds)
