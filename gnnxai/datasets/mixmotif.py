"""MixMotif: the motif gives the label, and with bias γ the base graph gives it away."""

from functools import cache

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from gnnxai.core.system.errors import require_number
from gnnxai.datasets.base import Dataset, random_split, undirected
from gnnxai.datasets.motifs import CYCLE, FEATURES, GRID, HOUSE

PER_CLASS = 1000


@cache
def _shape(edges: tuple[tuple[int, int], ...]) -> str:
    """Equal for isomorphic graphs, and on these graphs for no others."""
    graph = nx.Graph(edges)
    nx.set_node_attributes(graph, dict(graph.degree), "degree")
    return nx.weisfeiler_lehman_graph_hash(graph, node_attr="degree", iterations=8)


def load(gamma: float = 0.0, seed: int = 0) -> Dataset:
    require_number("dataset.gamma", gamma, 0, 1)
    bases = [nx.balanced_tree(2, 3), nx.ladder_graph(7), nx.wheel_graph(15)]
    rng = np.random.default_rng(seed)
    mismatched = round(PER_CLASS * (1 - gamma) / 3)
    graphs, truth, shapes = [], [], []
    for label, motif in enumerate((CYCLE, HOUSE, GRID)):
        size = max(map(max, motif)) + 1
        for kind, base in enumerate(bases):
            offset = len(base)
            edges = [*base.edges, *((u + offset, v + offset) for u, v in motif)]
            for _ in range(PER_CLASS - 2 * mismatched if kind == label else mismatched):
                link = int(rng.integers(offset)), offset + int(rng.integers(size))
                edge_index = undirected([*edges, link])
                x = torch.ones(offset + size, FEATURES)
                graphs.append(Data(x=x, edge_index=edge_index, y=torch.tensor([label]), base=kind))
                truth.append((edge_index >= offset).all(0))
                shapes.append(_shape((*edges, link)))
    split = random_split(len(graphs), seed, train=0.5, val=0.2)
    classes = ("cycle", "house", "grid")
    seen, test = {shapes[i] for i in split["train"]}, split["test"]
    note = (
        f"{sum(shapes[i] in seen for i in test)} of {len(test)} test graphs repeat a training "
        f"graph: the data has {len(set(shapes))} different graphs."
    )
    return Dataset("graph", graphs, classes, split, test, truth.__getitem__, [note])
