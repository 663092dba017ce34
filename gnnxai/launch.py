"""Runs jobs and experiments, and has them reported."""

import json
import traceback
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from gnnxai.core.system.errors import DataAbsentError, GnnxaiError, log
from gnnxai.report.single import write_figures
from gnnxai.runner.config import Config, build
from gnnxai.runner.job import run_job
from gnnxai.runner.record import RECORD
from gnnxai.runner.status import Status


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


def run_step(path: Path, number: int) -> None:
    """Run one job of a written plan."""
    jobs = json.loads(path.read_bytes())["jobs"]
    job, folder = jobs[number], Path(jobs[number]["folder"])
    log.info("Job %d of %d: %s", number + 1, len(jobs), " ".join(job["overrides"]))
    with FileLock(folder / "job.lock"):
        if Status.read(folder).state != "done":
            status = execute(job["config"], folder, job["overrides"], job["group"])
            if status.state != "done":
                log.warning("Job %d: %s", number + 1, status.message)
