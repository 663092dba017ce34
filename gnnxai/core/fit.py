"""What an explainer has learned, and for which model and classes."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import item_keys
from gnnxai.core.system.errors import listed

Seeds = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's `fit` gives the first four fields, and `stamped` adds the rest."""

    seeds: Seeds = ()  # those that it can explain with; empty if any will do
    weights: dict[str, Tensor] = field(default_factory=dict)
    meaning: str | None = None  # of the mask that it was trained with
    warnings: tuple[str, ...] = ()
    model: str | None = None  # the target's fingerprint
    predicted: bool = True  # whether each instance was fitted for its predicted class
    fixed: int | None = None  # the class, if all were fitted for the same
    pairs: Tensor | None = None  # if neither: [2, instances], their keys and classes

    def stamped(
        self, target: Target, instances: Instances, classes: Tensor, predicted: Tensor
    ) -> "Fit":
        if target.regression:
            return replace(self, model=target.fingerprint)
        own = torch.equal(classes, predicted)
        fixed = int(classes[0]) if (classes == classes[0]).all() else None
        pairs = None if own or fixed is not None else torch.stack([instances.keys, classes])
        return replace(self, model=target.fingerprint, predicted=own, fixed=fixed, pairs=pairs)

    def other_class(self, instances: Instances, classes: Tensor, predicted: Tensor) -> str | None:
        """What it was fitted for and is asked for, if those differ."""
        if classes.is_floating_point():
            return None
        if self.pairs is not None:
            keys, fitted = self.pairs.to(classes.device)
            same = torch.isin(item_keys(instances.keys, classes), item_keys(keys, fitted))
            rule, fits = "a list of classes", same | ~torch.isin(instances.keys, keys)
        else:
            rule = "the predicted classes" if self.fixed is None else f"class {self.fixed}"
            fits = (classes == predicted) & self.predicted
            fits |= classes == (-1 if self.fixed is None else self.fixed)
        if fits.all():
            return None
        wanted = classes[~fits][0]
        where = listed(instances.ids[~fits & (classes == wanted)].tolist())
        return f"was fitted for {rule}, and is asked for class {int(wanted)} of {where}"
