"""BA-Community: two BA-Shapes graphs, told apart by their features and joined at random."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.datasets import ba_shapes
from gnnxai.datasets.base import Dataset, random_split, undirected
from gnnxai.datasets.motifs import FEATURES

BRIDGES = 350


def load(seed: int = 0) -> Dataset:
    halves, rng = [ba_shapes.load(2 * seed + half) for half in (0, 1)], np.random.default_rng(seed)
    first, second = (half.graphs[0] for half in halves)
    size = len(first.y)
    pairs = [divmod(n, size) for n in rng.choice(size * size, BRIDGES, replace=False).tolist()]
    bridges = undirected([(u, v + size) for u, v in pairs])
    edge_index = torch.cat([first.edge_index, second.edge_index + size, bridges], 1)
    x = rng.normal(size=(2 * size, FEATURES))
    x[:, :2] = x[:, :2] * 0.5**0.5 + np.repeat([-1, 1], size)[:, None]
    y = torch.cat([first.y, second.y + len(halves[0].classes)])

    def truth(node: int) -> Tensor:
        half, own = divmod(node, size)
        mask, of_half = torch.zeros(edge_index.size(1), dtype=torch.bool), halves[half].truth
        assert of_half is not None
        mask[half * first.num_edges :][: len(of_half(own))] = of_half(own)
        return mask

    graph = Data(x=torch.from_numpy(x).float(), edge_index=edge_index, y=y)
    classes = [f"{name} {half}" for half in (1, 2) for name in halves[0].classes]
    motif = [node + size * number for number, half in enumerate(halves) for node in half.motif]
    return Dataset("node", [graph], classes, random_split(2 * size, seed), motif, truth)
