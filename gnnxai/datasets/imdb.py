"""IMDB: the genres of 4,278 films, linked to their directors and actors (Fu et al. 2020)."""

import numpy as np
import torch
from scipy import sparse
from torch_geometric.data import HeteroData

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import fetch, read_members
from gnnxai.datasets.base import Dataset, random_split

URL = "https://www.dropbox.com/s/g0btk9ctr1es39x/IMDB_processed.zip?dl=1"
COUNTS = {"movie": 4278, "director": 2081, "actor": 5257}


def load(url: str = URL, seed: int = 0) -> Dataset:
    path, graph = fetch(url), HeteroData()
    names = ["labels.npy", "adjM.npz", *(f"features_{number}.npz" for number in range(3))]
    labels, *files = read_members(path, *names)
    links, *words = (sparse.load_npz(file).tocsr() for file in files)
    if [table.shape[0] for table in words] != [*COUNTS.values()]:
        raise DataError(f"{path} is not IMDB.")
    films, start = COUNTS["movie"], 0
    for kind, table in zip(COUNTS, words, strict=True):
        graph[kind].x = torch.from_numpy(table.astype("float32").toarray())
        if start:
            ends = torch.tensor(np.stack(links[:films, start:][:, : COUNTS[kind]].nonzero())).long()
            graph["movie", "to", kind].edge_index = ends
            graph[kind, "to", "movie"].edge_index = ends.flip(0)
        start += COUNTS[kind]
    graph["movie"].y = torch.from_numpy(np.load(labels)).long()
    classes = "action", "comedy", "drama"
    return Dataset("node", [graph], classes, random_split(films, seed), about="movie")
