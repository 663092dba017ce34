"""From a user's graphs and nodes to `Instances`, and a target that is checked on them."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data, HeteroData

from gnnxai.core.graphs.collate import collate
from gnnxai.core.graphs.instances import MAX_EDGES, Instances, require_size
from gnnxai.core.graphs.neighbourhoods import CONTEXTS, Neighbourhoods
from gnnxai.core.model.checks import (
    PROBE,
    check,
    confirm_inputs,
    confirm_order,
    find_reach,
    probes,
)
from gnnxai.core.model.target import Target
from gnnxai.core.model.tolerance import FAILURES, close
from gnnxai.core.system.devices import in_range
from gnnxai.core.system.errors import DataError, GnnxaiError, UnsupportedError, log, require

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
    return [g for item in items for g in (as_graphs(item) if isinstance(item, Data) else [item])]


def as_integers(name: str, values: Any) -> list[int]:
    values = values.tolist() if hasattr(values, "tolist") else values
    values = list(values) if isinstance(values, Iterable) else [values]
    if values and all(hasattr(v, "__index__") and not isinstance(v, bool) for v in values):
        return [operator.index(value) for value in values]
    raise GnnxaiError(f"{name} must be one or more whole numbers; got {values[:5]}.")


def _node_instances(
    target: Target, data: Data, whole: Instances, nodes: list[int]
) -> tuple[Target, Instances]:
    for node in nodes:
        if not 0 <= node < whole.graph.num_nodes:
            last = whole.graph.num_nodes - 1
            raise DataError(f"Node {node} does not exist: the graph has nodes 0 to {last}.")
    index = Neighbourhoods(whole, both_ways=False)
    centres = torch.tensor(nodes, device=whole.device)

    def matches(instances: Instances, expected: Tensor) -> bool:
        try:
            return close(target.outputs(instances), expected)
        except FAILURES:
            return False

    degree = torch.from_numpy(index.in_ptr).diff().to(whole.device)
    linked = degree.nonzero()[:, 0]
    sample = linked[:: max(1, len(linked) // 16)][:16] if len(linked) else centres[:1]
    try:
        traits = check(target, index.cut(sample[:PROBE].tolist(), 2, "incoming"))
    except GnnxaiError:  # a model with a table of node embeddings needs every node
        first = centres[:1]
        traits = check(target, replace(whole, graph=replace(whole.graph, centre=first), ids=first))
    target, index.both_ways = target.having(traits), traits.both_ways
    if traits.hops and whole.graph.num_edges > MAX_EDGES:
        for node in nodes:  # one that is too large is refused before the whole graph runs
            index.crop(node, traits.hops, CONTEXTS[0])
    graph = replace(whole.graph, centre=centres)
    target = target.having(confirm_order(target, graph, centres))
    width = max([64, *(rows[0].numel() for rows in graph.store.node.values())])
    if graph.num_edges * width <= MAX_MESSAGES:
        confirm_inputs(target, graph, data, "the graph")
    logits = target.predict(replace(graph, centre=torch.cat([centres, sample])))
    expected, sampled = logits[: len(nodes)], logits[len(nodes) :]

    reach = traits.hops
    if reach is None:  # no layer tells its depth, so grow plain crops until they suffice
        for both_ways, reach in ((b, k) for b in (False, True) for k in range(1, MAX_HOPS + 1)):
            index.both_ways = both_ways
            if matches(index.cut(sample.tolist(), reach, None), sampled):
                target = target.having(hops=reach, both_ways=both_ways)
                break
        else:
            raise UnsupportedError("Cannot tell how far the model reaches. Pass hops= to Target.")
    for context in CONTEXTS:
        instances = index.cut(nodes, reach, context)
        if matches(instances, expected):
            if context == "whole":
                log.warning("The model reads beyond its hops, so each node runs the whole graph.")
            return target.having(reach=find_reach(target, instances, expected)), instances
    raise UnsupportedError("A node's instance does not give the whole graph's prediction.")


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
    return target, instances


def prepare(
    target: Target,
    graphs: Data | Iterable[Data],
    nodes: Any = None,
    directed: bool = False,
    ids: Sequence[int] | None = None,
) -> tuple[Target, Instances]:
    """The target with its traits on these graphs, and the instances."""
    graphs = as_graphs(graphs)
    with target.computing(), in_range(target.device):
        if target.task == "graph":
            require(nodes is None, 'nodes= is for task="node"; this target has task="graph".')
            return _graph_instances(target, graphs, directed, ids)
        require(len(graphs) == 1, f"A node task takes one graph; got {len(graphs)}.")
        require(nodes is not None, "A node task needs nodes=, the nodes to explain.")
        if isinstance(nodes, Tensor) and nodes.dtype == torch.bool:
            nodes = nodes.nonzero()[:, 0]
        whole = collate(graphs, directed, target.device, taken=target.signature.taken)
        return _node_instances(target, graphs[0], whole, as_integers("nodes", nodes))


def cut_truth(instances: Instances, masks: Any) -> Tensor:
    """Masks over each input graph's edges, cut to the candidate edges."""
    if hasattr(masks, "ndim") and masks.ndim == 1:
        shared = instances.graph.centre is not None or len(instances) == 1
        require(shared, "ground_truth must hold one mask per graph.")
        masks = [masks] * len(instances)
    masks = list(masks)
    require(
        len(masks) == len(instances),
        f"ground_truth has {len(masks)} masks for {len(instances)} instances.",
    )
    counts = torch.bincount(instances.graph.edge_owner[instances.candidates], minlength=len(masks))
    ids = instances.edge_ids[instances.candidates].split(counts.tolist())
    parts = []
    for i, (mask, edges) in enumerate(
        zip(masks, instances.input_sizes[:, 1].tolist(), strict=True)
    ):
        values = torch.as_tensor(mask, device=instances.device)
        if values.shape != (edges,) or not ((values[ids[i]] == 0) | (values[ids[i]] == 1)).all():
            raise DataError(
                f"ground_truth[{i}] must be 0 or 1 for each of its graph's {edges} edges; it has "
                f"shape {tuple(values.shape)}."
            )
        parts.append(values[ids[i]].bool())
    return torch.cat(parts)
