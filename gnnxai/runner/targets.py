"""Built-in targets: trained once, then loaded from the cache."""

import time
from typing import Any, NamedTuple

import torch
from torch import nn

from gnnxai.core.engine.learning import steady
from gnnxai.core.graphs.collate import collate
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built, seeded
from gnnxai.core.prepare import prepare
from gnnxai.core.system.devices import deterministic
from gnnxai.core.system.errors import log
from gnnxai.core.system.parallel import one_thread
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.datasets.base import Dataset
from gnnxai.models.base import Shape
from gnnxai.models.training import train
from gnnxai.runner.config import Job
from gnnxai.runner.data import content_of
from gnnxai.runner.keys import key_of, training_key
from gnnxai.runner.sections import build, is_builtin, name_of


class Trained(NamedTuple):
    target: Target
    key: str  # a hash of the model's code, its weights and its data
    info: dict[str, Any]


def new_model(dataset: Dataset, job: Job) -> nn.Module:
    first = dataset.graphs[0]
    shape = Shape(
        dataset.task,
        tuple(first.x.shape[1:]),
        0 if first.edge_attr is None else first.edge_attr.size(1),
        len(dataset.classes),
        constant=all(bool((graph.x == first.x[0]).all()) for graph in dataset.graphs),
    )
    return built(lambda: build(job.model, shape), job.torch_device)


def untrained(dataset: Dataset, job: Job) -> Target:
    """A stand-in for checks before training. Noise keeps zero biases from hiding the edges."""
    with seeded(0), torch.no_grad():
        model = new_model(dataset, job)
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return Target(model, dataset.task)


def target_key(dataset: Dataset, job: Job) -> str:
    parts = {"model": job.model, "train": job.train, "target_seed": job.target_seed}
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
            state, accuracy, history = train(
                fresh,
                collate(dataset.graphs, True, device).graph,
                torch.cat([graph.y for graph in dataset.graphs]).to(device),
                dataset.split,
                dataset.task == "node",
                build(job.train),
                job.target_seed,
            )
        return {
            "accuracy": accuracy,
            "seconds": time.perf_counter() - start,
            "history": history,
        }, state

    info, state = cached("targets", target_key(dataset, job), compute)
    with seeded(0):
        model = new_model(dataset, job)
    model.load_state_dict(state)
    key = key_of(model=job.model, state=state, data=content_of(dataset))
    return Trained(Target(model, dataset.task), key, info)


def accuracy_on(target: Target, dataset: Dataset) -> float:
    """Accuracy on another data set's test split."""
    test, labels = dataset.split["test"], torch.cat([graph.y for graph in dataset.graphs])
    if dataset.task == "node":
        target, instances = prepare(target, dataset.graphs, test)
    else:
        target, instances = prepare(target, [dataset.graphs[i] for i in test])
    return float((target.predict(instances.graph).argmax(1).cpu() == labels[test]).double().mean())
