"""How much of a prediction survives when edges or nodes are deleted, or features are zero."""

from collections.abc import Callable

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import UnsupportedError
from gnnxai.core.system.parallel import parallel_map

SHARES = [tenth / 10 for tenth in range(1, 11)]


def shares_of(result: Explanation) -> Tensor:
    """`[10, instances]`: how many units each of `SHARES` is, rounded up."""
    tenths = torch.arange(1, 11, device=result.instances.device)[:, None]
    return (tenths * result.items.unit_ptr.diff() + 9) // 10


def sizes_at(result: Explanation, sparsity: float | None) -> Tensor:
    """`[1 or seeds, instances]`: all but that share of the units, rounded up; or the own sizes."""
    if sparsity is not None:
        return (result.items.unit_ptr.diff().double() * (1 - sparsity) - 1e-9).ceil().long()[None]
    if result.sizes is None:
        raise UnsupportedError(
            f"{result.method} chose no size. Give a sparsity, or use gnnxai.choose_size first."
        )
    return result.sizes


def retained(
    target: Target,
    result: Explanation,
    sizes: Tensor,
    keep: Callable[[Tensor, Tensor], Tensor],
    drop_isolated: bool,
    classes: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Whether the predicted class stays, and its probability, as `[seeds, instances, points]`.

    `sizes` is `[points, instances]`, or that for each seed, and `keep(ranks, size)` marks the units
    that stay. A regression has no class: both are then minus the absolute change of its output.
    Both are NaN where the output is not finite, so that it counts neither as kept nor as changed.
    `classes` take the place of the predicted ones.
    """
    target.require_deletion("This metric", result.level, drop_isolated)
    drop_isolated = target.drops(drop_isolated)
    instances, points = result.instances, sizes.size(-2)
    sizes = sizes.expand(len(result.seeds), -1, -1)
    same = bool((result.ranks == result.ranks[0]).all() and (sizes == sizes[0]).all())
    ranks = result.ranks[:1] if same else result.ranks

    def run(index: Tensor) -> Tensor:
        part = instances.select(index)
        original = target.decide(target.predict(part.graph)) if classes is None else classes[index]
        # A large graph's points go one at a time; small graphs' points share a pass.
        together = points if len(index) > 1 else 1
        items, copies = (items_of(each, result.level) for each in (part, part.repeat(together)))
        values = []
        for row, own in zip(ranks[:, result.items.units_of(index)], sizes, strict=False):
            masks = keep(row, own[:, index][:, items.unit_owner])
            masks = masks.reshape(points // together, copies.num_units)
            logits = torch.cat([target.predict(copies.keeping(m, drop_isolated)) for m in masks])
            logits = logits.unflatten(0, (points, -1))
            if target.regression:
                found = -(logits - original).abs().mean(2).expand(2, -1, -1)
            else:
                probability = logits.softmax(2).gather(2, original.expand(points, -1)[..., None])
                found = torch.stack([logits.argmax(2) == original, probability[..., 0]])
            values.append(found.masked_fill(~target.defined(logits), torch.nan))
        return torch.stack(values, dim=1).transpose(2, 3)

    parts = parallel_map(run, instances.chunks(max(1, points // 3)), instances.device, "Deleting")
    stays, probability = torch.cat(parts, dim=2).expand(-1, len(result.seeds), -1, -1)
    return stays, probability
