"""A mask that must spend a set share of each instance's edges, so that it cannot collapse."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.compiling import Array, bare, part
from gnnxai.core.ops.segments import maximum, total
from gnnxai.core.system.errors import require, require_choice, require_number
from gnnxai.sparsity.base import Sparsity

_GOLDEN = (math.sqrt(5) - 1) / 2
_DEVICE_STEPS = 10


@part
def spend(mask: Array, logits: Array, powers: Array, share: float) -> None:
    """sigmoid(z − τ) with the τ that makes its mean `share`. `powers` is room for doubles.

    Newton's method on the log-odds of the mean, kept inside a bracket that it halves otherwise.
    """
    odds, size = math.log(share / (1 - share)), len(logits)
    centre, low, high = 0.0, np.inf, -np.inf
    for k in range(size):
        centre, low, high = centre + logits[k] / size, min(low, logits[k]), max(high, logits[k])
    for k in range(size):
        powers[k] = math.exp(min(max(centre - logits[k], -300.0), 300.0))
    low, high, shift = low - centre - odds, high - centre - odds, -odds
    for _ in range(100):
        factor, spent, slope = math.exp(min(max(shift, -300.0), 300.0)), 0.0, 0.0
        for k in range(size):
            value = 1 / (1 + powers[k] * factor)
            mask[k] = value
            spent += value
            slope += value * (1 - value)
        mean = min(max(spent / size, 1e-12), 1 - 1e-12)
        error = math.log(mean / (1 - mean)) - odds
        if abs(error) < 1e-6:
            break
        low, high = (shift, high) if error > 0 else (low, shift)
        shift += error * size * mean * (1 - mean) / max(slope, 1e-30)
        if not low < shift < high:
            shift = (low + high) / 2


@bare
def _spend_each(mask: Array, logits: Array, powers: Array, ptr: Array, share: float) -> None:
    for i in range(len(ptr) - 1):
        if ptr[i] < ptr[i + 1]:
            spend(mask[ptr[i] : ptr[i + 1]], logits[ptr[i] : ptr[i + 1]], powers, share)


def _on_host(logits: Tensor, instances: Instances, share: float) -> Tensor:
    values = logits.detach().contiguous().cpu().numpy()
    spent = np.empty_like(values)
    _spend_each(spent, values, np.empty(len(values)), instances.unit_ptr.cpu().numpy(), share)
    return torch.from_numpy(spent).to(logits.device)


def _on_device(logits: Tensor, instances: Instances, share: float) -> Tensor:
    """The same for all instances at once, in a fixed number of steps, so the host never waits."""
    owner, count, odds = instances.unit_owner, len(instances), math.log(share / (1 - share))
    sizes = instances.unit_ptr.diff().clamp(min=1)
    low, high = -maximum(-logits, owner, count) - odds, maximum(logits, owner, count) - odds
    shift = total(logits, owner, count) / sizes - odds
    for _ in range(_DEVICE_STEPS):
        mask = (logits - shift.index_select(0, owner)).sigmoid()
        mean, slope = total(torch.stack([mask, mask * (1 - mask)]), owner, count) / sizes
        error = mean.logit(1e-7) - odds
        low, high = torch.where(error > 0, shift, low), torch.where(error > 0, high, shift)
        moved = shift + error * mean * (1 - mean) / slope
        shift = torch.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
    return (logits - shift.index_select(0, owner)).sigmoid()


class _Spend(Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, instances: Instances, share: float) -> Any:
        mask = (_on_host if logits.device.type == "cpu" else _on_device)(logits, instances, share)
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
    reads_distance: ClassVar[bool] = True

    low: float = 0.05
    high: float = 0.7
    removal: bool = True

    def __post_init__(self) -> None:
        require_number("sparsity.low", self.low, 0.001, 0.999)
        require_number("sparsity.high", self.high, 0.001, 0.999)
        require_choice("sparsity.removal", self.removal, (True, False))
        require(self.low <= self.high, "sparsity.low must not exceed sparsity.high.")

    def share(self, step: Any) -> Any:
        """What a step spends; or an array of steps."""
        return self.low + (self.high - self.low) * ((0.5 + step * _GOLDEN) % 1)

    def mask(self, logits: Tensor, instances: Instances, step: int) -> tuple[Tensor, Tensor]:
        return _Spend.apply(logits, instances, self.share(step)), logits.new_zeros(())

    def scores(self, logits: Tensor, instances: Instances) -> Tensor:
        return _on_host(logits.double(), instances, (self.low + self.high) / 2)

    def removes(self, step: int) -> bool:
        return self.removal and step % 2 == 1

    def meaning(self, featureless: bool) -> str:
        """Equal features leave only degrees to read, which a message mask does not change."""
        return "weight" if featureless else "message"

    def temperatures(self, meaning: str) -> tuple[float, float]:
        """Sharp samples of weights fix a ranking before it is learned, so they are softer."""
        return (20.0, 10.0) if meaning == "weight" else super().temperatures(meaning)

    def peers(self, meaning: str) -> int:
        """Where only structure counts, a few nodes of one role do not show what a class needs."""
        return 256 if meaning == "weight" else 0
