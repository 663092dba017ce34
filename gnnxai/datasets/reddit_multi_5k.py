"""REDDIT-MULTI-5K: 4,999 discussion threads, with each node's degree as its feature."""

import torch

from gnnxai.core.system.errors import DataError, require_choice
from gnnxai.datasets import tu
from gnnxai.datasets.archive import fetch
from gnnxai.datasets.base import Dataset, random_split

URL = "https://www.chrsmrrs.com/graphkerneldatasets/REDDIT-MULTI-5K.zip"


def load(url: str = URL, seed: int = 0, labels: str = "subreddit") -> Dataset:
    """With `labels="size"`, a graph of n nodes takes the nth graph's label: a bracket of size."""
    require_choice("dataset.labels", labels, ("subreddit", "size"))
    path = fetch(url)
    dataset = tu.load(str(path))
    graphs, classes = dataset.graphs, dataset.classes
    if (len(graphs), len(classes)) != (4999, 5):
        raise DataError(f"{path} is not REDDIT-MULTI-5K: it has {len(graphs)} graphs.")
    for graph in graphs:
        # The degree is a stored feature, so it stays that of the whole graph after a deletion.
        degree = torch.bincount(graph.edge_index[1], minlength=len(graph.x))
        graph.x = degree.float().log1p()[:, None]
    if labels == "size":
        given = [graph.y for graph in graphs]
        for graph in graphs:
            graph.y = given[len(graph.x) - 1]
    return Dataset("graph", graphs, classes, random_split(len(graphs), seed))
