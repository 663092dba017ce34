"""The objective that GNNExplainer and PGExplainer share (Equation 5)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Aligner, Explainer, tile
from gnnxai.core.fit import Fit
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.ops.segments import total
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
        require_choice("loss", self.loss, ("ce", "l1"))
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


class Objective:
    """The loss of mask logits `[seeds, units]`, summed over seeds and instances."""

    def __init__(
        self,
        method: MaskLearner,
        target: Target,
        instances: Instances,
        classes: Tensor,
        seeds: int,
        meaning: str,
    ) -> None:
        self.method, self.target = method, target
        self.instances, self.classes = instances.repeat(seeds), tile(classes, seeds)
        self.align = method.align and method.align.bind(target, self.instances, self.classes)
        self.meaning, self.rule = meaning, method.rule
        self.heard = torch.zeros(self.instances.num_units, device=instances.device)
        self.original = None
        if method.loss == "l1":
            self.original = self._compared(target.predict(self.instances.graph))

    def unreached(self) -> Tensor:
        """Per copy of an instance, whether the model's gradient stayed below what Adam follows."""
        return total(self.heard, self.instances.unit_owner, len(self.instances)) < 1e-18

    def _hear(self, gradient: Tensor) -> None:
        self.heard.addcmul_(gradient, gradient)

    def _compared(self, logits: Tensor) -> Tensor:
        return logits if self.target.regression else logits.log_softmax(1)

    def __call__(
        self, logits: Tensor, step: int, replaced: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        method, instances = self.method, self.instances
        mask, loss = self.rule.mask(logits.reshape(-1), instances, step)
        mask = mask.view(-1)  # a view, whose gradient is the model's without the penalty's
        mask.register_hook(self._hear)
        if self.rule.removes(step) and not self.target.regression:
            rest = self.target.run(instances.graph, instances.to_edges(1 - mask), self.meaning)
            error = F.softplus(self.target.log_odds(rest.logits, self.classes))  # −log(1 − p)
            return method.loss_weight * error.sum()
        output = self.target.run(instances.graph, instances.to_edges(mask), self.meaning, replaced)
        if self.original is None:
            error = -self.target.support(output.logits, self.classes).sum()
        else:
            error = (self._compared(output.logits) - self.original).abs().sum()
        loss = torch.add(loss, error, alpha=method.loss_weight)
        return loss + self.align(output) if self.align else loss
