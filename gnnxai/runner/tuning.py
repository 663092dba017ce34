"""Grid search over the settings that are `auto`, on instances that are never reported."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.explainer import Explainer, Seeds
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.metric import measured
from gnnxai.core.model.target import Target
from gnnxai.core.running import run
from gnnxai.core.system.errors import log, require
from gnnxai.core.system.parallel import parallel_map
from gnnxai.core.system.progress import progress, show_progress
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.explainers.shared.side_by_side import side_by_side
from gnnxai.metrics import Auroc, Fidelity
from gnnxai.runner.config import AUTO, Job
from gnnxai.runner.data import Loader, instances_of, select, truth_of
from gnnxai.runner.keys import key_of
from gnnxai.runner.targets import trained

MAX_SIDE_BY_SIDE = 10_000_000  # edges, over all runs of a group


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


def _scores(
    trials: list[Explainer],
    target: Target,
    instances: Instances,
    truth: Tensor | None,
    seeds: Seeds,
    by: str,
) -> list[float | None]:
    """Each trial's mean, with those that can share their passes run side by side."""

    def tried(group: tuple[list[int], Explainer]) -> dict[int, float | None]:
        places, explainer = group
        with show_progress(False):
            runs = seeds * len(places)
            result = run(target, instances, explainer, runs, quiet=True, draws=not together)
            found = measured(Auroc() if by == "auroc" else Fidelity(), target, result, truth)[by]
        parts = zip(places, found.values.split(len(seeds)), strict=True)
        return {place: replace(found, values=rows).summary()["mean"] for place, rows in parts}

    most = max(1, MAX_SIDE_BY_SIDE // (len(seeds) * int(instances.graph.costs.sum())))
    groups = side_by_side(trials, len(seeds), most, target.device)
    together = len(groups) < len(trials)
    if together:
        found = parallel_map(tried, groups, target.device, "Tuning")
    else:
        found = [*map(tried, progress(groups, "Tuning"))]
    return [score for _, score in sorted(item for part in found for item in part.items())]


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
        truth = None if job.tune.by == "fidelity" else truth_of(dataset, instances, job.level)
        marks = truth is not None and not truth.is_floating_point() and truth.any()
        by = "auroc" if marks else "fidelity"
        require(job.tune.by in (AUTO, by), "tune.by=auroc needs ground truth.")
        log.info("Tuning %s by %s on %d instances.", ", ".join(trials[0]), by, len(ids))
        explainers = [job.changed(values).build_explainer() for values in trials]
        scores = _scores(explainers, target, instances, truth, seeds, by)
        results: list[dict[str, Any]] = [
            {"values": v, "score": s} for v, s in zip(trials, scores, strict=True)
        ]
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
