"""Mutagenicity (4,337 molecules), with NO2 and NH2 bonds as ground truth."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import fetch
from gnnxai.datasets.base import Dataset, random_split
from gnnxai.datasets.tu import read_tu

URL = "https://www.chrsmrrs.com/graphkerneldatasets/Mutagenicity.zip"
ELEMENTS = ("C", "O", "Cl", "H", "N", "F", "Br", "S", "P", "I", "Na", "K", "Li", "Ca")
_O, _H, _N = (ELEMENTS.index(symbol) for symbol in "OHN")


def motif_edges(graph: Data) -> Tensor:
    """Bonds from a three-bonded nitrogen to its two O (if it has no H) or two H (if no O)."""
    atom = graph.x.numpy().argmax(1)
    source, dest = graph.edge_index.numpy()
    degree, oxygen, hydrogen = (
        np.bincount(source[chosen], minlength=len(atom))
        for chosen in (slice(None), atom[dest] == _O, atom[dest] == _H)
    )
    nitro = (atom == _N) & (degree == 3) & (oxygen == 2) & (hydrogen == 0)
    amine = (atom == _N) & (degree == 3) & (hydrogen == 2) & (oxygen == 0)

    def leaves(centre: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (nitro[centre] & (atom[other] == _O)) | (amine[centre] & (atom[other] == _H))

    return torch.from_numpy(leaves(source, dest) | leaves(dest, source))


def load(url: str = URL, seed: int = 0) -> Dataset:
    path = fetch(url)
    graphs = read_tu(path)
    size = len(graphs), sum(len(g.x) for g in graphs), sum(g.edge_index.size(1) for g in graphs)
    if size != (4337, 131_488, 266_894):
        raise DataError(f"{path} is not Mutagenicity: it has (graphs, nodes, edges) = {size}.")
    for graph in graphs:
        graph.elements = [ELEMENTS[i] for i in graph.x.argmax(1).tolist()]
        graph.bond_orders = (graph.edge_attr.argmax(1) + 1).tolist()
    truth = [motif_edges(graph) for graph in graphs]
    motif = [i for i, graph in enumerate(graphs) if graph.y == 0 and truth[i].any()]
    split = random_split(len(graphs), seed)
    return Dataset("graph", graphs, ("mutagen", "non-mutagen"), split, motif, truth.__getitem__)
