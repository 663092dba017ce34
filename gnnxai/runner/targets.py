"""Built-in targets: trained once, then loaded from the cache."""

import hashlib
import time
from typing import Any, NamedTuple

import torch
from torch import nn

from gnnxai.core.graphs.collate import collate
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import built, seeded
from gnnxai.core.prepare import prepare
from gnnxai.core.system.errors import log
from gnnxai.core.system.parallel import one_thread
from gnnxai.core.system.storage import Bundle
from gnnxai.datasets import Dataset
from gnnxai.models.base import Shape
from gnnxai.models.training import train
from gnnxai.runner.cache import cached, key_of
from gnnxai.runner.config import Config, build, device_of, name_of


class Trained(NamedTuple):
    target: Target
    weights: str  # a hash of them
    info: dict[str, Any]


def new_model(dataset: Dataset, config: Config) -> nn.Module:
    first = dataset.graphs[0]
    shape = Shape(
        dataset.task,
        tuple(first.x.shape[1:]),
        0 if first.edge_attr is None else first.edge_attr.size(1),
        len(dataset.classes),
        constant=all(bool((graph.x == first.x[0]).all()) for graph in dataset.graphs),
    )
    return built(lambda: build(config["model"], shape), device_of(config))


def untrained(dataset: Dataset, config: Config) -> Target:
    """A stand-in for checks before training. Noise keeps zero biases from hiding the edges."""
    with seeded(0), torch.no_grad():
        model = new_model(dataset, config)
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return Target(model, dataset.task)


def target_key(dataset: Dataset, config: Config) -> str:
    parts = {name: config[name] for name in ("model", "train", "target_seed")}
    return key_of(data=dataset.fingerprint, device=device_of(config).type, **parts)


def trained(dataset: Dataset, config: Config) -> Trained:
    def compute() -> Bundle:
        log.info("Training %s on %s.", name_of(config["model"]), name_of(config["dataset"]))
        start, device = time.perf_counter(), device_of(config)
        # One thread makes the weights independent of how cores are shared among jobs.
        with one_thread():
            state, accuracy, history = train(
                lambda: new_model(dataset, config),
                collate(dataset.graphs, True, device).graph,
                torch.cat([graph.y for graph in dataset.graphs]).to(device),
                dataset.split,
                dataset.task == "node",
                build(config["train"]),
                config["target_seed"],
            )
        return {
            "accuracy": accuracy,
            "seconds": time.perf_counter() - start,
            "history": history,
        }, state

    info, state = cached("targets", target_key(dataset, config), compute)
    with seeded(0):
        model = new_model(dataset, config)
    model.load_state_dict(state)
    digest = hashlib.sha256(b"".join(t.cpu().numpy().tobytes() for t in state.values()))
    weights = key_of(model=config["model"], digest=digest.hexdigest(), data=dataset.fingerprint)
    return Trained(Target(model, dataset.task), weights, info)


def accuracy_on(target: Target, dataset: Dataset) -> float:
    """Accuracy on another data set's test split."""
    test, labels = dataset.split["test"], torch.cat([graph.y for graph in dataset.graphs])
    if dataset.task == "node":
        instances = prepare(target, dataset.graphs, test)
    else:
        instances = prepare(target, [dataset.graphs[i] for i in test])
    return float((target.predict(instances.graph).argmax(1).cpu() == labels[test]).double().mean())
