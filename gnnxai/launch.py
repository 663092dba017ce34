"""Runs jobs and experiments, and has them reported."""

import os
import tempfile
import time
import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock

from gnnxai.core.system.errors import DataAbsentError, GnnxaiError, log
from gnnxai.core.system.storage import home
from gnnxai.experiments.plan import Plan
from gnnxai.experiments.queue import Queue
from gnnxai.experiments.spec import Experiment
from gnnxai.report.page import write_report
from gnnxai.report.publish import publish, would_lose
from gnnxai.report.single import write_figures
from gnnxai.report.verification import Sampled, compared
from gnnxai.runner.config import Job
from gnnxai.runner.job import run_job
from gnnxai.runner.record import read_record
from gnnxai.runner.sections import Section, build
from gnnxai.runner.status import UNFINISHED, Status

# It gets a plan's file and the number of jobs that wait, and starts processes that call `work`.
Launch = Callable[[Path, int], None]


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


def _run_step(queue: Queue, number: int) -> None:
    step, start, once = queue.steps[number], time.perf_counter(), 0.0
    place, folder = f"{number + 1} of {len(queue.steps)}", Path(step.folder)
    log.info("Job %s%s: %s", place, queue.left(), " ".join(step.overrides))
    with FileLock(folder / "job.lock"):
        if Status.read(folder).state != "done":
            status = execute(step.config, folder, step.overrides, step.group)
            if status.state == "done":
                once = read_record(folder)["seconds"]["data"]
            else:
                log.warning("Job %d: %s", number + 1, status.message)
    queue.finished(number, time.perf_counter() - start, once)


def work(path: Path, most: int | None) -> None:
    """Run jobs of a written plan until none waits, or `most` of them."""
    queue = Queue(path)
    for number in islice(queue.take(), most):
        _run_step(queue, number)


def _complete(plan: Plan, launch: Launch) -> Path:
    """Run what is not finished, and return the launch's folder."""
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}"
    path = Path("outputs/launches", name, "plan.json").resolve()
    waiting, count = plan.write_pending(path), len(plan.jobs)
    if plan.folders:
        print(f"{count - waiting} of {count} jobs are finished; running {waiting}.", flush=True)
    while waiting:  # workers that died have left their share to new ones
        launch(path, waiting)
        before, waiting = waiting, Queue(path).waiting
        if waiting >= before:
            break
    return Path("outputs/launches", name)


def run_experiments(
    experiments: Sequence[Experiment],
    extra: Sequence[str],
    folder: Path,
    compose: Callable[[tuple[str, ...]], Job],
    launch: Launch,
) -> list[str]:
    """Run what is not finished, write the tables into `folder`, and return the failures."""
    plan = Plan(Path("outputs/jobs").resolve(), compose)
    for experiment in experiments:
        plan.add(experiment, extra)
    folder.mkdir(parents=True, exist_ok=True)  # so that a bad place shows before any training
    scratch = _complete(plan, launch)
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


@contextmanager
def _cold_cache() -> Iterator[Path]:
    """A cache that has the usual one's data, and nothing that was computed from it."""
    usual = home().resolve()
    with tempfile.TemporaryDirectory(dir="outputs") as name:
        scratch = Path(name).resolve()
        for kind in ("downloads", "graph_sst5"):
            if (usual / kind).exists():
                (scratch / kind).symlink_to(usual / kind)
        os.environ["GNNXAI_HOME"] = str(scratch)
        try:
            yield scratch
        finally:
            os.environ["GNNXAI_HOME"] = str(usual)


def verify(
    cells: Sequence[Sampled],
    extra: Sequence[str],
    compose: Callable[[tuple[str, ...]], Job],
    launch: Launch,
) -> list[str]:
    """Compute cells again from nothing, and return a line for each that does not agree."""
    Path("outputs").mkdir(exist_ok=True)
    with _cold_cache() as scratch:
        plan = Plan(scratch / "jobs", compose)
        for cell in cells:
            plan.add(cell.experiment, extra, cell.key)
        _complete(plan, launch)
        runs = []
        for cell in cells:
            job = plan.jobs[plan.folders[cell.experiment.name, cell.key][0]]
            learns = not job.untuned_explainer().fitted
            runs.append((cell, plan.outcome(cell.experiment, cell.key), learns))
        table, differing = compared(runs)
        print(f"\n{table.text()}")
        return [*plan.failures(), *differing]
