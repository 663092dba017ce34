"""Operations on a flat axis that is cut into consecutive segments, one per instance."""

import numpy as np
import torch
from torch import Tensor


def pointers(counts: Tensor) -> Tensor:
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)])


def owners(ptr: Tensor) -> Tensor:
    return torch.repeat_interleave(ptr.diff())


def spans(ptr: Tensor, index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Lay the chosen segments end to end: their positions, new owners and new pointers."""
    if ptr.is_cpu:  # NumPy repeats several times as fast
        starts, ends = ptr.numpy()[index.numpy()], ptr.numpy()[index.numpy() + 1]
        bounds = np.concatenate([[0], np.cumsum(ends - starts)])
        places = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], ends - starts)
        owned = np.repeat(np.arange(len(index)), ends - starts)
        return torch.from_numpy(places), torch.from_numpy(owned), torch.from_numpy(bounds)
    counts = ptr[index + 1] - ptr[index]
    new_ptr = pointers(counts)
    owner = torch.repeat_interleave(counts)
    shift = (ptr[index] - new_ptr[:-1]).index_select(0, owner)
    return torch.arange(len(owner), device=ptr.device) + shift, owner, new_ptr


def total(values: Tensor, owner: Tensor, count: int) -> Tensor:
    """Sum the last axis by owner."""
    return values.new_zeros(*values.shape[:-1], count).index_add(-1, owner, values)


def maximum(values: Tensor, owner: Tensor, count: int) -> Tensor:
    """The largest value of the last axis by owner; -inf where an owner has none."""
    empty = values.new_full((*values.shape[:-1], count), -torch.inf)
    return empty.scatter_reduce(-1, owner.expand_as(values), values, "amax")


def log_softmax(values: Tensor, owner: Tensor, count: int) -> Tensor:
    shifted = values - maximum(values.detach(), owner, count)[..., owner]
    return shifted - total(shifted.exp(), owner, count).clamp(min=1e-30).log()[..., owner]


def gram_norm(rows: Tensor, owner: Tensor, count: int) -> Tensor:
    """Per owner, ‖ZZᵀ‖² of its rows Z, computed as ‖ZᵀZ‖² so that no N×N matrix is made."""
    ptr = pointers(torch.bincount(owner, minlength=count))
    longest = int(ptr.diff().max())
    slot = torch.arange(len(owner), device=owner.device) - ptr[owner] + owner * longest
    padded = rows.new_zeros(count * longest, rows.size(1)).index_copy(0, slot, rows)
    padded = padded.view(count, longest, -1)
    return (padded.transpose(1, 2) @ padded).square().sum((1, 2))


def first_best(values: Tensor, owner: Tensor, count: int) -> Tensor:
    """The position of the first largest value of each owner that has a finite one."""
    best = ((values == maximum(values, owner, count)[owner]) & values.isfinite()).nonzero()[:, 0]
    return best[owner[best].diff(prepend=owner.new_full((min(1, len(best)),), -1)) > 0]


def ranks(scores: Tensor, owner: Tensor, ptr: Tensor, keys: Tensor) -> Tensor:
    """Each item's place in its segment, best first. Equal scores are ordered by `keys`."""
    order = keys.argsort(stable=True).expand_as(scores)
    order = order.gather(-1, scores.gather(-1, order).argsort(dim=-1, descending=True, stable=True))
    order = order.gather(-1, owner[order].argsort(dim=-1, stable=True))
    place = torch.arange(len(owner), device=owner.device) - ptr[owner]
    return torch.empty_like(order).scatter_(-1, order, place.expand_as(order))


def pack(costs: Tensor, limit: int) -> list[Tensor]:
    """Cut consecutive items into runs of about equal cost, each at most `limit` plus one item."""
    if not len(costs):
        return []
    start = costs.cumsum(0) - costs
    whole = int(costs.sum())
    size = max(1, -(-whole // max(1, -(-whole // limit))))
    lengths = torch.unique_consecutive(start // size, return_counts=True)[1]
    return list(torch.arange(len(costs), device=costs.device).split(lengths.tolist()))


def mid_ranks(scores: Tensor, owner: Tensor, count: int) -> Tensor:
    """Ascending ranks from 0 within each owner, with ties given their mean. `owner` is sorted."""
    ptr = pointers(torch.bincount(owner, minlength=count))
    keys = torch.arange(len(owner), device=owner.device)
    # Breaking ties one way and then the other puts the mean in the middle of each tie.
    first, last = (ranks(-scores, owner, ptr, order) for order in (keys, -keys))
    return (first + last).double() / 2


def rank_correlation(first: Tensor, second: Tensor, owner: Tensor, count: int) -> Tensor:
    """Spearman's ρ per owner; NaN where either side's values are all equal."""
    middle = (torch.bincount(owner, minlength=count)[owner] - 1) / 2
    a, b = (mid_ranks(side, owner, count) - middle for side in (first, second))
    ab, aa, bb = (total(product, owner, count) for product in (a * b, a * a, b * b))
    return ab / (aa * bb).sqrt()
