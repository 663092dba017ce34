"""A job's target: trained once and then loaded from the cache, or given as weights."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gnnxai.core.engine.call import Call
from gnnxai.core.engine.learning import steady
from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.quality import by_task, qualities
from gnnxai.core.subjects import Subjects, without_pairs
from gnnxai.core.system.devices import deterministic
from gnnxai.core.system.errors import log, require
from gnnxai.core.system.parallel import one_thread
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.datasets.base import Dataset
from gnnxai.models.properties import fit_properties
from gnnxai.models.regression import fit_values, r_squared
from gnnxai.models.training import train
from gnnxai.runner.checkpoints import load_weights, read_weights
from gnnxai.runner.config import Job
from gnnxai.runner.data import content_of, prepared
from gnnxai.runner.keys import key_of, training_key
from gnnxai.runner.models import AnyShape, new_model, shape_of
from gnnxai.runner.sections import build, is_builtin, name_of
from gnnxai.runner.stored import StoredTarget, as_target

PART = 10_000  # instances that are held at once


class Trained(NamedTuple):
    target: Target
    key: str  # a hash of the model's code, its weights and its data
    info: dict[str, Any]
    shape: AnyShape


def _target(model: nn.Module, dataset: Dataset, job: Job) -> Target:
    return as_target(model, dataset.task, dataset.classes, job.column_among(dataset.tasks))


def _training_graph(dataset: Dataset, device: torch.device) -> Graph:
    if dataset.task != "link":
        return collate(dataset.graphs, True, device, about=dataset.about).graph
    asked = Subjects.of("link", dataset.graphs[0], dataset.subjects(range(len(dataset))))
    whole = collate([without_pairs(dataset.graphs[0])], True, device, about=dataset.about)
    return replace(whole.graph, centre=torch.from_numpy(asked.table(whole, None)[1]).to(device))


def untrained(dataset: Dataset, job: Job) -> Target:
    """A stand-in for checks before training. Noise keeps zero biases from hiding the edges."""
    with seeded(0), torch.no_grad():
        model = new_model(job.model, shape_of(dataset), job.torch_device)
        for weight in model.parameters():
            if not nn.parameter.is_lazy(weight):
                weight.add_(0.1 * torch.randn_like(weight))
    return _target(model, dataset, job)


def _has_properties(dataset: Dataset) -> bool:
    return dataset.task == "graph" and bool(dataset.tasks or not dataset.classes)


def target_key(dataset: Dataset, job: Job) -> str:
    parts = {"model": job.model, "train": job.train, "target_seed": job.target_seed}
    if _has_properties(dataset) or not dataset.classes:
        trainer = fit_properties if _has_properties(dataset) else fit_values
        parts["trainer"] = {"_target_": f"{trainer.__module__}.{trainer.__name__}"}
    return training_key(data=dataset.fingerprint, device=job.torch_device.type, **parts)


def _outputs(model: nn.Module, dataset: Dataset, ids: list[int]) -> Tensor:
    """The model's own output, with all of its columns."""
    target = Target(model, dataset.task, "regression")
    if dataset.task != "graph":  # one pass over the whole graph, as in training
        with torch.no_grad(), target.computing():
            return target.engine(Call(_training_graph(dataset, target.device))).cpu()[ids]
    parts = (prepared(dataset, target, ids[n : n + PART]) for n in range(0, len(ids), PART))
    return torch.cat([checked.outputs(instances).cpu() for checked, instances in parts])


def _accuracy(outputs: Tensor, labels: Tensor, regression: bool) -> float | None:
    """Or R², as the mean over the tasks that have one."""
    each = [
        r_squared(own, wanted) if regression else float((own.argmax(1) == wanted).double().mean())
        for own, wanted in by_task(outputs, labels, regression)
        if len(wanted)
    ]
    each = [value for value in each if math.isfinite(value)]
    return sum(each) / len(each) if each else None


def _measured(model: nn.Module, dataset: Dataset, on: str, splits: list[str]) -> dict[str, Any]:
    """The `accuracy` of these splits, and the test split's `quality`."""
    if not dataset.labelled:
        return {"accuracy": {"test": None}, "quality": []}
    split, regression = dataset.split, not dataset.classes
    pairs = {k: (_outputs(model, dataset, split[k]), dataset.labels[split[k]]) for k in splits}
    seen = dataset.labels[split["train"]]
    return {
        "accuracy": {name: _accuracy(*pair, regression) for name, pair in pairs.items()},
        "quality": qualities(*pairs["test"], seen, regression, dataset.tasks, on),
    }


def _train(dataset: Dataset, job: Job, shape: AnyShape) -> Bundle:
    def fresh() -> nn.Module:
        model = new_model(job.model, shape, job.torch_device)
        return steady(model) if is_builtin(job.model) else model

    log.info("Training %s on %s.", name_of(job.model), name_of(job.dataset))
    start, device, accuracy = time.perf_counter(), job.torch_device, dict[str, float]()
    # One thread makes the weights independent of how cores are shared among jobs.
    with one_thread(), deterministic(device):
        graph, labels = _training_graph(dataset, device), dataset.labels.to(device)
        given = fresh, graph, labels, dataset.split
        recipe, seed = build(job.train), job.target_seed
        if _has_properties(dataset):
            state, history = fit_properties(*given, len(dataset.classes), recipe, seed)
        elif dataset.classes:
            state, accuracy, history = train(*given, dataset.task != "graph", recipe, seed)
        else:
            state, accuracy, history = fit_values(*given, recipe, seed)
    return {"accuracy": accuracy, "seconds": time.perf_counter() - start, "history": history}, state


def trained(dataset: Dataset, job: Job) -> Trained:
    if job.from_run is not None:
        stored = StoredTarget.read(Path(job.from_run))
        require(
            "like" in job.dataset or dataset.fingerprint == stored.data,
            f"The data of {job.from_run} has changed since. To explain it as a new file, name it "
            "with dataset.path.",
        )
        shape, state, info, source = stored.shape, stored.state, stored.info, job.from_run
    elif job.checkpoint is not None:
        shape, source = shape_of(dataset), job.checkpoint
        info, state = (
            {"accuracy": {}, "seconds": 0, "history": []},
            read_weights(Path(source).expanduser()),
        )
    else:
        shape, source = shape_of(dataset), "The cached target"
        info, state = cached(
            "targets", target_key(dataset, job), lambda: _train(dataset, job, shape)
        )
    with seeded(0):
        model = new_model(job.model, shape, job.torch_device)
    load_weights(model, state, source)
    column = job.column_among(dataset.tasks)
    key = key_of(model=job.model, state=state, data=content_of(dataset), column=column)
    info = info | ({} if dataset.classes else {"measure": "R²"})
    return Trained(_target(model, dataset, job), key, info, shape)


def judged(found: Trained, dataset: Dataset, job: Job) -> dict[str, Any]:
    """The target's `info`, with its quality where that is wanted and not yet known."""
    info, model = found.info, found.target.model
    if "like" in job.dataset:
        here = _measured(model, dataset, "the new file", ["test"])["quality"]
        return info | {"quality": [*info.get("quality", ()), *here]}
    if "quality" in info or (info["accuracy"] and not (dataset.summary or job.report)):
        return info
    here = _measured(
        model, dataset, "the test split", ["test"] if info["accuracy"] else [*dataset.split]
    )
    return info | here | {"accuracy": here["accuracy"] | info["accuracy"]}


def require_labels(dataset: Dataset, job: Job) -> None:
    require(
        dataset.labelled or job.checkpoint or job.from_run,
        f"{job.dataset.get('path', name_of(job.dataset))} has no labels, so no target can be "
        "trained. Name their column with dataset.label_column, or give a trained model with "
        "from_run= or checkpoint=.",
    )


def accuracy_on(target: Target, dataset: Dataset) -> float | None:
    """Accuracy, or a regression's R², on another data set's test split."""
    test = dataset.split["test"]
    return _accuracy(_outputs(target.model, dataset, test), dataset.labels[test], target.regression)
