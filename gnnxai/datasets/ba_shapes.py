"""BA-Shapes: 80 houses on a Barabási–Albert graph of 300 nodes."""

import networkx as nx

from gnnxai.datasets.base import Dataset
from gnnxai.datasets.motifs import HOUSE, plant


def load(seed: int = 0) -> Dataset:
    base = nx.barabasi_albert_graph(300, 5, seed=seed)
    sites = [number * (300 // 80) for number in range(80)]
    return plant(base, HOUSE, [1, 1, 2, 2, 3], sites, ("base", "middle", "bottom", "roof"), seed)
