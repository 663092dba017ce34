"""From a user's graphs, nodes and links to `Instances`, and a target that is checked on them."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import to_edge_index

from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import MAX_EDGES, Instances, require_size
from gnnxai.core.graphs.neighbourhoods import CONTEXTS, Neighbourhoods
from gnnxai.core.graphs.types import TYPE
from gnnxai.core.model.checks import (
    PROBE,
    check,
    confirm_inputs,
    confirm_order,
    find_reach,
    probes,
)
from gnnxai.core.model.target import Target
from gnnxai.core.model.tolerance import FAILURES, UNCHANGED, close
from gnnxai.core.subjects import Subjects, without_pairs
from gnnxai.core.system.devices import in_range
from gnnxai.core.system.errors import DataError, GnnxaiError, UnsupportedError, listed, log, require

MAX_HOPS = 10
# PyG's own layers hold a message per edge, so they get a whole graph only up to this many values.
MAX_MESSAGES = 20_000_000


def as_graphs(graphs: Any) -> list[Data]:
    """One `Data` per graph, from a graph, a batch, or any collection or loader of those."""
    if isinstance(graphs, Batch):
        try:
            members = graphs.to_data_list()
        except RuntimeError as error:
            raise DataError(f"This Batch cannot be split into its graphs: {error}") from error
        if lost := set(graphs.keys()) - {"batch", "ptr", "num_nodes", *members[0].keys()}:
            log.warning(
                "Left out, since they were added after batching: %s.", ", ".join(sorted(lost))
            )
        return members
    if isinstance(graphs, Data) and graphs.batch is not None and graphs.batch.max() > 0:
        raise DataError("This Data object holds several graphs. Pass a list, or a PyG Batch.")
    if isinstance(graphs, Data | HeteroData):
        return [graphs]
    try:
        items = iter(graphs)
    except TypeError:
        raise DataError(f"Expected PyG Data objects; got {type(graphs).__name__}.") from None
    known = Data | HeteroData
    return [g for item in items for g in (as_graphs(item) if isinstance(item, known) else [item])]


def _with_edge_index(data: Any) -> Any:
    """A graph that has only PyG's sparse `adj_t`, with those edges as a list."""
    if not isinstance(data, Data) or "edge_index" in data or "adj_t" not in data:
        return data
    edges, weights = to_edge_index(data.adj_t)
    if weights is not None and not (weights == 1).all():
        raise DataError("adj_t holds weights. Pass the graph with edge_index and edge_weight.")
    data = copy.copy(data)
    data.edge_index = edges.flip(0)
    del data.adj_t
    return data


def _warned(target: Target, warning: str) -> Target:
    return target.having(warnings=(*target.traits.warnings, warning))


def _check_tasks(target: Target, instances: Instances, graphs: list[Any]) -> Target:
    """Labels with a column per output, in which none or several are set, are not of classes."""
    types = instances.graph.store.types
    holders = [graphs[0][types.about]] if types and isinstance(types.about, str) else graphs
    labels = [y for each in holders if isinstance(y := getattr(each, "y", None), Tensor)]
    if target.regression or target.column is not None or not labels or labels[0].dim() != 2:
        return target
    width = target.predict(instances.graph).size(1)
    rows = torch.cat([y.cpu().float() for y in labels if y.shape[1:] == labels[0].shape[1:]])
    binary = ((rows == 0) | (rows == 1) | rows.isnan()).all()
    if (
        rows.size(1) == width
        and not target.traits.one_column
        and binary
        and (rows.sum(1) != 1).any()
    ):
        return _warned(
            target,
            f"The graphs' y holds {width} independent labels, and the output is read as one "
            "softmax over classes. To explain one task, pass column= to Target.",
        )
    return target


@torch.no_grad()
def _without_idle(target: Target, instances: Instances, graph: Graph) -> Instances:
    """Less the relations that no mask reaches, and whose deletion changes nothing on `graph`."""
    if not target.traits.idle or target.traits.no_deletion:
        return instances
    types, expected = graph.store.edge[TYPE], target.predict(graph)
    active = torch.ones_like(types, dtype=torch.bool)
    for number in sorted(target.traits.idle):
        others = types != number
        if close(target.predict(graph.keep(others[graph.edge_rows])), expected, UNCHANGED):
            active &= others
    return instances.among(active[instances.graph.edge_rows])


def _own_messages(target: Target, graph: Graph, ids: list[int]) -> Target:
    assert graph.centre is not None
    (source, dest), (first, second), size = graph.edge_index, graph.centre.T, graph.num_nodes
    edges = torch.cat([source * size + dest, dest * size + source])
    if hit := torch.tensor(ids, device=graph.device)[
        torch.isin(first * size + second, edges)
    ].tolist():
        return _warned(
            target,
            f"The explained link is itself an edge of the graph for {listed(hit)}. It stays one, "
            "so the model sees what it is asked about.",
        )
    return target


def _centred_instances(
    target: Target, data: Data | HeteroData, whole: Instances, ids: list[int], ends: np.ndarray
) -> tuple[Target, Instances]:
    index, device = Neighbourhoods(whole, False, ends), whole.device

    def centred(chosen: list[int]) -> Graph:
        return replace(whole.graph, centre=torch.from_numpy(ends[chosen]).to(device))

    def matches(instances: Instances, expected: Tensor) -> bool:
        try:
            return close(target.outputs(instances), expected)
        except FAILURES:
            return False

    pool = np.arange(len(ends)) if target.task == "node" else np.array(ids)
    linked = pool[np.diff(index.in_ptr)[ends[pool]].reshape(len(pool), -1).any(1)].tolist()
    sample = linked[:: max(1, len(linked) // 16)][:16] or ids[:1]
    try:
        traits = check(target, index.cut(sample[:PROBE], 2, "incoming"))
    except GnnxaiError:  # a model with a table of node embeddings needs every node
        first = torch.tensor(ids[:1], device=device)
        traits = check(target, replace(whole, graph=centred(ids[:1]), ids=first))
    target, index.both_ways = target.having(traits), traits.both_ways
    if traits.hops and whole.graph.num_edges > MAX_EDGES:
        for each in ids:  # one that is too large is refused before the whole graph runs
            index.crop(each, traits.hops, CONTEXTS[0])
    graph = centred(ids)
    target = target.having(confirm_order(target, graph, torch.tensor(ids, device=device)))
    width = max([64, *(rows[0].numel() for rows in graph.store.node.values())])
    if graph.num_edges * width <= MAX_MESSAGES:
        confirm_inputs(target, graph, data, "the graph")
    if target.task == "link":
        target = _own_messages(target, graph, ids)
    if (active := _without_idle(target, whole, graph)) is not whole:
        index = Neighbourhoods(active, traits.both_ways, ends)
    logits = target.predict(centred(ids + sample))
    expected, sampled = logits[: len(ids)], logits[len(ids) :]

    reach = traits.hops
    if reach is None:  # no layer tells its depth, so grow plain crops until they suffice
        for both_ways, reach in ((b, k) for b in (False, True) for k in range(1, MAX_HOPS + 1)):
            index.both_ways = both_ways
            if matches(index.cut(sample, reach, None), sampled):
                target = target.having(hops=reach, both_ways=both_ways)
                break
        else:
            raise UnsupportedError("Cannot tell how far the model reaches. Pass hops= to Target.")
    for context in CONTEXTS:
        instances = index.cut(ids, reach, context)
        if matches(instances, expected):
            if context == "whole":
                log.warning(
                    "The model reads beyond its hops, so each %s runs the whole graph.", target.task
                )
            return target.having(reach=find_reach(target, instances, expected)), instances
    raise UnsupportedError(
        f"A {target.task}'s instance does not give the whole graph's prediction."
    )


def _graph_instances(
    target: Target, graphs: list[Data], directed: bool, ids: Sequence[int] | None
) -> tuple[Target, Instances]:
    for number, data in zip(ids or range(len(graphs)), graphs, strict=True):
        if isinstance(data, Data) and isinstance(edges := data.edge_index, Tensor):
            require_size(f"Graph {number}", edges.numel() // 2, "Explain a part of it.")
    instances = collate(graphs, directed, target.device, ids, target.signature.taken)
    chosen = probes(instances)
    target = target.having(check(target, instances.select(chosen)))
    target = target.having(confirm_order(target, instances.graph, instances.ids))
    for index in chosen.split(1):
        name = f"graph {int(instances.ids[index])}"
        confirm_inputs(target, instances.graph.take(index)[0], graphs[int(index)], name)
    return target, _without_idle(target, instances, instances.graph)


def prepare(
    target: Target,
    graphs: Any,
    subjects: Any = None,
    directed: bool = False,
    ids: Sequence[int] | None = None,
) -> tuple[Target, Instances]:
    """The target with its traits on these graphs, and the instances.

    `subjects` are the nodes or links to explain. `ids` number the graphs or the links.
    """
    graphs, task = [*map(_with_edge_index, as_graphs(graphs))], target.task
    with target.computing(), in_range(target.device):
        if task == "graph":
            target, instances = _graph_instances(target, graphs, directed, ids)
        else:
            require(len(graphs) == 1, f"A {task} task takes one graph; got {len(graphs)}.")
            asked, data = Subjects.of(task, graphs[0], subjects), graphs[0]
            data = without_pairs(data) if task == "link" and hasattr(data, "stores") else data
            whole = collate(
                [data], directed, target.device, None, target.signature.taken, asked.about
            )
            target, instances = _centred_instances(target, data, whole, *asked.table(whole, ids))
        first = instances.select(instances.ids.new_zeros(1))
        return target if task == "link" else _check_tasks(target, first, graphs), instances
