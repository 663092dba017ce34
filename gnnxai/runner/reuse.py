"""`from_run=`: a job that takes an earlier run's settings, target and fitted explainer."""

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import nn

from gnnxai.core.explainer import Explainer, storable
from gnnxai.core.metric import Metric
from gnnxai.core.system.errors import DataError, require
from gnnxai.models.training import Recipe
from gnnxai.runner.config import Job, lookup
from gnnxai.runner.keys import is_library
from gnnxai.runner.record import RECORD, Record, read_record
from gnnxai.runner.sections import Section, locate
from gnnxai.runner.stored import EXPLAINER, StoredTarget

_KEPT = ("model", "train", "target_seed", "checkpoint", "floor", "test_on")
_OF_ONE_FILE = ("smiles_column", "name_column", "label_column", "decimal", "sheet")
_OF_THIS_RUN = ("from_run", "device", "logger", "report", "figures")
_METHOD = ("explainer", "align", "sparsity")
_KINDS = (nn.Module, Metric, Recipe)


def _require_harmless(section: Any, folder: Path) -> None:
    """A run may come from someone else, so it may name only methods, models and the user's code."""
    if not isinstance(section, Mapping):
        return
    if "_target_" in section:
        path = str(section["_target_"])
        top = path.partition(".")[0]
        harmless = top != "gnnxai" and not is_library(top, standard=True)
        harmless |= bool(re.fullmatch(r"gnnxai\.datasets\.\w+\.load\w*", path))
        if not harmless and (top == "gnnxai" or is_library(top)):
            kind = locate(section)
            harmless = isinstance(kind, type) and (issubclass(kind, _KINDS) or storable(kind))
        require(harmless, f"{folder} names {section['_target_']}, which gnnxai will not call.")
    for value in section.values():
        _require_harmless(value, folder)


def record_of(folder: Path) -> Record:
    if not (folder / RECORD).is_file():
        inner = next(folder.glob(f"*/{RECORD}"), None)
        hint = f" Name one of its runs, such as {inner.parent}." if inner else ""
        raise DataError(f"{folder} is not a finished run's folder: it has no {RECORD}.{hint}")
    return read_record(folder)


def job_of(record: Record, folder: Path) -> Job:
    """With the tuned values in place of `auto`."""
    _require_harmless({k: v for k, v in record["config"].items() if k != "logger"}, folder)
    return Job.of(record["config"]).changed(record["tuned"])


def for_another_file(dataset: Section, stored: StoredTarget) -> Section:
    """The run's `dataset` section with its featurisation, and less what was about its own file."""
    cleared = {key: None for key in _OF_ONE_FILE if key in dataset}
    return dataset | cleared | {"like": stored.featurisation}


def continued(given: Section, overrides: Sequence[str]) -> Section:
    """The earlier run's settings, and of `given` those that the overrides name."""
    folder = Path(str(given["from_run"])).expanduser().resolve()
    earlier, stored = job_of(record_of(folder), folder), StoredTarget.read(folder)
    keys = [item.lstrip("+~").partition("=")[0] for item in overrides]
    for key in keys:
        top, _, rest = key.partition(".")
        require(
            top not in _KEPT and (top != "dataset" or rest in ("path", "max_bytes", *_OF_ONE_FILE)),
            f"from_run keeps the run's target and featurisation, so {key} cannot be set.",
        )
    content = copy.deepcopy(earlier.content) | {key: given[key] for key in _OF_THIS_RUN}
    content |= {"checkpoint": None, "test_on": [], "from_run": str(folder)}
    content["dataset"] |= {"path": stored.path} if stored.path else {}
    if "dataset.path" in keys:
        name = content["dataset"].get("name")
        require(stored.featurisation, f"dataset={name} reads no file of yours: drop dataset.path.")
        content["dataset"] = for_another_file(content["dataset"], stored)
        content |= {"instances": "all", "limit": None, "max_edges": None, "baselines": []}
        content |= {"metric": {}} | ({} if "figures" in keys else {"figures": 0})
    for group in (*_METHOD, "metric"):
        if group in keys or (group in _METHOD and "explainer" in keys):
            content[group] = given[group]
    if {*keys} & {*_METHOD}:
        content["tune"] = given["tune"]
    settings = [key for key in keys if key not in (*_METHOD, "metric", *_OF_THIS_RUN)]
    return Job.of(content).changed({key: lookup(given, key) for key in settings}).content


def fitted_explainer(job: Job, model: str) -> Explainer | None:
    """The earlier run's, if it is the job's method, fitted for this target, class and seeds."""
    if job.from_run is None or not (path := Path(job.from_run) / EXPLAINER).exists():
        return None
    record = read_record(path.parent)
    earlier = job_of(record, path.parent)
    if (earlier.method, earlier.directed is True) != (job.method, job.directed is True):
        return None
    job.build_explainer()  # which imports a user's class
    explainer = Explainer.load(path)
    same = record["target"]["weights"] == model and earlier.class_ == job.class_
    return explainer if same and {*job.seeds} <= {*(explainer.fitted_seeds or job.seeds)} else None
