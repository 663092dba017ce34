"""The settings that GNNExplainer and PGExplainer share."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Aligner, Explainer
from gnnxai.core.fit import Fit
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require, require_choice, require_count, require_number
from gnnxai.sparsity import Budget, Sparsity
from gnnxai.sparsity.base import Adapted


@dataclass(frozen=True, kw_only=True)
class MaskLearner(Explainer):
    """What GNNExplainer and PGExplainer share. Each documents these settings."""

    learns_mask: ClassVar[bool] = True
    uses_masks: ClassVar[bool] = True

    epochs: int = 100
    lr: float | None = None
    weight_decay: float = 5e-4
    mask: str | None = None
    loss: str = "ce"
    loss_weight: float = 1.0
    align: Aligner | None = None
    sparsity: Sparsity = field(default_factory=Budget)

    def __post_init__(self) -> None:
        require_count("epochs", self.epochs)
        for name in ("weight_decay", "loss_weight", *(["lr"] if self.lr is not None else [])):
            require_number(name, getattr(self, name))
        require_choice("mask", self.mask, (*MEANINGS, None))
        require_choice("loss", self.loss, ("ce", "l1", "l1+ce"))
        aligns = self.align is None or isinstance(self.align, Aligner)
        require(aligns, f"align must be None, Embedding() or Anchor(); got {self.align!r}.")
        sparse = all(callable(getattr(self.sparsity, name, None)) for name in ("mask", "scores"))
        require(sparse, f"sparsity must be Penalty() or Budget(); got {self.sparsity!r}.")

    @property
    def rule(self) -> Sparsity:
        return self.sparsity if isinstance(self.sparsity, Sparsity) else Adapted(self.sparsity)

    def check(self, target: Target, instances: Instances) -> None:
        target.require_masks(type(self).__name__, self.mask or "message")

    def meaning(self, target: Target, featureless: bool) -> str:
        return self.mask or (
            self.rule.meaning(featureless) if target.traits.weights_delete else "message"
        )

    def aligned(self, target: Target, instances: Instances) -> Self:
        """A copy whose aligner is fitted, and whose record has the aligner's warnings."""
        align = None if self.align is None else self.align.fit(target, instances)
        return replace(self, align=align, fit_record=Fit(warnings=getattr(align, "warnings", ())))
