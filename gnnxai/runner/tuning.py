"""Grid search over the settings that are `auto`, on instances that are never reported."""

import itertools
import math
from typing import Any

import numpy as np

from gnnxai.core.running import run
from gnnxai.core.system.errors import log, require
from gnnxai.core.system.progress import progress, show_progress
from gnnxai.core.system.storage import Bundle
from gnnxai.metrics import Auroc, Fidelity
from gnnxai.runner.cache import cached, key_of
from gnnxai.runner.config import (
    AUTO,
    Config,
    assignments,
    build_explainer,
    device_of,
    lookup,
    method_sections,
    updated,
)
from gnnxai.runner.data import instances_of, load_dataset, select, truth_of
from gnnxai.runner.targets import trained


def grid(config: Config) -> list[dict[str, Any]]:
    """Every combination of the `auto` settings; `[{}]` if there is none.

    A range takes as many log-spaced points as bring the total to `tune.trials`. So a base method
    searches its size penalty more finely than its aligned variants, with the same effort.
    """
    spaces = {
        f"{section}.{name}": space
        for section in method_sections(config)
        for name, space in (config["tune"]["space"].get(section) or {}).items()
        if config[section].get(name) == AUTO
    }
    ranges = [key for key, space in spaces.items() if isinstance(space, dict)]
    listed = math.prod(len(space) for key, space in spaces.items() if key not in ranges)
    points = max(1, int((config["tune"]["trials"] / listed) ** (1 / max(1, len(ranges))) + 1e-9))
    for key in ranges:
        # The middles of equal cells, so that coarse and fine grids cover the same range.
        values = np.geomspace(spaces[key]["low"], spaces[key]["high"], 2 * points + 1)[1::2]
        spaces[key] = [float(f"{value:.2g}") for value in values]
    return [
        dict(zip(spaces, values, strict=True)) for values in itertools.product(*spaces.values())
    ]


def tune(job: Config) -> dict[str, Any]:
    """The chosen `values`, and how they were found. Empty if nothing is `auto`."""
    if grid(job) == [{}]:
        return {}
    config = updated(job, assignments(job["tune"]["like"]))
    dataset, trials, seeds = load_dataset(config), grid(config), tuple(config["tune"]["seeds"])
    target, weights, _ = trained(dataset, config)
    ids = select(dataset, config, tunes=True).tuning

    def compute() -> Bundle:
        instances = instances_of(dataset, target, ids, config)
        truth = None if config["tune"]["by"] == "fidelity" else truth_of(dataset, instances)
        by = "auroc" if truth is not None and truth.any() else "fidelity"
        require(config["tune"]["by"] in (AUTO, by), "tune.by=auroc needs ground truth.")
        log.info("Tuning %s by %s on %d instances.", ", ".join(trials[0]), by, len(ids))
        results = []
        for values in progress(trials, "Tuning"):
            with show_progress(False):
                result = run(
                    target, instances, build_explainer(updated(config, values)), seeds, quiet=True
                )
                measured = (Auroc() if by == "auroc" else Fidelity()).measure(target, result, truth)
            results.append({"values": values, "score": measured[by].summary()["mean"]})
        best = max(
            results, key=lambda trial: -math.inf if trial["score"] is None else trial["score"]
        )
        return {**best, "by": by, "instances": ids, "trials": results}, {}

    key = key_of(
        weights=weights,
        method=method_sections(config),
        trials=trials,
        ids=ids,
        seeds=seeds,
        dataset=config["dataset"],
        criteria={
            m.__name__: {"_target_": f"{m.__module__}.{m.__name__}"} for m in (Auroc, Fidelity)
        },
        options=[config["tune"]["by"], config["directed"] is True, device_of(config).type],
    )
    found = cached("tuning", key, compute)[0]
    return {**found, "values": {k: v for k, v in found["values"].items() if lookup(job, k) == AUTO}}
