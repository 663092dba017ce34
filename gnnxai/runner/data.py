"""A job's data set, and which of its instances are reported and which are tuned on."""

import difflib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import Target
from gnnxai.core.prepare import prepare
from gnnxai.core.subjects import cut_truth
from gnnxai.core.system.errors import GnnxaiError, log, require
from gnnxai.datasets.base import Dataset
from gnnxai.runner.config import Job
from gnnxai.runner.keys import digest
from gnnxai.runner.sections import Section, build, is_builtin, name_of

TUNING_SHARE = 5
POPULATION = 1000
T = TypeVar("T")
Loader = Callable[[Job], Dataset]


@lru_cache(maxsize=4)
def _builtin(section: str) -> Dataset:
    return build(json.loads(section))


def load_dataset(config: Section) -> Dataset:
    """Users' files are read anew, and built-in sets are shared."""
    section = config["dataset"]
    shared = is_builtin(section) and "path" not in section
    dataset = _builtin(json.dumps(section)) if shared else build(section)
    require(isinstance(dataset, Dataset), f"dataset={name_of(section)} must return a Dataset.")
    return dataset


def loader() -> Loader:
    """Loads a job's data set, once."""
    load = lru_cache(maxsize=3)(lambda text: load_dataset({"dataset": json.loads(text)}))
    return lambda job: load(json.dumps(job.dataset))


def sample(items: list[int], count: int | None) -> list[int]:
    """A seeded sample. A smaller one is part of every larger one."""
    return sorted(np.random.default_rng(0).permutation(items)[:count].tolist())


class Chosen(NamedTuple):
    reported: list[int]
    tuning: list[int]
    available: int  # how many would be reported without `limit` and `max_edges`


def _named(dataset: Dataset, wanted: list[Any]) -> list[int]:
    """A whole number is an id. Text is a name, in any case if none has it as written, or SMILES."""
    graphs, found = dataset.graphs if dataset.task == "graph" else (), []
    names = [str(graph.name) if "name" in graph else "" for graph in graphs]
    texts = [graph.smiles if "smiles" in graph else "" for graph in graphs]
    for each in wanted:
        text, is_id = str(each).strip(), type(each) is int and 0 <= each < len(dataset)
        own = [i for i, name in enumerate(names) if name == text]
        if is_id and own not in ([], [each]):
            log.warning(
                '%s is taken as an id. For the instance of that name, write "%s".', each, each
            )
        own = own or [i for i, name in enumerate(names) if name.casefold() == text.casefold()]
        own = [each] if is_id else own or [i for i, smiles in enumerate(texts) if smiles == text]
        if not (own and text):
            near = difflib.get_close_matches(text, dict.fromkeys(names[:20_000]))
            raise GnnxaiError(
                f"No instance is named {text!r}, and ids run from 0 to {len(dataset) - 1}."
                + f" Similar: {', '.join(map(repr, near))}." * bool(near)
                + " Its row may be among those skipped." * bool(dataset.skipped)
            )
        found += own
    return sorted({*found})


def usual_instances(dataset: Dataset) -> list[int]:
    """What a learned explainer is fitted on when only a few named instances are explained."""
    return sample(dataset.motif or dataset.split["test"], POPULATION)


def select(dataset: Dataset, job: Job, tunes: bool) -> Chosen:
    """Jobs report the same instances whether or not they tune, if enough are left to tune on."""
    require(
        job.max_edges is None or dataset.task == "graph", "max_edges applies to graph tasks only."
    )

    def within_limits(ids: list[int]) -> list[int]:
        cap = job.max_edges
        return sample(
            [i for i in ids if cap is None or dataset.graphs[i].num_edges <= cap], job.limit
        )

    if isinstance(job.instances, list):
        pool, others = _named(dataset, job.instances), dataset.motif or dataset.split["val"]
        tuning = sample(sorted({*others} - {*pool}) or others, max(1, len(others) // 4))
    elif dataset.split["val"] == dataset.split["test"]:  # nothing is trained, so none is held out
        pool = tuning = dataset.split["test"]
    elif job.instances == "test":
        pool = dataset.split["test"]
        tuning = sample(dataset.split["val"], max(1, len(pool) // (TUNING_SHARE - 1)))
    else:
        pool = dataset.motif if job.instances == "motif" else list(range(len(dataset)))
        require(pool, f"dataset={name_of(job.dataset)} has no motifs. Use instances=test.")
        share, rest = (
            max(1, len(pool) // TUNING_SHARE),
            sorted(set(pool) - set(within_limits(pool))),
        )
        if job.instances == "all" and (not tunes or len(rest) >= share):
            tuning = sample(rest, share) if tunes else []
        else:
            tuning = sample(pool, share)
            pool = sorted(set(pool) - set(tuning))
    reported = within_limits(pool)
    require(reported, "No instance is left to explain.")
    return Chosen(reported, sample(tuning, job.tune.limit), len(pool))


def _while_it_lives(compute: Callable[..., T]) -> Callable[..., T]:
    """Cache a function of a data set, without keeping the data set in memory."""
    known: WeakKeyDictionary[Dataset, dict[Any, T]] = WeakKeyDictionary()

    def cached(dataset: Dataset, *rest: Any) -> T:
        own = known.setdefault(dataset, {})
        return own[rest] if rest in own else own.setdefault(rest, compute(dataset, *rest))

    return cached


@_while_it_lives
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
        for truth in filter(None, (dataset.truth, *dataset.truths.values())):
            reported, tuning, _ = select(dataset, variant, tunes=bool(job.searched))
            parts += [digest(torch.as_tensor(truth(i))) for i in (*reported, *tuning)]
    return digest(parts)


@_while_it_lives
def _population(dataset: Dataset, device: torch.device, taken: frozenset[str] | None) -> Graph:
    graphs = [dataset.graphs[i] for i in sample(dataset.split["train"], POPULATION)]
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
    return level in dataset.truths or (dataset.truth is not None and level in ("edges", "nodes"))


def truth_of(dataset: Dataset, instances: Instances, level: str = "edges") -> Tensor | None:
    """The data set's truth at this level, or else its true edges, or the nodes that they touch."""
    if level in dataset.truths:
        given = [dataset.truths[level](i) for i in instances.ids.tolist()]
        return cut_truth(instances, given, level, signed=given[0].is_floating_point())
    if dataset.truth is None or not has_truth(dataset, level):
        return None
    truth = cut_truth(instances, [dataset.truth(i) for i in instances.ids.tolist()])
    if level == "edges":
        return truth
    edges = torch.zeros_like(instances.unit, dtype=torch.bool)
    edges[instances.candidates] = truth
    return instances.graph.touched(edges)[instances.candidate_nodes]
