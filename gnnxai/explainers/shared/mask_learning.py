"""The objective that GNNExplainer and PGExplainer share (Equation 5)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.engine.call import MEANINGS
from gnnxai.core.explainer import Aligner, Explainer, Sparsity, tile
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import require, require_choice, require_count, require_number
from gnnxai.sparsity import Budget


@dataclass(frozen=True, kw_only=True)
class MaskLearner(Explainer):
    """
    Args:
        mask: "message" scales messages and keeps the normalisers, as PyG does. "weight"
            renormalises, so that 0 equals deletion. None is "message", except under a budget
            where all nodes have the same features: messages then carry nothing but degrees,
            which a message mask leaves as they are.
        loss: "ce" is cross-entropy with the explained class. "l1" is the L1 distance to the
            original log-probabilities.
        loss_weight: The factor of that loss.
        lr: None takes the method's own, which depends on the sparsity rule.
    """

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
        sparse = isinstance(self.sparsity, Sparsity)
        require(sparse, f"sparsity must be Penalty() or Budget(); got {self.sparsity!r}.")

    @property
    def budgeted(self) -> bool:
        return isinstance(self.sparsity, Budget)

    def check(self, target: Target, instances: Instances) -> None:
        target.require_masks(type(self).__name__, self.mask or "message")

    def meaning(self, target: Target, instances: Instances) -> str:
        if self.mask is None and self.budgeted and target.traits.weights_delete:
            return "weight" if instances.graph.store.featureless else "message"
        return self.mask or "message"

    def fit_aligner(self, target: Target, instances: Instances) -> Aligner | None:
        return None if self.align is None else self.align.fit(target, instances)


class Objective:
    """The loss of mask logits `[seeds, units]`, summed over seeds and instances."""

    def __init__(
        self, method: MaskLearner, target: Target, instances: Instances, classes: Tensor, seeds: int
    ) -> None:
        self.method, self.target = method, target
        self.instances, self.classes = instances.repeat(seeds), tile(classes, seeds)
        self.align = method.align and method.align.bind(target, self.instances, self.classes)
        self.meaning = method.meaning(target, instances)
        budget = method.sparsity
        self.removes = isinstance(budget, Budget) and budget.removal and not target.regression
        self.original = None
        if method.loss == "l1":
            self.original = self._compared(target.predict(self.instances.graph))

    def _compared(self, logits: Tensor) -> Tensor:
        return logits if self.target.regression else logits.log_softmax(1)

    def __call__(
        self, logits: Tensor, step: int, replaced: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        method, instances = self.method, self.instances
        mask, loss = method.sparsity.mask(logits.reshape(-1), instances, step)
        if self.removes and step % 2:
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
