"""Tree-Cycles: 60 six-cycles on a binary tree of 511 nodes."""

import networkx as nx
import numpy as np

from gnnxai.datasets.base import Dataset
from gnnxai.datasets.motifs import CYCLE, plant


def load(seed: int = 0) -> Dataset:
    sites = np.random.default_rng(seed).choice(511, 60, replace=False).tolist()
    return plant(nx.balanced_tree(2, 8), CYCLE, [1] * 6, sites, ("tree", "cycle"), seed)
