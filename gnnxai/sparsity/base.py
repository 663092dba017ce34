"""The contract of sparsity rules."""

from typing import Any, ClassVar

from torch import Tensor

from gnnxai.core.graphs.instances import Instances


class Sparsity:
    """What keeps a mask from being all ones, and the choices of training that go with it.

    A subclass defines `mask` and `scores`. The other defaults are the papers'.

    Attributes:
        starts_level: Whether every edge starts with the same logit, in place of noise.
        rate: Adam's default rate for free logits, as GNNExplainer has.
        reads_distance: Whether PGExplainer by default also reads how far a node is from the centre.
    """

    starts_level: ClassVar[bool] = False
    rate: ClassVar[float] = 0.01
    reads_distance: ClassVar[bool] = False

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        """From `[units]` logits, mask values in that shape and a loss summed over the instances."""
        raise NotImplementedError(f"{type(self).__name__} must define mask().")

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        """From `[units]` logits, final scores in [0, 1] in the same order."""
        raise NotImplementedError(f"{type(self).__name__} must define scores().")

    def removes(self, step: int) -> bool:
        """Whether this step takes the mask's edges away, and asks for the class to go."""
        return False

    def meaning(self, featureless: bool) -> str:
        """The mask's default meaning, given whether all nodes have the same features."""
        return "message"

    def temperatures(self, meaning: str) -> tuple[float, float]:
        """The default for relaxed samples of the mask, in the first and the last epoch."""
        return 5.0, 2.0

    def peers(self, meaning: str) -> int:
        """On how many other nodes PGExplainer also fits by default."""
        return 0


class Adapted(Sparsity):
    """The defaults around any object that has `mask` and `scores`."""

    def __init__(self, rule: Any) -> None:
        vars(self).update(mask=rule.mask, scores=rule.scores)
