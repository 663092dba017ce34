"""What a GPU needs so that results repeat and the checks can try things safely."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

_lock, _blocks = threading.Lock(), [ExitStack()]


def has_float64(device: torch.device) -> bool:
    try:
        torch.zeros(1, dtype=torch.float64, device=device)
    except TypeError:  # Apple's MPS
        return False
    return True


@contextmanager
def deterministic(device: torch.device) -> Iterator[None]:
    """Sums in a fixed order. The setting is the process's, so the last block to end restores it."""
    if device.type == "cpu":
        yield
        return
    with _lock:
        if len(_blocks) == 1 and not torch.are_deterministic_algorithms_enabled():
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True, warn_only=True)
            _blocks[0].callback(torch.use_deterministic_algorithms, False)
        _blocks.append(_blocks[0])
    try:
        yield
    finally:
        with _lock:
            _blocks.pop()
            if len(_blocks) == 1:
                _blocks[0].close()


def _indices(name: str, args: Any) -> list[tuple[Tensor, int, int]]:
    """An operation's index tensors, each with its lowest allowed value and its axis's size."""
    if name in ("index_select", "gather", "index_copy") or name.startswith(
        ("scatter", "index_add")
    ):
        return [(args[2], 0, args[0].size(args[1]) if args[0].dim() else 1)]
    if name == "embedding":
        return [(args[1], 0, len(args[0]))]
    found, axis = [], 0
    for index in args[1] if name in ("index", "index_put", "index_put_impl") else ():
        masks = index is not None and index.dtype == torch.bool
        if index is not None and not masks:
            found.append((index, -args[0].size(axis), args[0].size(axis)))
        axis += index.dim() if masks else 1
    return found


class _InRange(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        for index, low, size in _indices(func.overloadpacket.__name__.strip("_"), args):
            if index.numel() and not low <= int(index.min()) <= int(index.max()) < size:
                raise IndexError(f"an index is out of range for an axis of size {size}")
        return func(*args, **(kwargs or {}))


def in_range(device: torch.device) -> Any:
    """Raise for a bad index, as the CPU does. On CUDA it would end the process's use of the GPU."""
    return nullcontext() if device.type == "cpu" else _InRange()
