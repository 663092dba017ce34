"""A run's record: `result.json`, with the scores and per-instance values beside it."""

import hashlib
import json
import os
import platform
import subprocess
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import gnnxai
from gnnxai.core.metric import Metric, Quantity
from gnnxai.core.system.errors import DataError, GnnxaiError
from gnnxai.core.system.storage import FORMAT, check_format, load_bundle, write_text
from gnnxai.runner.sections import build

Record = dict[str, Any]
RECORD, SCORES, VALUES = "result.json", "scores.npz", "values.npz"


def _commit() -> str | None:
    root = Path(gnnxai.__file__).parents[1]
    if not (root / ".git").exists():
        return None

    def git(*args: str) -> str:
        return subprocess.check_output(
            ["git", *args], cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()

    try:
        changed = git("status", "--porcelain", "--", "gnnxai", "conf")
        return git("rev-parse", "--short=12", "HEAD") + ("+changes" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


@cache
def provenance() -> dict[str, Any]:
    packages = ("torch", "torch-geometric", "numpy", "numba", "scikit-learn", "hydra-core")
    gpu = f", {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    return {
        "commit": _commit(),
        "versions": {
            "gnnxai": gnnxai.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in packages},
        },
        "hardware": f"{_processor()}, {os.cpu_count()} cores{gpu}",
    }


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc = zlib.crc32(block, crc)
    return crc


def _checksum(record: Record, folder: Path) -> str:
    files = [_crc(folder / name) for name in (SCORES, VALUES)]
    return hashlib.sha256(json.dumps([record, files], sort_keys=True).encode()).hexdigest()[:16]


def write_record(folder: Path, content: Record) -> Record:
    record = json.loads(json.dumps({"format": FORMAT, **content}, allow_nan=False))
    record["checksum"] = _checksum(record, folder)
    write_text(folder / RECORD, json.dumps(record, indent=1) + "\n")
    return record


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        check_format(path, record.get("format"))
        content = {key: value for key, value in record.items() if key != "checksum"}
        if record.get("checksum") != _checksum(content, folder):
            raise DataError(f"{path} is damaged: it, or a file beside it, fails the checksum.")
    except DataError:
        raise
    except (OSError, ValueError, AttributeError) as error:
        raise DataError(f"{path} is damaged ({error}).") from error
    return record


def metrics_of(record: Record) -> list[Metric]:
    """The record's metrics, less any class of a user's that is not at hand."""
    found = []
    for section in (record["config"].get("metric") or {}).values():
        with suppress(GnnxaiError):
            found.append(build(section))
    return found


def quantities(record: Record) -> dict[str, Quantity]:
    """What the metrics declare, with the defaults for every other value in the record."""
    declared = {k: v for metric in metrics_of(record) for k, v in metric.quantities().items()}
    return dict.fromkeys(record["metrics"], Quantity()) | declared


def instances_in(folder: Path, record: Record) -> tuple[str, tuple[int, ...]]:
    """The data and the ids that a run was measured on."""
    ids = load_bundle(folder / VALUES)[1]["instances"].tolist()
    return json.dumps(record["config"]["dataset"], sort_keys=True), tuple(ids)
