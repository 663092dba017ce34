"""The jobs behind experiments. A job's folder is named by its content, so tables share jobs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gnnxai.core.system.errors import DataError, log
from gnnxai.core.system.storage import FORMAT, write_text
from gnnxai.experiments.results import Outcome, Results
from gnnxai.experiments.spec import Experiment, Key
from gnnxai.runner.cache import key_of
from gnnxai.runner.config import Config, device_of
from gnnxai.runner.record import RECORD, read_record
from gnnxai.runner.status import Status, failure

Job = dict[str, Any]  # config, folder, overrides, group


def is_finished(folder: Path) -> bool:
    if not (folder / RECORD).exists():
        return False
    try:
        read_record(folder)
    except DataError as error:
        log.warning("%s Recomputing it.", error)
        return False
    return Status.read(folder).state == "done"


@dataclass
class Plan:
    root: Path
    compose: Callable[[Sequence[str]], Config]
    jobs: dict[Path, Job] = field(default_factory=dict)
    folders: dict[tuple[str, Key], list[Path]] = field(default_factory=dict)

    def add(self, experiment: Experiment, extra: Sequence[str]) -> None:
        for key, cell in experiment.cells().items():
            folders = self.folders[experiment.name, key] = []
            overrides = ["figures=0", "baselines=[]", *cell.overrides, *extra]
            config = {} if cell.skip else self.compose(overrides)
            for seed in () if cell.skip else cell.targets:
                job = config | {"target_seed": seed}
                folders.append(self.root / key_of(job=job, device=device_of(job).type))
                given = [*cell.overrides, *extra, f"target_seed={seed}"]
                named = list({item.partition("=")[0]: item for item in given}.values())
                details = {"folder": str(folders[-1]), "overrides": named, "group": experiment.name}
                self.jobs.setdefault(folders[-1], {"config": job, **details})

    def write_pending(self, path: Path) -> int:
        """Write the jobs that are still to do, for workers to read, and count them."""
        pending = [job for folder, job in self.jobs.items() if not is_finished(folder)]
        for job in pending:
            Status("running", job["overrides"], "The job did not finish.").write(
                Path(job["folder"])
            )
        if pending:
            write_text(path, json.dumps({"format": FORMAT, "jobs": pending}))
        return len(pending)

    def results(self, experiment: Experiment) -> Results:
        cells = experiment.cells().items()
        return {key: Outcome.read(cell, self.folders[experiment.name, key]) for key, cell in cells}

    def failures(self) -> list[str]:
        statuses = {folder: Status.read(folder) for folder in self.jobs}
        return [failure(f, s) for f, s in statuses.items() if s.state not in ("done", "absent")]
