"""torch's fused Adam without the `Optimizer` class, whose hooks cost as much as a small step."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Adam:
    def __init__(self, weights: Sequence[Tensor], lr: float, weight_decay: float) -> None:
        self.weights, self.lr, self.weight_decay = list(weights), lr, weight_decay
        self.moments = [[torch.zeros_like(weight) for weight in weights] for _ in range(2)]
        self.steps = [weight.new_zeros((), dtype=torch.float32) for weight in weights]

    @torch.no_grad()
    def step(self) -> None:
        """Move the weights that have a gradient, and clear the gradients."""
        moved = [i for i, weight in enumerate(self.weights) if weight.grad is not None]
        if not moved:
            return
        weights, first, second, steps = (
            [group[i] for i in moved] for group in (self.weights, *self.moments, self.steps)
        )
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        torch._foreach_add_(steps, 1)
        torch._fused_adam_(
            *(weights, gradients, first, second, [], steps),
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=float(self.lr),
            weight_decay=float(self.weight_decay),
            eps=1e-8,
            maximize=False,
        )
        for weight in weights:
            weight.grad = None
