"""The jobs behind experiments. A job's folder is named by its content, so tables share jobs."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path

from gnnxai.core.system.errors import DataError, GnnxaiError, log, require
from gnnxai.core.system.storage import FORMAT, write_text
from gnnxai.experiments.results import ACCURACY, Outcome, Results
from gnnxai.experiments.spec import Experiment, Key, Measure
from gnnxai.runner.config import Job
from gnnxai.runner.data import Loader, data_key, loader
from gnnxai.runner.keys import key_of
from gnnxai.runner.record import RECORD, read_record
from gnnxai.runner.sections import Section
from gnnxai.runner.status import UNFINISHED, Status, failure


@dataclass(frozen=True)
class Step:
    """A job as a worker reads it."""

    config: Section
    folder: str
    overrides: list[str]
    group: str
    cell: str = ""  # the same for jobs that differ in their target alone

    @staticmethod
    def read(path: Path) -> list["Step"]:
        return [Step(**step) for step in json.loads(path.read_bytes())["jobs"]]


def _is_finished(folder: Path, job: Job, load: Loader) -> bool:
    """Whether the folder has a whole record of the data as it is now."""
    if not (folder / RECORD).exists() or Status.read(folder).state != "done":
        return False
    try:
        record = read_record(folder)
    except DataError as error:
        log.warning("%s Recomputing it.", error)
        return False
    try:
        return record["data"] == data_key(job, load)
    except Exception:  # the job will meet it too, and report it
        return False


def _is_given(measure: Measure, job: Job, curve: bool) -> bool:
    """Whether the job may give the measure. One that it gives in another shape is refused."""
    name, at = measure.metric, measure.at
    if name == ACCURACY:
        require(at is None or at in job.test_on, f"{name} at {at!r} is not in test_on.")
        return True
    declared = [metric.quantities() for metric in job.build_metrics().values()]
    found = next((each[name] for each in declared if name in each), None)
    if found is None:
        return not all(declared)  # a user's metric need not declare anything
    points = [] if found.x is None else [*found.x, "mean"]
    require(points or not curve, f"options.metric must be a curve; {name} is not.")
    known = at is None or at in points or found.across_targets
    require(known, f"{name} has no point {at!r}; it has {points or 'none'}.")
    return True


def _check_measures(experiment: Experiment, jobs: Sequence[Job]) -> None:
    """That the jobs' metrics declare what the experiment shows."""
    curves = experiment.kind == "curves"
    if curves or experiment.kind == "sweep":
        drawn = Measure(str(experiment.options.metric)) if curves else experiment.measures[0]
        given = all(_is_given(drawn, job, curves) for job in jobs)
        require(given, f"The figure draws {drawn.metric}, which not every row's metric= gives.")
    tested = [test.measure for claim in experiment.claims for test in claim.tests]
    for measure in [*experiment.measures, *tested]:
        if {_is_given(measure, job, curve=False) for job in jobs} == {False}:
            log.warning(
                "%s shows %s, which no row's metric= gives.", experiment.name, measure.metric
            )


@dataclass
class Plan:
    root: Path
    compose: Callable[[tuple[str, ...]], Job]
    jobs: dict[Path, Job] = field(default_factory=dict)
    steps: dict[Path, Step] = field(default_factory=dict)
    folders: dict[tuple[str, Key], list[Path]] = field(default_factory=dict)

    def add(self, experiment: Experiment, extra: Sequence[str], only: Key | None = None) -> None:
        composed = []
        cells = {only: experiment.cell(*only)} if only else experiment.cells()
        for key, cell in cells.items():
            folders = self.folders[experiment.name, key] = []
            if cell.skip:
                continue
            composed.append(
                self.compose(("figures=0", "report=false", "baselines=[]", *cell.overrides, *extra))
            )
            for seed in cell.targets:
                content = composed[-1].content | {"target_seed": seed}
                job = replace(composed[-1], target_seed=seed, content=content)
                name = key_of("gnnxai.runner.job", job=job.content, device=job.device_type)
                folders.append(self.root / name)
                given = [*cell.overrides, *extra, f"target_seed={seed}"]
                named = list({item.partition("=")[0]: item for item in given}.values())
                self.jobs[folders[-1]] = job
                step = Step(job.content, str(folders[-1]), named, experiment.name, folders[0].name)
                self.steps.setdefault(folders[-1], step)
        try:
            if not only:
                _check_measures(experiment, composed)
        except GnnxaiError as error:
            raise GnnxaiError(f"{experiment.name}: {error}") from error
        for warning in dict.fromkeys(warning for job in composed for warning in job.warnings):
            log.warning(warning)

    def write_pending(self, path: Path) -> int:
        """Write the jobs that are still to do, for workers to read, and count them."""
        load, by_data = loader(), sorted(self.jobs, key=lambda f: str(self.jobs[f].dataset))
        finished = {folder for folder in by_data if _is_finished(folder, self.jobs[folder], load)}
        pending = [step for folder, step in self.steps.items() if folder not in finished]
        # Two jobs of each cell go first, since their times tell how long the others will take.
        places: defaultdict[str, count[int]] = defaultdict(count)
        pending.sort(key=lambda step: next(places[step.cell]) >= 2)
        for step in pending:
            Status("running", step.overrides, UNFINISHED).write(Path(step.folder))
        if pending:
            write_text(path, json.dumps({"format": FORMAT, "jobs": [*map(asdict, pending)]}))
        return len(pending)

    def outcome(self, experiment: Experiment, key: Key) -> Outcome:
        return Outcome.read(experiment.cell(*key), self.folders[experiment.name, key])

    def results(self, experiment: Experiment) -> Results:
        return {key: self.outcome(experiment, key) for key in experiment.cells()}

    def failures(self) -> list[str]:
        statuses = {folder: Status.final(folder) for folder in self.jobs}
        return [failure(f, s) for f, s in statuses.items() if s.state not in ("done", "absent")]
