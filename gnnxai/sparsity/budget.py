"""A mask that must spend a set share of each instance's edges, so that it cannot collapse."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.compiling import jit
from gnnxai.core.ops.segments import total
from gnnxai.core.system.errors import require, require_choice, require_number
from gnnxai.sparsity.base import Sparsity

_GOLDEN = (math.sqrt(5) - 1) / 2


@jit
def _spend(mask: np.ndarray, logits: np.ndarray, ptr: np.ndarray, share: float) -> None:
    """Per instance, sigmoid(z − τ) with the τ that makes its mean `share`.

    Newton's method on the log-odds of the mean, kept inside a bracket that it halves otherwise.
    """
    odds = math.log(share / (1 - share))
    for i in range(len(ptr) - 1):
        z, w = logits[ptr[i] : ptr[i + 1]], mask[ptr[i] : ptr[i + 1]]
        if not len(z):
            continue
        centre = z.mean()
        powers = np.exp(np.minimum(np.maximum(centre - z.astype(np.float64), -300), 300))
        low, high, shift = z.min() - centre - odds, z.max() - centre - odds, -odds
        for _ in range(100):
            factor, spent, slope = math.exp(min(max(shift, -300), 300)), 0.0, 0.0
            for k in range(len(z)):
                value = 1 / (1 + powers[k] * factor)
                w[k] = value
                spent += value
                slope += value * (1 - value)
            mean = min(max(spent / len(z), 1e-12), 1 - 1e-12)
            error = math.log(mean / (1 - mean)) - odds
            if abs(error) < 1e-6:
                break
            low, high = (shift, high) if error > 0 else (low, shift)
            shift += error * len(z) * mean * (1 - mean) / max(slope, 1e-30)
            if not low < shift < high:
                shift = (low + high) / 2


class _Spend(Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, instances: Instances, share: float) -> Any:
        values = logits.detach().contiguous().cpu().numpy()
        spent = np.empty_like(values)
        _spend(spent, values, instances.unit_ptr.cpu().numpy(), share)
        mask = torch.from_numpy(spent).to(logits.device)
        ctx.instances = instances
        ctx.save_for_backward(mask)
        return mask

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        """τ moves by the mean of the logits' moves, weighted by w(1 − w)."""
        (mask,) = ctx.saved_tensors
        owner, count = ctx.instances.unit_owner, len(ctx.instances)
        slope = mask * (1 - mask)
        mean = total(slope * grad, owner, count) / total(slope, owner, count).clamp(min=1e-30)
        return slope * (grad - mean.index_select(0, owner)), None, None


@dataclass(frozen=True, kw_only=True)
class Budget(Sparsity):
    """The mask spends a share of the edges that changes every step, so one ranking must suit all.

    Args:
        low: The smallest share.
        high: The largest share.
        removal: Whether every other step takes the mask's edges away and asks for the class to go.
    """

    starts_level: ClassVar[bool] = True  # so that no seed begins with a wrong ranking
    rate: ClassVar[float] = 0.05

    low: float = 0.05
    high: float = 0.7
    removal: bool = True

    def __post_init__(self) -> None:
        require_number("sparsity.low", self.low, 0.001, 0.999)
        require_number("sparsity.high", self.high, 0.001, 0.999)
        require_choice("sparsity.removal", self.removal, (True, False))
        require(self.low <= self.high, "sparsity.low must not exceed sparsity.high.")

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        share = self.low + (self.high - self.low) * ((0.5 + step * _GOLDEN) % 1)
        return _Spend.apply(logits, instances, share), logits.new_zeros(())

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        return _Spend.apply(logits.double(), instances, (self.low + self.high) / 2)

    def removes(self, step: int) -> bool:
        return self.removal and step % 2 == 1

    def meaning(self, featureless: bool) -> str:
        """Equal features leave only degrees to read, which a message mask does not change."""
        return "weight" if featureless else "message"

    def temperatures(self, meaning: str) -> tuple[float, float]:
        """A weight is deletion only near 0 and 1, so its samples are sharper."""
        return (1.0, 0.4) if meaning == "weight" else super().temperatures(meaning)
