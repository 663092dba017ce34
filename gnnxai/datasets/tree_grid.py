"""Tree-Grid: 80 grids of 3×3 on a binary tree of 511 nodes."""

import networkx as nx
import numpy as np

from gnnxai.datasets.base import Dataset
from gnnxai.datasets.motifs import GRID, plant


def load(seed: int = 0) -> Dataset:
    sites = np.random.default_rng(seed).choice(511, 80, replace=False).tolist()
    return plant(nx.balanced_tree(2, 8), GRID, [1] * 9, sites, ("tree", "grid"), seed)
