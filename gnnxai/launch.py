"""Runs jobs and experiments, and has them reported."""

import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from gnnxai.core.system.errors import DataAbsentError, GnnxaiError, log
from gnnxai.experiments.plan import Plan, Step
from gnnxai.experiments.spec import Experiment
from gnnxai.report.page import write_report
from gnnxai.report.publish import publish, would_lose
from gnnxai.report.single import write_figures
from gnnxai.runner.config import Job
from gnnxai.runner.job import run_job
from gnnxai.runner.sections import Section, build
from gnnxai.runner.status import UNFINISHED, Status


def _status_of(error: BaseException, overrides: list[str]) -> Status:
    state = "refused" if isinstance(error, GnnxaiError) else "failed"
    message = str(error) if state == "refused" else f"{type(error).__name__}: {error}"
    state = "absent" if isinstance(error, DataAbsentError) else state
    return Status(state, overrides, message, traceback.format_exc())


def execute(config: Section, folder: Path, overrides: Sequence[str], group: str) -> Status:
    """Run one job, and keep its outcome whatever happens."""
    given, unlogged = list(overrides), None
    Status("running", given, UNFINISHED).write(folder)
    try:
        job = Job.of(config)
        logger = unlogged = build(job.logger) if job.logger.get("_target_") else None
        record, result = run_job(job, folder)
        figures = write_figures(record, result, folder) if job.figures or logger else []
        unlogged = None
        if logger:
            logger.log(record, figures, folder, group)
    except (Exception, SystemExit) as error:
        status = _status_of(error, given).write(folder)
        if unlogged is not None and hasattr(unlogged, "failed"):
            try:
                unlogged.failed(config, status.message, folder, group)
            except Exception as second:
                log.warning("The failure could not be logged: %s", second)
        return status
    return Status("done", given).write(folder)


def run_step(path: Path, number: int) -> None:
    """Run one job of a written plan."""
    steps = Step.read(path)
    step, folder = steps[number], Path(steps[number].folder)
    log.info("Job %d of %d: %s", number + 1, len(steps), " ".join(step.overrides))
    with FileLock(folder / "job.lock"):
        if Status.read(folder).state != "done":
            status = execute(step.config, folder, step.overrides, step.group)
            if status.state != "done":
                log.warning("Job %d: %s", number + 1, status.message)


def run_experiments(
    experiments: Sequence[Experiment],
    extra: Sequence[str],
    folder: Path,
    compose: Callable[[tuple[str, ...]], Job],
    run_steps: Callable[[Path, int], None],
) -> list[str]:
    """Run what is not finished, write the tables into `folder`, and return the failures.

    `run_steps` gets a plan's file and its number of steps, and calls `run_step` for each.
    """
    plan = Plan(Path("outputs/jobs").resolve(), compose)
    for experiment in experiments:
        plan.add(experiment, extra)
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}"
    scratch = Path("outputs/launches", name)
    folder.mkdir(parents=True, exist_ok=True)  # so that a bad place shows before any training
    pending, count = plan.write_pending(scratch / "plan.json"), len(plan.jobs)
    if experiments:
        print(f"{count - pending} of {count} jobs are finished; running {pending}.")
    if pending:
        run_steps((scratch / "plan.json").resolve(), pending)
    failures, kept = plan.failures(), []
    for experiment in experiments:
        results = plan.results(experiment)
        if would_lose(experiment, results, folder):
            kept.append(experiment.name)
        print(f"\n{publish(experiment, results, scratch if experiment.name in kept else folder)}")
    if not kept or len(kept) < len(experiments):
        print(f"\nWritten to {write_report(folder)} and beside it.")
    if kept:
        print(
            f"\n{folder} keeps its earlier {', '.join(kept)}, since cells are missing now. "
            f"What did finish is in {scratch}."
        )
    return failures
