"""When two runs of a model count as the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from gnnxai.core.system.devices import deterministic

# What a model raises on input that it cannot take.
FAILURES = (RuntimeError, LookupError, ValueError, TypeError, AttributeError, AssertionError)
ROUNDING = 1e-5
UNCHANGED = 1e-6  # for asking whether anything moved, which no device may make laxer
_floor: ContextVar[float] = ContextVar("tolerance", default=0)


def _rounding(model: nn.Module, device: torch.device) -> float:
    """A device's sums differ with the shape of a batch, and TF32 keeps only ten bits."""
    fine = torch.full((64, 64), 1 + 2**-12, dtype=torch.float32, device=device)
    products = [fine @ fine]
    if any(isinstance(module, nn.modules.conv._ConvNd) for module in model.modules()):
        products.append(F.conv2d(fine[..., None, None].repeat(1, 1, 8, 8), fine[..., None, None]))
    return 5e-3 if any(bool((product == 64).any()) for product in products) else 1e-4


@contextmanager
def computing(model: nn.Module, device: torch.device) -> Iterator[None]:
    """Deterministic kernels, and tolerances that suit the device and its precision."""
    token = _floor.set(0 if device.type == "cpu" else _rounding(model, device))
    try:
        with deterministic(device):
            yield
    finally:
        _floor.reset(token)


def agree(first: Tensor, second: Tensor, tolerance: float = ROUNDING) -> Tensor:
    """Per row, whether they are equal up to float rounding, which grows with the row's size."""
    tolerance = max(
        tolerance, _floor.get() * (tolerance > UNCHANGED), 4 * torch.finfo(second.dtype).eps
    )
    scale = second.nan_to_num(0, 0, 0).abs().amax(-1, keepdim=True).clamp(min=1)
    return ((first == second) | ((first - second).abs() <= tolerance * scale)).all(-1)


def close(first: Tensor, second: Tensor, tolerance: float = ROUNDING) -> bool:
    """Equal up to float rounding, which grows with the largest output."""
    if first.shape != second.shape or not second.numel():
        return first.shape == second.shape
    return bool(agree(first.flatten(), second.flatten(), tolerance))
