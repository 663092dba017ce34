"""One job, top to bottom."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gnnxai.core.explanation import Explanation
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.metric import Metric
from gnnxai.core.model.target import Target
from gnnxai.core.running import COLLAPSED, FLAT, run
from gnnxai.core.scores import Scores
from gnnxai.core.system.errors import UnsupportedError, log
from gnnxai.core.system.storage import Bundle, save_bundle
from gnnxai.datasets import Dataset
from gnnxai.runner import targets
from gnnxai.runner.cache import cached, entry, key_of
from gnnxai.runner.config import (
    Config,
    assignments,
    build,
    build_explainer,
    build_metrics,
    check_settings,
    method_sections,
    updated,
)
from gnnxai.runner.data import instances_of, load_dataset, select, truth_of
from gnnxai.runner.record import SCORES, VALUES, Record, provenance, write_record
from gnnxai.runner.tuning import grid, tune

BASELINES = {"random": "gnnxai.explainers.random.Random", "prior": "gnnxai.explainers.prior.Prior"}


@dataclass(frozen=True)
class _Bench:
    """A target with its instances: what the explainer and the baselines share."""

    target: Target
    weights: str
    instances: Instances
    truth: Tensor | None

    def explain(self, config: Config, quiet: bool = False) -> tuple[Explanation, str]:
        explainer, seeds, device = (
            build_explainer(config),
            tuple(config["seeds"]),
            self.target.device,
        )
        explainer.check(self.target, self.instances)

        def compute() -> Bundle:
            result = run(self.target, self.instances, explainer, seeds, quiet=True)
            meta = {"warnings": list(result.warnings), "seconds": result.seconds}
            return meta, {**result.raw.tensors(), "classes": result.classes}

        key = key_of(
            weights=self.weights,
            method=method_sections(config),
            ids=self.instances.ids.tolist(),
            options=[seeds, config["directed"] is True, device.type],
        )
        meta, stored = cached("scores", key, compute)
        tensors = {name: tensor.to(device) for name, tensor in stored.items()}
        classes = tensors.pop("classes")
        for warning in () if quiet else meta["warnings"]:
            log.warning(warning)
        details = tuple(meta["warnings"]), explainer.approximation, meta["seconds"]
        name = type(explainer).__name__
        return Explanation(
            self.instances, Scores(**tensors), classes, seeds, name, explainer, *details
        ), key

    def score(self, config: Config, result: Explanation, scores_key: str) -> Bundle:
        """Every metric's summaries and per-instance values."""
        summaries: dict[str, Any] = {}
        values: dict[str, Tensor] = {}
        for name, metric in build_metrics(config).items():

            def compute(metric: Metric = metric) -> Bundle:
                found = metric.measure(self.target, result, self.truth)
                return {k: v.summary() for k, v in found.items()}, {
                    k: v.values for k, v in found.items()
                }

            key = key_of(
                scores=scores_key, metric=config["metric"][name], dataset=config["dataset"]
            )
            summary, tensors = cached("metrics", key, compute)
            summaries |= summary
            values |= tensors
        return summaries, values


def _preflight(config: Config) -> tuple[Dataset, list[int], int]:
    """Refuse what cannot work before anything is trained."""
    check_settings(config)
    trials = grid(config)
    explainers = [build_explainer(updated(config, values)) for values in trials]
    metrics = build_metrics(config)
    build(config["train"])
    for changes in (config["tune"]["like"], *([item] for item in config["test_on"])):
        updated(config, assignments(changes))
    dataset = load_dataset(config)
    for metric in metrics.values():
        metric.check(dataset.truth is not None, regression=False)
    reported, _, available = select(dataset, config, tunes=trials != [{}])
    if not entry("targets", targets.target_key(dataset, config)).exists():
        stand_in = targets.untrained(dataset, config)
        instances = instances_of(dataset, stand_in, reported, config)
        for explainer in explainers:
            explainer.check(stand_in, instances)
    return dataset, reported, available


def _statistics(dataset: Dataset) -> dict[str, Any]:
    count = len(dataset.graphs)
    return {
        "task": dataset.task,
        "graphs": count,
        "classes": list(dataset.classes),
        "mean_nodes": sum(graph.num_nodes for graph in dataset.graphs) / count,
        "mean_directed_edges": sum(graph.num_edges for graph in dataset.graphs) / count,
        "features": dataset.graphs[0].x[0].numel(),
        "with_ground_truth": len(dataset.motif),
    }


def run_job(config: Config, folder: Path) -> tuple[Record, Explanation]:
    start = time.perf_counter()
    dataset, reported, available = _preflight(config)
    target, weights, info = targets.trained(dataset, config)
    warnings, accuracy, floor = list(dataset.warnings), info["accuracy"]["test"], config["floor"]
    weak = floor is not None and accuracy < floor
    if weak:
        warnings.append(
            f"The target's test accuracy, {accuracy:.3f}, is below its floor of {floor}."
        )
    for warning in warnings:
        log.warning(warning)
    elsewhere = {
        change: targets.accuracy_on(target, load_dataset(updated(config, assignments([change]))))
        for change in config["test_on"]
    }

    tuned = tune(config)
    final = updated(config, tuned.get("values", {}))
    instances = instances_of(dataset, target, reported, config)
    bench = _Bench(target, weights, instances, truth_of(dataset, instances))
    result, key = bench.explain(final)
    metrics, values = bench.score(final, result, key)

    baselines = {}
    for name in config["baselines"]:
        section = {"name": name, "_target_": BASELINES[name]}
        plain = {"explainer": section, "align": {"name": "none"}, "sparsity": {"name": "penalty"}}
        if config["explainer"]["_target_"] != BASELINES[name]:
            try:
                found = bench.explain(config | plain, quiet=True)
            except UnsupportedError:  # prior is left out where it is undefined
                continue
            baselines[name] = {"metrics": bench.score(config, *found)[0]}

    result.save(folder / SCORES)
    save_bundle(folder / VALUES, {}, {**values, "instances": torch.tensor(reported)})
    record = {
        "config": config,
        "instances": len(reported),
        "instances_available": available,
        "dataset": _statistics(dataset),
        "target": {**info, "floor": floor, "below_floor": weak, "accuracy_on": elsewhere},
        "tuned": tuned.get("values", {}),
        "tuning": tuned,
        "metrics": metrics,
        "baselines": baselines,
        "approximation": result.approximation,
        "deterministic": result.deterministic and len(result.seeds) > 1,
        "collapsed": any(warning.startswith((COLLAPSED, FLAT)) for warning in result.warnings),
        "warnings": [*warnings, *result.warnings],
        "seconds": {"explain": result.seconds, "job": time.perf_counter() - start},
        **provenance(),
    }
    return write_record(folder, record), result
