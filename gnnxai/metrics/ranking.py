"""How alike two results rank their edges."""

from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.fit import Seeds
from gnnxai.core.ops.segments import rank_correlation


def rank_similarity(result: Explanation, other: Explanation) -> Tensor:
    """|Spearman's ρ| per seed and instance; NaN where either side's scores are all equal."""
    owner = result.instances.unit_owner
    return rank_correlation(result.raw.units, other.raw.units, owner, len(result)).abs()


def seeds_beside(result: Explanation, same: bool) -> Seeds:
    """The seeds of a result to compare with: the same, or as many others."""
    return tuple(seed + (0 if same else max(result.seeds) + 1) for seed in result.seeds)
