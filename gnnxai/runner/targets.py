"""Built-in targets: trained once, then loaded from the cache."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import nn

from gnnxai.core.engine.learning import steady
from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built, seeded
from gnnxai.core.subjects import Subjects, without_pairs
from gnnxai.core.system.devices import deterministic
from gnnxai.core.system.errors import log
from gnnxai.core.system.parallel import one_thread
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.datasets.base import Dataset
from gnnxai.models.base import Shape
from gnnxai.models.regression import fit_values, r_squared
from gnnxai.models.training import train
from gnnxai.models.typed import TypedShape
from gnnxai.runner.config import Job
from gnnxai.runner.data import content_of, prepared
from gnnxai.runner.keys import key_of, training_key
from gnnxai.runner.sections import build, is_builtin, name_of


class Trained(NamedTuple):
    target: Target
    key: str  # a hash of the model's code, its weights and its data
    info: dict[str, Any]


def _shape(dataset: Dataset) -> Shape | TypedShape:
    first, outputs = dataset.graphs[0], len(dataset.classes) or 1
    if dataset.about is not None:
        widths = first.num_node_features
        return TypedShape(dataset.task, widths, first.edge_types, dataset.about, outputs)
    return Shape(
        dataset.task,
        tuple(first.x.shape[1:]),
        0 if first.edge_attr is None else first.edge_attr.size(1),
        outputs,
        constant=all(bool((graph.x == first.x[0]).all()) for graph in dataset.graphs),
    )


def new_model(dataset: Dataset, job: Job) -> nn.Module:
    shape = _shape(dataset)
    return built(lambda: build(job.model, shape), job.torch_device)


def _target(model: nn.Module, dataset: Dataset) -> Target:
    return Target(model, dataset.task, "logits" if dataset.classes else "regression")


def _training_graph(dataset: Dataset, device: torch.device) -> Graph:
    if dataset.task != "link":
        return collate(dataset.graphs, True, device, about=dataset.about).graph
    asked = Subjects.of("link", dataset.graphs[0], dataset.subjects(range(len(dataset))))
    whole = collate([without_pairs(dataset.graphs[0])], True, device, about=dataset.about)
    return replace(whole.graph, centre=torch.from_numpy(asked.table(whole, None)[1]).to(device))


def untrained(dataset: Dataset, job: Job) -> Target:
    """A stand-in for checks before training. Noise keeps zero biases from hiding the edges."""
    with seeded(0), torch.no_grad():
        model = new_model(dataset, job)
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return _target(model, dataset)


def target_key(dataset: Dataset, job: Job) -> str:
    parts = {"model": job.model, "train": job.train, "target_seed": job.target_seed}
    if not dataset.classes:
        parts["trainer"] = {"_target_": f"{fit_values.__module__}.fit_values"}
    return training_key(data=dataset.fingerprint, device=job.torch_device.type, **parts)


def trained(dataset: Dataset, job: Job) -> Trained:
    def fresh() -> nn.Module:
        model = new_model(dataset, job)
        return steady(model) if is_builtin(job.model) else model

    def compute() -> Bundle:
        log.info("Training %s on %s.", name_of(job.model), name_of(job.dataset))
        start, device = time.perf_counter(), job.torch_device
        # One thread makes the weights independent of how cores are shared among jobs.
        with one_thread(), deterministic(device):
            graph, labels = _training_graph(dataset, device), dataset.labels.to(device)
            given = fresh, graph, labels, dataset.split
            recipe, seed = build(job.train), job.target_seed
            state, accuracy, history = (
                train(*given, dataset.task != "graph", recipe, seed)
                if dataset.classes
                else fit_values(*given, recipe, seed)
            )
        info = {"accuracy": accuracy, "seconds": time.perf_counter() - start, "history": history}
        return info | ({} if dataset.classes else {"measure": "R²"}), state

    info, state = cached("targets", target_key(dataset, job), compute)
    with seeded(0):
        model = new_model(dataset, job)
    model.load_state_dict(state)
    key = key_of(model=job.model, state=state, data=content_of(dataset))
    return Trained(_target(model, dataset), key, info)


def accuracy_on(target: Target, dataset: Dataset) -> float:
    """Accuracy, or a regression's R², on another data set's test split."""
    test = dataset.split["test"]
    target, instances = prepared(dataset, target, test)
    found, labels = target.outputs(instances).cpu(), dataset.labels[test]
    if target.regression:
        return r_squared(found[:, 0], labels)
    return float((found.argmax(1) == labels).double().mean())
