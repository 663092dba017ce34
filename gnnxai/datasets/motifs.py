"""Shapes, and planting them on a base graph for node classification."""

from collections.abc import Sequence

import networkx as nx
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.datasets.base import Dataset, random_split, undirected

Edges = list[tuple[int, int]]

HOUSE: Edges = [(0, 1), (1, 2), (2, 3), (3, 0), (4, 0), (4, 1)]
GRID: Edges = list(nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3)).edges)
CYCLE: Edges = list(nx.cycle_graph(6).edges)
FEATURES = 10


def plant(
    base: nx.Graph,
    motif: Edges,
    labels: Sequence[int],
    sites: Sequence[int],
    classes: Sequence[str],
    seed: int,
) -> Dataset:
    """Join node 0 of one copy of `motif` to each site. Those joining nodes are explained."""
    edges, y = list(base.edges), [0] * len(base)
    copy = [-1] * len(base)
    first = []
    for number, site in enumerate(sites):
        offset = len(y)
        edges += [(u + offset, v + offset) for u, v in motif] + [(offset, int(site))]
        y += labels
        copy += [number] * len(labels)
        first.append(offset)
    graph = Data(x=torch.ones(len(y), FEATURES), edge_index=undirected(edges), y=torch.tensor(y))
    source, dest = torch.tensor(copy)[graph.edge_index]

    def truth(node: int) -> Tensor:
        return (source == copy[node]) & (dest == copy[node]) & (source >= 0)

    return Dataset("node", [graph], classes, random_split(len(y), seed), first, truth)
