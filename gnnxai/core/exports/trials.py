"""What the model predicts for instances, whole and with some of their items deleted."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances, chunk_limit
from gnnxai.core.graphs.items import items_of
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import pack
from gnnxai.core.system.parallel import parallel_map

if TYPE_CHECKING:
    from gnnxai.core.explanation import Explanation


def readings(target: Target, logits: Tensor) -> np.ndarray:
    """`[rows, classes]` probabilities, or a regression's values as `[rows, 1]`, summed."""
    found = logits.sum(1, keepdim=True) if target.regression else logits.double().softmax(1)
    return found.double().cpu().numpy()


@torch.no_grad()
def without(
    target: Target,
    instances: Instances,
    level: str,
    owners: np.ndarray,
    trial: np.ndarray,
    item: np.ndarray,
) -> np.ndarray:
    """The `readings` of trials: each is an instance of `owners`, less some of its items.

    `trial`, in rising order, and `item`, counted within the instance, say what each one loses.
    Deleted nodes leave the graph where the model allows it.
    """
    device, drops = instances.device, target.drops(level == "nodes")
    chosen = torch.as_tensor(owners, device=device)

    def run(index: Tensor) -> Tensor:
        items, first = items_of(instances.select(chosen[index]), level), int(index[0])
        span = slice(*np.searchsorted(trial, [first, first + len(index)]))
        own, place = (torch.as_tensor(each[span], device=device) for each in (trial, item))
        kept = torch.ones(items.num_units, dtype=torch.bool, device=device)
        kept[items.unit_ptr[own - first] + place] = False
        return target.predict(items.keeping(kept, drops))

    with target.computing():
        chunks = pack(instances.costs[chosen], chunk_limit(device) // 2)
        return readings(target, torch.cat(parallel_map(run, chunks, device, "Deleting")))


class Predicted(NamedTuple):
    """Per instance. Without the model, a result knows only what was explained."""

    logits: Tensor | None
    readings: np.ndarray | None
    explained: np.ndarray  # the column of `readings` that the scores are about
    answer: np.ndarray  # the predicted class or value; NaN if it is not known
    label: np.ndarray  # NaN for none
    regression: bool

    @staticmethod
    @torch.no_grad()
    def of(result: "Explanation") -> "Predicted":
        target, given = result.context.target, result.context.labels
        label = np.array([given.get(i, np.nan) for i in result.instances.ids.tolist()], float)
        regression, wanted = result.classes.is_floating_point(), result.classes.cpu().numpy()
        explained = np.zeros(len(label), int) if regression else wanted
        if target is None:
            return Predicted(None, None, explained, label * np.nan, label, regression)
        with target.computing():
            logits = target.outputs(result.instances)
        found = readings(target, logits)
        known = label[~np.isnan(label)]
        if logits.size(1) > 1 if regression else not np.isin(known, range(logits.size(1))).all():
            label = label * np.nan  # they are not this output's labels
        answer = found[:, 0] if regression else found.argmax(1).astype(float)
        return Predicted(logits, found, explained, answer, label, regression)
