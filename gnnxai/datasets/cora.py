"""Cora: 2,708 papers with their words and citations (Sen et al. 2008)."""

import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import fetch, read_members
from gnnxai.datasets.base import Dataset, encode_labels, random_split

URL = "https://linqs-data.soe.ucsc.edu/public/lbc/cora.tgz"


def load(url: str = URL, seed: int = 0) -> Dataset:
    """Each paper's subject."""
    path = fetch(url)
    files = read_members(path, "cora/cora.content", "cora/cora.cites")
    papers, cites = (pd.read_csv(file, sep="\t", header=None) for file in files)
    ends = pd.Index(papers[0]).get_indexer(cites.to_numpy().T.reshape(-1)).reshape(2, -1)
    if papers.shape != (2708, 1435) or (ends < 0).any():
        raise DataError(f"{path} is not Cora.")
    labels, classes = encode_labels(papers.iloc[:, -1].tolist())
    x = torch.tensor(papers.iloc[:, 1:-1].to_numpy("float32")).contiguous()
    graph = Data(x=x, edge_index=to_undirected(torch.tensor(ends)), y=torch.tensor(labels))
    return Dataset("node", [graph], classes, random_split(len(x), seed))


def load_links(url: str = URL, seed: int = 0) -> Dataset:
    """Whether two papers are linked: every citation, and as many random pairs that are none.

    The graph has the training split's citations alone.
    """
    whole = load(url, seed).graphs[0]
    linked, size = whole.edge_index[:, whole.edge_index[0] < whole.edge_index[1]], len(whole.x)
    free = torch.ones(size, size, dtype=torch.bool).triu(1)
    free[linked[0], linked[1]] = False
    others, count = free.nonzero().T, linked.size(1)
    drawn = torch.randperm(others.size(1), generator=torch.Generator().manual_seed(seed))[:count]
    split = random_split(2 * count, seed)
    known = linked[:, [number for number in split["train"] if number < count]]
    graph = Data(
        x=whole.x,
        edge_index=to_undirected(known, num_nodes=size),
        edge_label_index=torch.cat([linked, others[:, drawn]], 1),
        edge_label=(torch.arange(2 * count) < count).long(),
    )
    return Dataset("link", [graph], ("no citation", "citation"), split)
