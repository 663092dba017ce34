"""What learned and gradient-based explainers read from instances."""

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.model.target import BY_NODES, Output, Target
from gnnxai.core.ops.segments import total
from gnnxai.core.system.errors import UnsupportedError


def float_features(target: Target, instances: Instances, method: str, flat: bool = False) -> None:
    x = instances.graph.store.node.get("x")
    if x is None or not x.is_floating_point() or (flat and x.dim() != 2):
        deletes = not target.traits.no_deletion and (
            target.traits.drops_nodes or not target.traits.no_edges
        )
        raise UnsupportedError(
            f"{method} needs node features `x` that are {'a matrix of ' if flat else ''}floats."
            + f" {BY_NODES}, and would work." * deletes
        )


def reads_features(target: Target, instances: Instances, method: str) -> None:
    """Refuse a model whose output has no gradient by `x`."""
    float_features(target, instances, method)
    graph = instances.graph.take(instances.ids.new_zeros(1))[0]
    x = graph.attribute("x")
    assert x is not None
    with torch.enable_grad():
        output = target.by_layers(graph, None, "message", {"x": x.clone().requires_grad_()})
    if not output.logits.requires_grad:
        raise UnsupportedError(f"{method} needs a model whose output has a gradient by `x`.")


def node_features(graph: Graph) -> Tensor:
    """Features for an explainer's own network: `x` as a float matrix, and the log degree.

    Without the degree such a network is blind on data sets whose features are constant.
    """
    degree = torch.bincount(graph.edge_index[1], minlength=graph.num_nodes).float().log1p()
    x = graph.attribute("x")
    columns = [] if x is None else [x.reshape(len(x), -1).float()]
    return torch.cat([*columns, degree[:, None]], dim=1)


def embeddings(target: Target, instances: Instances) -> Tensor:
    """All layers' node embeddings, side by side; the input features if the model shows none.

    An instance is exact at its centres only, so its rows come from the whole graph.
    """

    def read(part: Graph, output: Output) -> list[Tensor]:
        layers = [h.flatten(1).float() for h in output.embeddings]
        return [torch.cat(layers, dim=1) if layers else node_features(part)]

    graph, whole = instances.graph, instances.population
    if graph.centre is None or whole is None:
        return target.map(graph, read)[0]
    key = "embeddings", target.fingerprint, tuple(target.layers or ())
    return whole.constant(key, lambda: target.map(whole, read)[0])[graph.node_rows]


def end_features(h: Tensor, instances: Instances) -> list[Tensor]:
    """Each unit's two ends. A tied unit gives their larger and smaller values instead."""
    source, dest = (h.index_select(0, end) for end in instances.unit_ends)
    tied = instances.unit_size[:, None] > 1
    return [
        torch.where(tied, source.maximum(dest), source),
        torch.where(tied, source.minimum(dest), dest),
    ]


def graph_means(h: Tensor, graph: Graph) -> Tensor:
    """The mean of each member's node rows."""
    return (total(h.T, graph.batch, len(graph)) / graph.node_ptr.diff()).T


def column_scale(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and spread for standardising. The floor keeps near-constant columns from blowing up."""
    rows = rows if len(rows) else rows.new_zeros(1, rows.size(1))
    std = rows.std(0, correction=0)
    return rows.mean(0), std + 0.1 * std.mean() + 1e-8


def hops_from_centre(graph: Graph, limit: int = 50) -> Tensor:
    """Each node's distance to a centre, along edges in either direction; `limit` if far."""
    distance = torch.full_like(graph.batch, limit).masked_fill_(graph.central, 0)
    source, dest = torch.cat([graph.edge_index, graph.edge_index.flip(0)], dim=1)
    for hop in range(1, limit):
        reached = dest[(distance[source] == hop - 1) & (distance[dest] == limit)]
        if not len(reached):
            break
        distance[reached] = hop
    return distance
