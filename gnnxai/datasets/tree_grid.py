"""Tree-Grid: 80 grids of 3×3 on a binary tree of 511 nodes."""

from dataclasses import replace

import networkx as nx
import numpy as np

from gnnxai.core.system.errors import require_choice
from gnnxai.datasets.base import Dataset
from gnnxai.datasets.motifs import GRID, plant

# "first" are the nodes for which RG-Explainer's authors report.
EXPLAINED = {"attachments": range(511, 1231, 9), "first": range(511, 800), "all": range(511, 1231)}


def load(seed: int = 0, explained: str = "attachments") -> Dataset:
    require_choice("dataset.explained", explained, EXPLAINED)
    sites = np.random.default_rng(seed).choice(511, 80, replace=False).tolist()
    dataset = plant(nx.balanced_tree(2, 8), GRID, [1] * 9, sites, ("tree", "grid"), seed)
    return replace(dataset, motif=list(EXPLAINED[explained]))
