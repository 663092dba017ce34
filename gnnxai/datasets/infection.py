"""Infection: each node's class is its distance from the infected nodes of a random digraph."""

from itertools import pairwise

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.datasets.base import Dataset, random_split

NODES, INFECTED, FAR = 1000, 50, 4


def load(seed: int = 0) -> Dataset:
    network = nx.fast_gnp_random_graph(NODES, 0.004, seed=seed, directed=True)
    column = {edge: i for i, edge in enumerate(network.edges)}
    infected = np.random.default_rng([seed, 1]).choice(NODES, INFECTED, replace=False).tolist()
    network.add_edges_from(("source", node) for node in infected)
    steps = nx.single_source_shortest_path_length(network, "source")
    labels = [min(steps.get(node, NODES) - 1, FAR) for node in range(NODES)]

    paths = {}
    for node in range(NODES):
        if 0 < labels[node] < FAR:
            shortest = list(nx.all_shortest_paths(network, "source", node))
            if len(shortest) == 1:
                paths[node] = [column[edge] for edge in pairwise(shortest[0][1:])]

    def truth(node: int) -> Tensor:
        mask = torch.zeros(len(column), dtype=torch.bool)
        mask[paths.get(node, [])] = True
        return mask

    y = torch.tensor(labels)
    x = torch.stack([y > 0, y == 0], dim=1).float()
    graph = Data(x=x, edge_index=torch.tensor(list(column)).T.contiguous(), y=y)
    classes = ("infected", "1 step", "2 steps", "3 steps", "4 or more")
    return Dataset("node", [graph], classes, random_split(NODES, seed), list(paths), truth)
