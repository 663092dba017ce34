"""A job's data set, and which of its instances are reported and which are tuned on."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.api import cut_truth
from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.prepare import prepare
from gnnxai.core.system.errors import require
from gnnxai.datasets import Dataset
from gnnxai.runner.config import Config, build, name_of

TUNING_SHARE = 5
POPULATION = 1000


@lru_cache(maxsize=2)
def _load(section: str) -> Dataset:
    return build(json.loads(section))


def load_dataset(config: Config) -> Dataset:
    """The jobs of a sweep share built-in data sets. A user's files are read every time."""
    section = config["dataset"]
    return build(section) if "path" in section else _load(json.dumps(section))


def _sample(items: list[int], count: int | None) -> list[int]:
    """A seeded sample. A smaller one is part of every larger one."""
    return sorted(np.random.default_rng(0).permutation(items)[:count].tolist())


class Selection(NamedTuple):
    reported: list[int]
    tuning: list[int]
    available: int  # how many would be reported without `limit` and `max_edges`


def select(dataset: Dataset, config: Config, tunes: bool) -> Selection:
    """`motif` always holds out its tuning share, so that all rows of a table share instances."""
    if config["instances"] == "test":
        reported = dataset.split["test"]
        tuning = _sample(dataset.split["val"], max(1, len(reported) // (TUNING_SHARE - 1)))
    else:
        motif = config["instances"] == "motif"
        pool = dataset.motif if motif else list(range(len(dataset)))
        require(pool, f"dataset={name_of(config['dataset'])} has no motifs. Use instances=test.")
        tuning = _sample(pool, max(1, len(pool) // TUNING_SHARE)) if motif or tunes else []
        reported = sorted(set(pool) - set(tuning))
    available, cap = len(reported), config["max_edges"]
    if cap is not None:
        require(dataset.task == "graph", "max_edges applies to graph tasks only.")
        reported = [i for i in reported if dataset.graphs[i].num_edges <= cap]
    require(reported, "No instance is left to explain.")
    return Selection(
        _sample(reported, config["limit"]), _sample(tuning, config["tune"]["limit"]), available
    )


@lru_cache(maxsize=1)
def _population(dataset: Dataset, device: torch.device) -> Graph:
    graphs = [dataset.graphs[i] for i in _sample(dataset.split["train"], POPULATION)]
    return collate(graphs, True, device).graph


def instances_of(dataset: Dataset, target: Target, ids: list[int], config: Config) -> Instances:
    directed = config["directed"] is True
    if dataset.task == "node":
        return prepare(target, dataset.graphs, ids, directed)
    instances = prepare(target, [dataset.graphs[i] for i in ids], None, directed, ids)
    return replace(instances, population=replace(_population(dataset, target.device)))


def truth_of(dataset: Dataset, instances: Instances) -> Tensor | None:
    if dataset.truth is None:
        return None
    return cut_truth(instances, [dataset.truth(i) for i in instances.ids.tolist()])
