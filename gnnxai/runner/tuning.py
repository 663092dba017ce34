"""Grid search over the settings that are `auto`, on instances that are never reported."""

import itertools
import math
from typing import Any

import numpy as np
import torch

from gnnxai.core.metric import measured
from gnnxai.core.running import run
from gnnxai.core.system.errors import log, require
from gnnxai.core.system.progress import progress, show_progress
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.metrics import Auroc, Fidelity
from gnnxai.runner.config import AUTO, Job
from gnnxai.runner.data import Loader, instances_of, select, truth_of
from gnnxai.runner.keys import key_of
from gnnxai.runner.targets import trained


def grid(job: Job) -> list[dict[str, Any]]:
    """Every combination of the `auto` settings; `[{}]` if there is none.

    A range takes as many log-spaced points as bring the total to `tune.trials`. So a base method
    searches its size penalty more finely than its aligned variants, with the same effort.
    """
    spaces = job.searched
    ranges = [key for key, space in spaces.items() if isinstance(space, dict)]
    listed = math.prod(len(space) for key, space in spaces.items() if key not in ranges)
    points = max(1, int((job.tune.trials / listed) ** (1 / max(1, len(ranges))) + 1e-9))
    for key in ranges:
        # The middles of equal cells, so that coarse and fine grids cover the same range.
        values = np.geomspace(spaces[key]["low"], spaces[key]["high"], 2 * points + 1)[1::2]
        spaces[key] = [float(f"{value:.2g}") for value in values]
    return [
        dict(zip(spaces, values, strict=True)) for values in itertools.product(*spaces.values())
    ]


def tune(given: Job, load: Loader) -> dict[str, Any]:
    """The chosen `values`, and how they were found. Empty if nothing is `auto`."""
    if not given.searched:
        return {}
    job = given.overridden(given.tune.like)
    dataset, trials, seeds = load(job), grid(job), tuple(job.tune.seeds)
    model = trained(dataset, job)
    ids = select(dataset, job, tunes=True).tuning

    def compute() -> Bundle:
        target, instances = instances_of(dataset, model.target, ids, job)
        truth = None if job.tune.by == "fidelity" else truth_of(dataset, instances)
        by = "auroc" if truth is not None and truth.any() else "fidelity"
        require(job.tune.by in (AUTO, by), "tune.by=auroc needs ground truth.")
        log.info("Tuning %s by %s on %d instances.", ", ".join(trials[0]), by, len(ids))
        results = []
        for values in progress(trials, "Tuning"):
            with show_progress(False):
                explainer = job.changed(values).build_explainer()
                result = run(target, instances, explainer, seeds, quiet=True)
                found = measured(Auroc() if by == "auroc" else Fidelity(), target, result, truth)
            results.append({"values": values, "score": found[by].summary()["mean"]})
        best = max(
            results, key=lambda trial: -math.inf if trial["score"] is None else trial["score"]
        )
        return {**best, "by": by, "instances": ids, "trials": results}, {}

    key = key_of(
        __name__,
        target=model.key,
        method=job.method,
        trials=trials,
        ids=ids,
        seeds=seeds,
        truth=dataset.truth and [torch.as_tensor(dataset.truth(i)) for i in ids],
        options=[job.tune.by, job.directed is True, job.torch_device.type],
    )
    found = cached("tuning", key, compute)[0]
    return {
        **found,
        "values": {k: v for k, v in found["values"].items() if given.setting(k) == AUTO},
    }
