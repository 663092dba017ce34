"""What the methods share that try many subsets of an instance, in step with other instances."""

from collections.abc import Callable

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.items import Items
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import pack
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError, listed
from gnnxai.core.system.parallel import parallel_map

_CHUNKS = 16  # to one that fills the memory bound, so that cores get even shares


def by_size(
    function: Callable[[Instances, Tensor], Scores],
    instances: Instances,
    classes: Tensor,
    sizes: Tensor,
) -> Scores:
    """As `in_chunks`, with chunks of like sizes, since the largest sets everyone's steps."""
    bracket = torch.where(sizes < 16, sizes, (sizes.clamp(min=1).log2() * 4).long())
    limit, chunks = chunk_limit(instances.device) // _CHUNKS, []
    for each in bracket.unique().flip(0):
        index = (bracket == each).nonzero()[:, 0]
        chunks += [index[run] for run in pack(instances.costs[index], limit)]

    def run(index: Tensor) -> Scores:
        return function(instances.select(index), classes[index])

    order, found = torch.cat(chunks), parallel_map(run, chunks, instances.device, "Explaining")
    return Scores.join(found).select(instances.select(order), order.argsort())


def places(items: Items) -> Tensor:
    """Each item's number within its instance."""
    return torch.arange(items.num_units, device=items.device) - items.unit_ptr[items.unit_owner]


def over_runs(read: Callable[[Tensor, Tensor], Tensor], logits: Tensor, classes: Tensor) -> Tensor:
    """One of a target's readings of `[runs, instances, classes]`."""
    wanted = classes.expand(len(logits), *classes.shape).flatten(0, 1)
    return read(logits.flatten(0, 1), wanted).view(logits.shape[:2])


def worth(target: Target, logits: Tensor, classes: Tensor) -> Tensor:
    """`[runs, instances]`: p(class), or a regression's summed values."""
    return logits.sum(2) if target.regression else over_runs(target.support, logits, classes).exp()


def require_defined(target: Target, logits: Tensor, instances: Instances) -> Tensor:
    if (bad := ~target.defined(logits).all(0)).any():
        raise UnsupportedError(
            f"The model's output is NaN or infinite for a subgraph of "
            f"{listed(instances.ids[bad].tolist())}, so its parts have no value. "
            "CausalScreening takes such subgraphs last, and would work."
        )
    return logits


def require_at_most(instances: Instances, sizes: Tensor, what: str, most: int, then: str) -> None:
    """Refuse the largest instance if it is past the limit. `then` names that, and what to do."""
    if sizes[worst := int(sizes.argmax())] > most:
        raise UnsupportedError(
            f"Instance {int(instances.ids[worst])} has {int(sizes[worst]):,} {what}, above {then}"
        )
