"""Numba's compiler, with a cache that cannot serve wrong code.

Numba's own cache numbers its files through an index that it does not lock, has no checksum, and
misses edits to the functions that a kernel calls. Here a file's name is a hash of all that its code
comes from, and its content starts with a checksum.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from gnnxai.core.system.storage import atomic

Array = np.ndarray
Kernel = Callable[..., Any]
# NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_sources = {__name__, "gnnxai.core.ops.simd"}


@cache
def _source(module: str) -> str:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()


def _stamp(module: str) -> list[str]:
    """The source of a module, and of the modules whose kernels it has imported."""
    found = {getattr(value, "__module__", None) for value in vars(sys.modules[module]).values()}
    others = sorted(_sources & found - {module, __name__})
    return [_source(module), *(part for name in others for part in _stamp(name))]


@cache
def _announce() -> None:
    print("gnnxai is compiling kernels, once, for up to about 20 s.", file=sys.stderr)


class _Files:
    """Takes the place of Numba's index and data files."""

    def __init__(self, folder: str, function: Kernel) -> None:
        self.folder, self.function = Path(folder), function

    def _path(self, key: Any) -> Path:
        name, shared = self.function.__qualname__, map(_source, (__name__, "gnnxai.core.ops.simd"))
        stamp = [*shared, *_stamp(self.function.__module__)]
        origin = name, str(key), stamp, numba.__version__, np.__version__, sys.version
        digest = hashlib.sha256(repr(origin).encode()).hexdigest()[:32]
        return self.folder / f"{self.function.__name__}.{digest}.nbc"

    @staticmethod
    def _checksum(path: Path, content: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + content).digest()

    def load(self, key: Any) -> Any:
        path = self._path(key)
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == self._checksum(path, stored[32:]):
                return pickle.loads(stored[32:])
        _announce()
        return None

    def save(self, key: Any, data: Any) -> None:
        path, content = self._path(key), dumps(data)
        with suppress(OSError), atomic(path) as scratch:
            scratch.write_bytes(self._checksum(path, content) + content)


def jit(function: Kernel, **options: Any) -> Kernel:
    """A kernel that Python calls. It is compiled on first use, and runs without the GIL."""
    _sources.add(function.__module__)
    kernel = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no folder to keep compiled code in
        kernel._cache = FunctionCache(function)
        kernel._cache._cache_file = _Files(kernel._cache.cache_path, function)
    return kernel


def bare(function: Kernel) -> Kernel:
    """A kernel that allocates nothing, and so need not count references."""
    return jit(function, _nrt=False)


def part(function: Kernel, **options: Any) -> Kernel:
    """A function that only kernels call, and that allocates nothing."""
    _sources.add(function.__module__)
    return numba.njit(**_OPTIONS, **options, _nrt=False, no_cpython_wrapper=True)(function)


def inlined(function: Kernel) -> Kernel:
    return part(function, forceinline=True)
