"""Files that are whole or absent, carry a format version, and are never pickles."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from platformdirs import user_cache_dir
from torch import Tensor

from gnnxai.core.system.errors import DataError, log

FORMAT = 1
Bundle = tuple[dict[str, Any], dict[str, Tensor]]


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


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_format(path: Path, found: object) -> None:
    if found != FORMAT:
        raise DataError(f"{path} has format {found!r}; this gnnxai reads format {FORMAT}.")


def save_bundle(path: Path, meta: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Write JSON metadata and named tensors as one `.npz` file, whose members have checksums."""
    text = json.dumps({"format": FORMAT, **meta}).encode()
    arrays: dict[str, Any] = {name: t.detach().cpu().numpy() for name, t in tensors.items()}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, __meta__=np.frombuffer(text, dtype=np.uint8), **arrays)


def load_bundle(path: Path) -> Bundle:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            meta = json.loads(archive["__meta__"].tobytes())
            names = [name for name in archive.files if name != "__meta__"]
            tensors = {name: torch.from_numpy(archive[name]) for name in names}
    except FileNotFoundError:
        raise DataError(f"{path} does not exist.") from None
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path} is damaged or is not a gnnxai file ({error}).") from error
    check_format(path, meta.pop("format", None))
    return meta, tensors


def load_cached(path: Path) -> Bundle | None:
    """A cache entry, or None if it is absent or damaged. Damage is named in the log."""
    if not path.exists():
        return None
    try:
        return load_bundle(path)
    except DataError as error:
        log.warning("%s Recomputing it.", error)
        return None
