"""From a user's graphs and nodes to checked `Instances`."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData

from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.graphs.neighbourhoods import CONTEXTS, Neighbourhoods
from gnnxai.core.model.checks import check, close
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import DataError, GnnxaiError, UnsupportedError, log, require

PROBE = 4
MAX_HOPS = 10


def as_graphs(graphs: Data | Iterable[Data]) -> list[Data]:
    if isinstance(graphs, Batch):
        return graphs.to_data_list()
    if isinstance(graphs, Data) and graphs.batch is not None and graphs.batch.max() > 0:
        raise DataError("This Data object holds several graphs. Pass a list, or a PyG Batch.")
    return [graphs] if isinstance(graphs, Data | HeteroData) else list(graphs)


def as_integers(name: str, values: Any) -> list[int]:
    values = values.tolist() if hasattr(values, "tolist") else values
    values = list(values) if isinstance(values, Iterable) else [values]
    if values and all(hasattr(v, "__index__") and not isinstance(v, bool) for v in values):
        return [operator.index(value) for value in values]
    raise GnnxaiError(f"{name} must be one or more whole numbers; got {values[:5]}.")


def _probe(instances: Instances) -> Tensor:
    """A few instances of middling size, with edges if any has them."""
    edges = instances.graph.edge_ptr.diff()
    order = edges.argsort(stable=True)[min(int((edges == 0).sum()), len(edges) - 1) :]
    return order[max(0, (len(order) - PROBE) // 2) :][:PROBE]


def _node_instances(target: Target, whole: Instances, nodes: list[int]) -> Instances:
    for node in nodes:
        if not 0 <= node < whole.graph.num_nodes:
            last = whole.graph.num_nodes - 1
            raise DataError(f"Node {node} does not exist: the graph has nodes 0 to {last}.")
    traits, index = target.traits, Neighbourhoods(whole, target.traits.both_ways)
    centres = torch.tensor(nodes, device=whole.device)

    def matches(instances: Instances, expected: Tensor) -> bool:
        try:
            return close(target.predict(instances.graph), expected)
        except (RuntimeError, IndexError, UnsupportedError):
            return False

    degree = torch.from_numpy(index.in_ptr).diff().to(whole.device)
    linked = degree.nonzero()[:, 0]
    sample = linked[:: max(1, len(linked) // 16)][:16] if len(linked) else centres[:1]
    if not traits.checked:
        near = index.cut(sample[:PROBE].tolist(), 2, "incoming")
        try:
            check(target, near.graph)
        except GnnxaiError:  # a model with a table of node embeddings needs every node
            check(target, replace(whole.graph, centre=sample[:1]))
        index.both_ways = traits.both_ways
    logits = target.predict(replace(whole.graph, centre=torch.cat([centres, sample])))
    expected, sampled = logits[: len(nodes)], logits[len(nodes) :]

    if traits.hops is None:  # no layer tells its depth, so grow plain crops until they suffice
        for both_ways, hops in ((b, k) for b in (False, True) for k in range(1, MAX_HOPS + 1)):
            index.both_ways = both_ways
            if matches(index.cut(sample.tolist(), hops, None), sampled):
                traits.hops, traits.both_ways = hops, both_ways
                break
        else:
            raise UnsupportedError("Cannot tell how far the model reaches. Pass hops= to Target.")
    for context in CONTEXTS:
        instances = index.cut(nodes, traits.hops, context)
        if matches(instances, expected):
            if context == "whole":
                log.warning("The model reads beyond its hops, so each node runs the whole graph.")
            return instances
    raise UnsupportedError("A node's instance does not give the whole graph's prediction.")


def prepare(
    target: Target,
    graphs: Data | Iterable[Data],
    nodes: Any = None,
    directed: bool = False,
    ids: Sequence[int] | None = None,
) -> Instances:
    """Collate, and check the target's assumptions on first use."""
    graphs = as_graphs(graphs)
    if target.task == "graph":
        require(nodes is None, 'nodes= is for task="node"; this target has task="graph".')
        instances = collate(graphs, directed, target.device, ids)
        if not target.traits.checked:
            check(target, instances.graph.take(_probe(instances))[0])
        return instances
    require(len(graphs) == 1, f"A node task takes one graph; got {len(graphs)}.")
    require(nodes is not None, "A node task needs nodes=, the nodes to explain.")
    if isinstance(nodes, Tensor) and nodes.dtype == torch.bool:
        nodes = nodes.nonzero()[:, 0]
    whole = collate(graphs, directed, target.device)
    return _node_instances(target, whole, as_integers("nodes", nodes))
