"""The part of a job that needs its data set: the checks, the target, tuning and the instances."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from gnnxai.core import quality
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.running import check_method
from gnnxai.core.system.errors import log, require
from gnnxai.core.system.storage import entry
from gnnxai.datasets.base import Dataset
from gnnxai.runner import targets
from gnnxai.runner.bench import Bench
from gnnxai.runner.config import Job
from gnnxai.runner.data import Chosen, Loader, data_key, has_truth, instances_of, loader, select
from gnnxai.runner.files import molecules_of
from gnnxai.runner.record import Record
from gnnxai.runner.sections import build
from gnnxai.runner.stored import StoredTarget
from gnnxai.runner.tuning import grid, tune


@dataclass(frozen=True)
class Setup:
    """It does not hold the data set, so that a large file's graphs are freed before explaining."""

    job: Job  # with the tuned values
    bench: Bench
    record: Record  # the keys that are known so far
    labels: torch.Tensor  # of the instances; NaN for none
    stored: StoredTarget
    skipped: list[tuple[int, str]]
    molecules: tuple[Target, Instances] | None  # for the report's overview


def _preflight(job: Job, load: Loader) -> Chosen:
    """Refuse what cannot work before anything is trained."""
    explainers = [job.changed(values).build_explainer() for values in grid(job)]
    metrics, like = job.build_metrics(), job.overridden(job.tune.like)
    build(job.train)
    for values in grid(like) if job.tune.like else ():
        like.changed(values).build_explainer()
    dataset = load(job)
    targets.require_labels(dataset, job)
    job.class_among(dataset.classes)
    for metric in metrics.values():
        metric.check(has_truth(dataset, job.level), regression=not dataset.classes)
    if job.searched and job.tune.by == "auroc":
        require(has_truth(load(like), job.level), "tune.by=auroc needs ground truth.")
    chosen = select(dataset, job, tunes=bool(job.searched))
    trains = job.checkpoint is None and job.from_run is None
    if trains and not entry("targets", targets.target_key(dataset, job)).exists():
        stand_in, instances = instances_of(
            dataset, targets.untrained(dataset, job), chosen.reported, job
        )
        for explainer in explainers:
            check_method(stand_in, instances, explainer)
    return chosen


def _statistics(dataset: Dataset) -> dict[str, Any]:
    count = len(dataset.graphs)
    return {
        "task": dataset.task,
        "graphs": count,
        "classes": list(dataset.classes),
        "mean_nodes": sum(graph.num_nodes for graph in dataset.graphs) / count,
        "mean_directed_edges": sum(graph.num_edges for graph in dataset.graphs) / count,
        "features": sum(s.x[0].numel() for s in dataset.graphs[0].node_stores if "x" in s),
        "with_ground_truth": len(dataset.motif),
        "warnings": list(dataset.warnings),
        "summary": dataset.summary,
    }


def warned(*warnings: str) -> list[str]:
    for warning in warnings:
        log.warning(warning)
    return list(warnings)


def _of_target(info: dict[str, Any], task: str, job: Job) -> tuple[list[str], bool]:
    """The warnings on its quality, and whether it is below its floor."""
    own = [each for each in info.get("quality", ()) if each["task"] == task]
    warnings, accuracy = [*filter(None, map(quality.warning, own[:1]))], info["accuracy"]["test"]
    weak = job.floor is not None and accuracy is not None and accuracy < job.floor
    if weak:
        warnings.insert(
            0,
            f"The target's test {info.get('measure', 'accuracy')}, {accuracy:.3f}, is below its "
            f"floor of {job.floor}.",
        )
    return warnings, weak


def _labels(dataset: Dataset, ids: list[int], column: int | None) -> torch.Tensor:
    if not dataset.labelled:
        return torch.full((len(ids),), torch.nan)
    return dataset.labels[ids].reshape(len(ids), -1)[:, column or 0].float()


def _stored(
    found: targets.Trained, info: dict[str, Any], dataset: Dataset, job: Job
) -> StoredTarget:
    path = job.dataset.get("path")
    return StoredTarget(
        found.target.model.state_dict(),
        found.shape,
        [*dataset.classes],
        [*dataset.tasks],
        dict(dataset.featurisation),
        found.info if job.from_run else info,
        dataset.fingerprint,
        path and str(Path(str(path)).expanduser().resolve()),
    )


def set_up(job: Job) -> Setup:
    start, load = time.perf_counter(), loader()
    warnings = warned(*job.warnings)
    reported, tuning, available = _preflight(job, load)
    dataset, data, seconds = load(job), data_key(job, load), time.perf_counter() - start
    if dataset.summary:
        log.info(dataset.summary)
    warnings += warned(*dataset.warnings)
    found = targets.trained(dataset, job)
    target, info = found.target, targets.judged(found, dataset, job)
    task = dataset.tasks[target.column or 0] if dataset.tasks else ""
    if len(dataset.tasks) > 1:
        log.info("Explaining %r, of %d tasks. column= names another.", task, len(dataset.tasks))
    doubted, weak = _of_target(info, task, job)
    warnings += warned(*doubted)
    elsewhere = {c: targets.accuracy_on(target, load(job.overridden([c]))) for c in job.test_on}

    tuned = tune(job, load)
    if tuned and not {*tuning}.isdisjoint(reported):
        warnings += warned("Nothing is held out, so tuning saw instances that are reported.")
    record: Record = {
        "config": job.content,
        "data": data,
        "instances": len(reported),
        "instances_available": available,
        "explained": task,
        "dataset": _statistics(dataset),
        "target": {
            **info,
            "weights": target.fingerprint,
            "floor": job.floor,
            "below_floor": weak,
            "accuracy_on": elsewhere,
        },
        "tuned": tuned.get("values", {}),
        "tuning": tuned,
        "warnings": warnings,
        "seconds": {"data": seconds},
    }
    return Setup(
        job.changed(record["tuned"]),
        Bench.of(dataset, target, found.key, reported, job),
        record,
        _labels(dataset, reported, target.column),
        _stored(found, info, dataset, job),
        [*dataset.skipped],
        molecules_of(dataset, target) if job.report else None,
    )
