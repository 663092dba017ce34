"""When two runs of a model count as the same."""

import torch
from torch import Tensor

# What a model raises on input that it cannot take.
FAILURES = (RuntimeError, LookupError, ValueError, TypeError, AttributeError, AssertionError)


def agree(first: Tensor, second: Tensor, tolerance: float = 1e-5) -> Tensor:
    """Per row, whether they are equal up to float rounding, which grows with the row's size."""
    tolerance = max(tolerance, 4 * torch.finfo(second.dtype).eps)
    scale = second.nan_to_num(0, 0, 0).abs().amax(-1, keepdim=True).clamp(min=1)
    return ((first == second) | ((first - second).abs() <= tolerance * scale)).all(-1)


def close(first: Tensor, second: Tensor, tolerance: float = 1e-5) -> bool:
    """Equal up to float rounding, which grows with the largest output."""
    if first.shape != second.shape or not second.numel():
        return first.shape == second.shape
    return bool(agree(first.flatten(), second.flatten(), tolerance))
