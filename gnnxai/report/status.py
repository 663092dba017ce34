"""Running a job so that its outcome is kept whatever happens, and summing up a sweep."""

import json
import traceback
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from gnnxai.core.errors import DataAbsentError, DataError, GnnxaiError
from gnnxai.core.storage import FORMAT, write_text
from gnnxai.report.markup import Table
from gnnxai.report.single import method_label, metric_table, write_figures
from gnnxai.runner.config import Config, build
from gnnxai.runner.job import run_job
from gnnxai.runner.record import RECORD, read_record

STATUS = "status.json"


@dataclass(frozen=True)
class Status:
    state: str  # done, absent (data), refused (bad input), failed, or running
    overrides: list[str]
    message: str = ""
    traceback: str = ""

    def write(self, folder: Path) -> "Status":
        write_text(folder / STATUS, json.dumps({"format": FORMAT, **asdict(self)}, indent=1))
        return self

    @staticmethod
    def read(folder: Path) -> "Status":
        try:
            content = json.loads((folder / STATUS).read_bytes())
            return Status(**{key: value for key, value in content.items() if key != "format"})
        except (OSError, ValueError, TypeError, AttributeError):
            return Status("failed", [], "The job left no status.")


def execute(config: Config, folder: Path, overrides: Sequence[str], group: str) -> Status:
    given = list(overrides)
    Status("running", given, "The job was interrupted.").write(folder)
    (folder / RECORD).unlink(missing_ok=True)
    try:
        logger = build(config["logger"]) if config["logger"].get("_target_") else None
        record, result = run_job(config, folder)
        figures = write_figures(record, result, folder) if config["figures"] or logger else []
        if logger:
            logger.log(record, figures, folder, group)
    except Exception as error:
        state = "refused" if isinstance(error, GnnxaiError) else "failed"
        message = str(error) if state == "refused" else f"{type(error).__name__}: {error}"
        state = "absent" if isinstance(error, DataAbsentError) else state
        return Status(state, given, message, traceback.format_exc()).write(folder)
    return Status("done", given).write(folder)


def failure(folder: Path, status: Status) -> str:
    return f"{' '.join(status.overrides)}\n    {status.message}\n    Details: {folder / STATUS}"


def summarise(folders: Sequence[Path]) -> tuple[Table, list[str]]:
    """One table of the finished jobs and their baselines, and a line for each other job."""
    statuses = {folder: Status.read(folder) for folder in folders}
    common = set.intersection(*(set(status.overrides) for status in statuses.values()))
    rows, references, failures = [], {}, []
    for folder, status in statuses.items():
        try:
            if status.state != "done":
                failures.append(failure(folder, status))
                continue
            record = read_record(folder)
        except DataError as error:
            failures.append(str(error))
            continue
        varied = [item for item in status.overrides if item not in common]
        rows.append(([method_label(record), " ".join(varied)], record["metrics"]))
        setting = [
            v
            for v in varied
            if not v.lstrip("+").startswith(("explainer", "align", "sparsity", "tune"))
        ]
        for name, baseline in record["baselines"].items():
            references[name, " ".join(setting)] = baseline["metrics"]
    rows += [(list(labels), metrics) for labels, metrics in references.items()]
    title = f"{' '.join(sorted(common))}: mean ± std over seeds".removeprefix(": ")
    return metric_table(rows, ["method", "settings"], title), failures
