"""A job's data set, and which of its instances are reported and which are tuned on."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.prepare import prepare
from gnnxai.core.subjects import cut_truth
from gnnxai.core.system.errors import require
from gnnxai.datasets.base import Dataset
from gnnxai.runner.config import Job
from gnnxai.runner.keys import digest
from gnnxai.runner.sections import build, is_builtin, name_of

TUNING_SHARE = 5
POPULATION = 1000
Loader = Callable[[Job], Dataset]


@lru_cache(maxsize=4)
def _builtin(section: str) -> Dataset:
    return build(json.loads(section))


def loader() -> Loader:
    """Loads a job's data set. Each loader reads users' files anew; built-in sets are shared."""

    @lru_cache(maxsize=3)
    def load(text: str) -> Dataset:
        section = json.loads(text)
        dataset = (
            _builtin(text) if is_builtin(section) and "path" not in section else build(section)
        )
        require(isinstance(dataset, Dataset), f"dataset={name_of(section)} must return a Dataset.")
        return dataset

    return lambda job: load(json.dumps(job.dataset))


def _sample(items: list[int], count: int | None) -> list[int]:
    """A seeded sample. A smaller one is part of every larger one."""
    return sorted(np.random.default_rng(0).permutation(items)[:count].tolist())


class Chosen(NamedTuple):
    reported: list[int]
    tuning: list[int]
    available: int  # how many would be reported without `limit` and `max_edges`


def select(dataset: Dataset, job: Job, tunes: bool) -> Chosen:
    """Jobs report the same instances whether or not they tune, if enough are left to tune on."""
    require(
        job.max_edges is None or dataset.task == "graph", "max_edges applies to graph tasks only."
    )

    def within_limits(ids: list[int]) -> list[int]:
        cap = job.max_edges
        return _sample(
            [i for i in ids if cap is None or dataset.graphs[i].num_edges <= cap], job.limit
        )

    if job.instances == "test":
        pool = dataset.split["test"]
        tuning = _sample(dataset.split["val"], max(1, len(pool) // (TUNING_SHARE - 1)))
    else:
        pool = dataset.motif if job.instances == "motif" else list(range(len(dataset)))
        require(pool, f"dataset={name_of(job.dataset)} has no motifs. Use instances=test.")
        share, rest = (
            max(1, len(pool) // TUNING_SHARE),
            sorted(set(pool) - set(within_limits(pool))),
        )
        if job.instances == "all" and (not tunes or len(rest) >= share):
            tuning = _sample(rest, share) if tunes else []
        else:
            tuning = _sample(pool, share)
            pool = sorted(set(pool) - set(tuning))
    reported = within_limits(pool)
    require(reported, "No instance is left to explain.")
    return Chosen(reported, _sample(tuning, job.tune.limit), len(pool))


@lru_cache(maxsize=4)
def content_of(dataset: Dataset) -> str:
    """A hash of everything but the truth. `fingerprint` covers only what training reads."""
    plain = str | int | float | list
    stores = (store for graph in dataset.graphs for store in graph.stores)
    rest = [{k: v for k, v in store.items() if isinstance(v, plain)} for store in stores]
    return digest(dataset.fingerprint, list(dataset.classes), list(dataset.warnings), rest)


def data_key(job: Job, load: Loader) -> str:
    """A hash of all data that the job reads, with the truth of the instances that it may use."""
    parts: list[object] = [content_of(load(job.overridden([change]))) for change in job.test_on]
    for variant in (job, job.overridden(job.tune.like)) if job.tune.like else (job,):
        dataset = load(variant)
        parts.append(content_of(dataset))
        if dataset.truth is not None:
            reported, tuning, _ = select(dataset, variant, tunes=bool(job.searched))
            parts += [digest(torch.as_tensor(dataset.truth(i))) for i in (*reported, *tuning)]
    return digest(parts)


@lru_cache(maxsize=1)
def _population(dataset: Dataset, device: torch.device, taken: frozenset[str] | None) -> Graph:
    graphs = [dataset.graphs[i] for i in _sample(dataset.split["train"], POPULATION)]
    return collate(graphs, True, device, taken=taken).graph


def prepared(
    dataset: Dataset, target: Target, ids: list[int], directed: bool = False
) -> tuple[Target, Instances]:
    """The target as checked on these instances, and the instances."""
    if dataset.task == "graph":
        return prepare(target, [dataset.graphs[i] for i in ids], None, directed, ids)
    return prepare(target, dataset.graphs, dataset.subjects(ids), directed, ids)


def instances_of(
    dataset: Dataset, target: Target, ids: list[int], job: Job
) -> tuple[Target, Instances]:
    """`prepared`, with training graphs as the wider data."""
    target, instances = prepared(dataset, target, ids, job.directed is True)
    if dataset.task != "graph":
        return target, instances
    population = _population(dataset, target.device, target.signature.taken)
    return target, replace(instances, population=replace(population))


def has_truth(dataset: Dataset, level: str) -> bool:
    return dataset.truth is not None and level in ("edges", "nodes")


def truth_of(dataset: Dataset, instances: Instances, level: str = "edges") -> Tensor | None:
    """The data set's true edges, or the nodes that they touch."""
    if dataset.truth is None or not has_truth(dataset, level):
        return None
    truth = cut_truth(instances, [dataset.truth(i) for i in instances.ids.tolist()])
    if level == "edges":
        return truth
    edges = torch.zeros_like(instances.unit, dtype=torch.bool)
    edges[instances.candidates] = truth
    return instances.graph.touched(edges)[instances.candidate_nodes]
