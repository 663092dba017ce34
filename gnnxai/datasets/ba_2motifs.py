"""BA-2Motifs: 1,000 Barabási–Albert trees of 20 nodes, each with a house or a five-cycle."""

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from gnnxai.datasets.base import Dataset, random_split, undirected
from gnnxai.datasets.motifs import FEATURES, HOUSE

BASE, PER_CLASS = 20, 500


def load(seed: int = 0) -> Dataset:
    rng, graphs = np.random.default_rng(seed), []
    for label, motif in enumerate((list(nx.cycle_graph(5).edges), HOUSE)):
        for _ in range(PER_CLASS):
            edges = [*nx.barabasi_albert_graph(BASE, 1, seed=int(rng.integers(2**31))).edges]
            edges += [(u + BASE, v + BASE) for u, v in motif] + [(int(rng.integers(BASE)), BASE)]
            x = torch.ones(BASE + 5, FEATURES)
            graphs.append(Data(x=x, edge_index=undirected(edges), y=torch.tensor([label])))
    truth = [(graph.edge_index >= BASE).all(0) for graph in graphs]
    split = random_split(len(graphs), seed)
    return Dataset("graph", graphs, ("cycle", "house"), split, split["test"], truth.__getitem__)
