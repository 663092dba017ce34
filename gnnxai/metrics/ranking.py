"""Rank statistics per instance, for all instances at once."""

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.ops import segments


def mid_ranks(scores: Tensor, owner: Tensor, count: int) -> Tensor:
    """Ascending ranks from 0 within each owner, with ties given their mean. `owner` is sorted."""
    ptr = segments.pointers(torch.bincount(owner, minlength=count))
    keys = torch.arange(len(owner), device=owner.device)
    # Breaking ties one way and then the other puts the mean in the middle of each tie.
    first, last = (segments.ranks(-scores, owner, ptr, order) for order in (keys, -keys))
    return (first + last).double() / 2


def rank_similarity(result: Explanation, other: Explanation) -> Tensor:
    """|Spearman's ρ| per seed and instance; NaN where either side's scores are all equal."""
    owner, count = result.instances.unit_owner, len(result)
    middle = (result.instances.unit_ptr.diff()[owner] - 1) / 2
    a, b = (mid_ranks(side.raw.units, owner, count) - middle for side in (result, other))
    ab, aa, bb = (segments.total(product, owner, count) for product in (a * b, a * a, b * b))
    return (ab / (aa * bb).sqrt()).abs()
