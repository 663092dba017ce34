"""REDDIT-MULTI-5K: 4,999 discussion threads, with each node's degree as its feature."""

import torch

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import fetch
from gnnxai.datasets.base import Dataset, random_split
from gnnxai.datasets.tu import read_with_classes

URL = "https://www.chrsmrrs.com/graphkerneldatasets/REDDIT-MULTI-5K.zip"


def load(url: str = URL, seed: int = 0) -> Dataset:
    path = fetch(url)
    graphs, classes = read_with_classes(path)
    if (len(graphs), len(classes)) != (4999, 5):
        raise DataError(f"{path} is not REDDIT-MULTI-5K: it has {len(graphs)} graphs.")
    for graph in graphs:
        # The degree is a stored feature, so it stays that of the whole graph after a deletion.
        degree = torch.bincount(graph.edge_index[1], minlength=len(graph.x))
        graph.x = degree.float().log1p()[:, None]
    return Dataset("graph", graphs, classes, random_split(len(graphs), seed))
