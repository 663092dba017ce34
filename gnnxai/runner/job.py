"""One job, top to bottom."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from gnnxai.core import quality
from gnnxai.core.doubts import widespread
from gnnxai.core.explanation import Explanation
from gnnxai.core.running import check_method
from gnnxai.core.scores import Doubt
from gnnxai.core.system.errors import UnsupportedError, log, require
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import entry, save_bundle, staged, write_text
from gnnxai.datasets.base import Dataset
from gnnxai.runner import targets
from gnnxai.runner.bench import Bench
from gnnxai.runner.config import Job
from gnnxai.runner.data import Chosen, Loader, data_key, has_truth, instances_of, loader, select
from gnnxai.runner.files import EFFECTS, LABELS, REPORT, SKIPPED, TABLE, context_of, write_files
from gnnxai.runner.record import RECORD, SCORES, VALUES, Record, provenance, write_record
from gnnxai.runner.reuse import fitted_explainer
from gnnxai.runner.sections import build
from gnnxai.runner.stored import EXPLAINER, StoredTarget
from gnnxai.runner.tuning import grid, tune

BASELINES = {"random": "gnnxai.explainers.random.Random", "prior": "gnnxai.explainers.prior.Prior"}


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


def _baselines(job: Job, bench: Bench) -> dict[str, Any]:
    found = {}
    for name in job.baselines:
        if name == "prior" and job.level != "edges":
            continue
        section = {"name": name, "_target_": BASELINES[name]}
        section |= {} if job.level == "edges" else {"level": job.level}
        plain = replace(
            job, explainer=section, align={"name": "none"}, sparsity={"name": "penalty"}
        )
        if job.explainer["_target_"] != BASELINES[name]:
            try:
                explained = bench.explain(plain)
            except UnsupportedError:  # prior is left out where it is undefined
                continue
            found[name] = {"metrics": bench.score(job, *explained)[0]}
    return found


def _warned(*warnings: str) -> list[str]:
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


def run_job(job: Job, folder: Path) -> tuple[Record, Explanation]:
    """Nothing in `folder` changes unless the job finishes."""
    start, load = time.perf_counter(), loader()
    warnings = _warned(*job.warnings)
    reported, tuning, available = _preflight(job, load)
    dataset, data, loaded = load(job), data_key(job, load), time.perf_counter()
    if dataset.summary:
        log.info(dataset.summary)
    warnings += _warned(*dataset.warnings)
    found = targets.trained(dataset, job)
    target, info = found.target, targets.judged(found, dataset, job)
    task = dataset.tasks[target.column or 0] if dataset.tasks else ""
    if len(dataset.tasks) > 1:
        log.info("Explaining %r, of %d tasks. column= names another.", task, len(dataset.tasks))
    doubted, weak = _of_target(info, task, job)
    warnings += _warned(*doubted)
    elsewhere = {c: targets.accuracy_on(target, load(job.overridden([c]))) for c in job.test_on}

    tuned = tune(job, load)
    if tuned and not {*tuning}.isdisjoint(reported):
        warnings += _warned("Nothing is held out, so tuning saw instances that are reported.")
    final = job.changed(tuned.get("values", {}))
    bench, fitted = (
        Bench.of(dataset, target, found.key, reported, job),
        fitted_explainer(final, target.fingerprint),
    )
    if job.from_run and not (fitted or final.build_explainer().fitted):
        log.info("The run has no explainer for these settings, so a new one is fitted here.")
    result, key = bench.explain(final, fitted)
    warnings += _warned(*result.warnings)
    metrics, values = bench.score(final, result, key)
    doubts = widespread(result.warnings)
    collapse = {Doubt.COLLAPSED, Doubt.FLAT}
    record = {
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
        "metrics": metrics,
        "baselines": _baselines(job, bench),
        "backend": result.backend,
        "approximation": result.approximation,
        "deterministic": result.deterministic and len(result.seeds) > 1,
        "collapsed": bool(collapse.intersection(doubts)),
        "doubts": [doubt.value[0] for doubt in doubts if doubt not in collapse],
        "warnings": warnings,
        "seconds": {
            "data": loaded - start,
            "explain": result.seconds,
            "job": time.perf_counter() - start,
        },
        **provenance(),
    }
    labels = _labels(dataset, reported, target.column)
    context = replace(context_of(record, reported, labels), target=bench.target)
    result = replace(result, context=context)
    with staged(
        folder, last=RECORD, replaces=(EXPLAINER, REPORT, TABLE, EFFECTS, SKIPPED)
    ) as scratch:
        result.save(scratch / SCORES)
        save_bundle(
            scratch / VALUES, {}, values | {"instances": torch.tensor(reported), LABELS: labels}
        )
        _stored(found, info, dataset, job).write(scratch)
        if fit := Bench.fit_of(key):
            save_bundle(scratch / EXPLAINER, *fit)
        if dataset.skipped:
            write_text(scratch / SKIPPED, csv_text([("line", "reason"), *dataset.skipped]))
        record = write_record(scratch, record)
    if job.report:
        write_files(record, result, dataset, folder)
    return record, result
