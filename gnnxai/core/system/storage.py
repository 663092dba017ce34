"""Files that are whole or absent, carry a format version, and are never pickles."""

import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_dir
from torch import Tensor

from gnnxai.core.system.errors import DataError, GnnxaiError, log

FORMAT = 1
Bundle = tuple[dict[str, Any], dict[str, Tensor]]
_DAMAGE = (
    *(OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, MemoryError),
    *(zipfile.BadZipFile, zlib.error),
)


def home() -> Path:
    """The folder for downloads, targets and cached results."""
    return Path(os.environ.get("GNNXAI_HOME") or user_cache_dir("gnnxai")).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def staged(folder: Path, last: str, replaces: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block finishes.

    The file named `last` goes last, so that a folder which has it has the rest. Those that it
    `replaces` are removed, whether or not new ones come.
    """
    scratch = folder / f".{uuid.uuid4().hex}.part"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        for name in replaces:
            (folder / name).unlink(missing_ok=True)
        for path in sorted(scratch.iterdir(), key=lambda path: path.name == last):
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_format(path: Path, found: object) -> None:
    if found != FORMAT:
        raise DataError(f"{path} has format {found!r}; this gnnxai reads format {FORMAT}.")


def _plain(value: object) -> object:
    """For JSON, what users keep in lists: NumPy's and torch's numbers, or anything as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def save_bundle(path: Path, meta: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Write JSON metadata and named tensors as one `.npz` file, whose members have checksums."""
    widened = {name: t.float() for name, t in tensors.items() if t.dtype == torch.bfloat16}
    header = {"format": FORMAT, **meta, **({"bfloat16": list(widened)} if widened else {})}
    text = json.dumps(header, default=_plain).encode()
    arrays: dict[str, Any] = {
        k: t.detach().cpu().numpy() for k, t in {**tensors, **widened}.items()
    }
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, __meta__=np.frombuffer(text, dtype=np.uint8), **arrays)


def load_bundle(path: Path) -> Bundle:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            meta = json.loads(archive["__meta__"].tobytes())
            names = [name for name in archive.files if name != "__meta__"]
            tensors = {name: torch.from_numpy(archive[name]) for name in names}
            tensors |= {name: tensors[name].bfloat16() for name in meta.pop("bfloat16", ())}
    except FileNotFoundError:
        raise DataError(f"{path} does not exist.") from None
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged or is not a gnnxai file ({error}).") from error
    check_format(path, meta.pop("format", None))
    return meta, tensors


def _load_entry(path: Path) -> Bundle:
    meta, tensors = load_bundle(path)
    # Targets and data sets that release 0.1 cached hold no key.
    if meta.pop("__key__", path.stem) != path.stem:
        raise DataError(f"{path} is damaged: it holds the entry of another key.")
    return meta, tensors


@contextmanager
def writing_home() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GnnxaiError(
            f"Cannot write to the cache in {home()} ({error.strerror or error}). Set GNNXAI_HOME "
            "to a folder that can be written."
        ) from error


def entry(kind: str, key: str) -> Path:
    return home() / kind / f"{key}.npz"


def cached(kind: str, key: str, compute: Callable[[], Bundle]) -> Bundle:
    """Load an entry or compute it. Of several processes that want it, one computes.

    Entries are written whole, so reading takes no lock, and a read-only cache serves what it has.
    """
    path = entry(kind, key)
    with suppress(DataError):
        return _load_entry(path)
    with writing_home():
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock")).acquire()
    with lock:
        if path.exists():
            try:
                return _load_entry(path)
            except DataError as error:
                log.warning("%s Recomputing it.", error)
        meta, tensors = compute()
        with writing_home():
            save_bundle(path, meta | {"__key__": key}, tensors)
        return meta, tensors
