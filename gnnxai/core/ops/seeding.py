"""Randomness that depends on a seed and an item's key, never on batching or global state."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

M = TypeVar("M", bound=torch.nn.Module)
_global = threading.RLock()
_stream: ContextVar[torch.Generator | None] = ContextVar("stream", default=None)
# The functions by which modules draw their first weights.
_DRAWS = ("uniform_", "normal_", "kaiming_uniform_", "rand", "randn")
_GAMMA, _ROUNDS = 0x9E3779B97F4A7C15, ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def mix(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    """Hash pairs of integers to well-spread int64 keys (the SplitMix64 finaliser)."""
    salt = np.atleast_1d(np.asarray(second, dtype=np.int64)).view(np.uint64)
    z = first.astype(np.int64, copy=False).view(np.uint64)
    z = z + (salt + np.uint64(1)) * np.uint64(_GAMMA)
    for bits, factor in _ROUNDS:
        z = (z ^ (z >> np.uint64(bits))) * np.uint64(factor)
    return (z ^ (z >> np.uint64(31))).view(np.int64)


def item_keys(keys: Tensor, ids: Tensor) -> Tensor:
    """A key for each item, from its instance's key and its own id there."""
    return torch.from_numpy(mix(keys.cpu().numpy(), ids.cpu().numpy())).to(keys.device)


def seed_keys(keys: Tensor, seeds: tuple[int, ...]) -> Tensor:
    """One key per seed and item: `[seeds, items]`."""
    salts = mix(np.array(seeds, dtype=np.int64), 7)[:, None]
    return torch.from_numpy(mix(keys.cpu().numpy()[None], salts)).to(keys.device)


def uniform(keys: Tensor, step: int = 0) -> Tensor:
    """One draw per key, strictly inside (0, 1) so that its logit is finite."""

    def shifted(z: Tensor, bits: int) -> Tensor:
        return (z >> bits).bitwise_and_(2 ** (64 - bits) - 1)

    # `mix` in torch, whose integers are signed, so that no step of training leaves its device.
    z = keys + (((step + 1) * _GAMMA + 2**63) % 2**64 - 2**63)
    for bits, factor in _ROUNDS:
        z.bitwise_xor_(shifted(z, bits)).mul_(factor - 2**64)
    return shifted(z, 41).float().add_(0.5).div_(2**23)


def normal(keys: Tensor, step: int = 0) -> Tensor:
    return torch.special.ndtri(uniform(keys, step))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and put the caller's random state back afterwards.

    That state belongs to the whole process, so threads take turns.
    """
    devices = list(range(torch.cuda.device_count())) if torch.cuda.is_initialized() else []
    with _global, torch.random.fork_rng(devices=devices):
        torch.default_generator.manual_seed(seed)
        for device in devices:
            torch.cuda.default_generators[device].manual_seed(seed)
        yield


@contextmanager
def private_stream(seed: int) -> Iterator[None]:
    """Give `stream()` a generator of its own, from which no other thread can draw."""
    token = _stream.set(torch.Generator("cpu").manual_seed(seed))
    try:
        yield
    finally:
        _stream.reset(token)


def stream() -> dict[str, Any]:
    """The keywords for a random draw: on the CPU, so that a seed means the same on any device."""
    return {"generator": _stream.get(), "device": "cpu"}


class drawing(TorchFunctionMode):
    """Makes modules draw their first weights from the private stream, if there is one."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if getattr(func, "__name__", "") in _DRAWS and kwargs.get("generator") is None:
            kwargs["generator"] = _stream.get()
        return func(*args, **kwargs)


def built(build: Callable[[], M], device: torch.device) -> M:
    """A module whose weights are drawn on the CPU, so that a seed means the same on any device."""
    with torch.device("cpu"), drawing():
        return build().to(device)
