"""The candidate part of instances as a plain undirected graph, for explainers' own networks."""

import torch
from torch import Tensor

from gnnxai.core.graphs.graph import Graph
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.segments import total
from gnnxai.core.ops.sparse import product


def skeleton(instances: Instances) -> Graph:
    """Without context, loops or parallel edges. `node_rows` point at the instances' nodes."""
    graph, size = instances.graph, instances.graph.num_nodes
    ends = instances.unit_ends[:, instances.unit_ends[0] != instances.unit_ends[1]]
    keys = torch.cat([ends[0] * size + ends[1], ends[1] * size + ends[0]]).unique()
    nodes, edges = (torch.arange(n, device=graph.device) for n in (size, len(keys)))
    edge_index = torch.stack([keys % size, keys // size])
    whole = Graph(
        graph.store, edge_index, graph.batch, nodes, edges, graph.graph_rows, graph.centre
    )
    return whole.keep_nodes(instances.candidate_nodes)


def smooth(graph: Graph, x: Tensor) -> Tensor:
    """Â x, with Â the symmetrically normalised adjacency with loops."""

    def weights() -> tuple[Tensor, Tensor]:
        source, dest = graph.edge_index
        scale = (total(x.new_ones(len(dest)), dest, graph.num_nodes) + 1).rsqrt()
        return scale[source] * scale[dest], scale.square()[:, None]

    edges, loops = graph.constant("smooth", weights)
    source, dest = graph.edge_index
    return torch.addcmul(product(x, edges, source, dest, graph.num_nodes), x, loops)
