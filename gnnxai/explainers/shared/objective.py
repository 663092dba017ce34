"""The objective that GNNExplainer and PGExplainer share (Equation 5)."""

from collections.abc import Mapping
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from gnnxai.core.explainer import Aligner, tile
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.items import NodeItems, items_of
from gnnxai.core.model.target import Output, Target
from gnnxai.core.ops.segments import total
from gnnxai.explainers.shared.descent import Descent
from gnnxai.explainers.shared.mask_learning import MaskLearner


def takes_runs(align: Aligner) -> bool:
    """Whether an aligner is built in, and so compares several runs with one original."""
    return type(align).__module__.startswith("gnnxai.align.")


class Objective:
    """The loss of mask logits `[runs, units]`, summed over runs and instances.

    With `replaces`, the caller also varies attributes.
    """

    def __init__(
        self,
        method: MaskLearner,
        target: Target,
        instances: Instances,
        classes: Tensor,
        runs: int,
        meaning: str,
        replaces: bool = False,
    ) -> None:
        self.method, self.target, self.rule = method, target, method.rule
        self.instances, self.classes = instances.repeat(runs), tile(classes, runs)
        self.align, wants = None, "logits"
        if method.align and takes_runs(method.align):
            self.align = method.align.bind(target, instances, classes)
            wants = cast(Any, method.align).scope
        elif method.align:
            self.align, wants = method.align.bind(target, self.instances, self.classes), "nodes"
        # What the mask is over. The sparsity rules read no more of it than of instances' units.
        self.items: Any = items_of(self.instances, method.scored_level)
        if isinstance(self.items, NodeItems):
            self.bound, replaces = target.bind(self.instances.graph, wants=wants), True
        else:
            self.bound = target.bind(instances.graph, meaning, wants, instances.unit)
        self.heard = torch.zeros(runs, self.items.num_units // runs, device=instances.device)
        self.original = None
        if "l1" in method.loss:
            self.original = tile(self._compared(target.predict(instances.graph)), runs)
        self.descent, fused = None, self.bound.fused
        plain = method.align is None and method.loss == "ce" and not replaces
        if plain and fused is not None and Descent.serves(fused, target.output, self.rule):
            self.descent = Descent(fused, instances, classes, self.rule, method.loss_weight, runs)
            target.backends.add("fused")

    def unreached(self) -> Tensor:
        """`[runs, instances]`: whether the model's gradient stayed below what Adam follows."""
        if self.descent is not None:
            return torch.from_numpy(self.descent.heard) < 1e-18
        summed = total(self.heard.flatten(), self.items.unit_owner, len(self.items))
        return summed.view(len(self.heard), -1) < 1e-18

    def gradient(self, logits: Tensor, step: int) -> Tensor:
        if self.descent is not None:
            return self.descent.gradient(logits, step)
        logits = logits.detach().requires_grad_()
        return torch.autograd.grad(self(logits, step), logits)[0]

    def _hear(self, gradient: Tensor) -> None:
        self.heard.addcmul_(gradient, gradient)

    def _output(self, mask: Tensor, replaced: Mapping[str, Tensor] | None = None) -> Output:
        if isinstance(self.items, NodeItems):
            return self.bound(replaced={"x": self.items.masked(mask.flatten())})
        return self.bound(mask, replaced)

    def _compared(self, logits: Tensor) -> Tensor:
        return logits if self.target.regression else logits.log_softmax(1)

    def __call__(
        self, logits: Tensor, step: int, replaced: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        method = self.method
        mask, loss = self.rule.mask(logits.reshape(-1), self.items, step)
        mask = mask.view_as(self.heard)  # its gradient is the model's without the penalty's
        mask.register_hook(self._hear)
        if self.rule.removes(step) and not self.target.regression:
            rest = self._output(1 - mask)
            error = F.softplus(self.target.log_odds(rest.logits, self.classes))  # −log(1 − p)
            return method.loss_weight * error.sum()
        output = self._output(mask, replaced)
        errors = []
        if self.original is not None:
            errors.append((self._compared(output.logits) - self.original).abs().sum())
        if "ce" in method.loss and self.target.regression:
            errors.append(-self.target.support(output.logits, self.classes).sum())
        elif "ce" in method.loss:
            errors.append(F.cross_entropy(output.logits, self.classes, reduction="sum"))
        error = sum(errors[1:], errors[0])
        loss = torch.add(loss, error, alpha=method.loss_weight)
        return loss + self.align(output) if self.align else loss
