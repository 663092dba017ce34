"""Molecules whose label follows a known rule (Sanchez-Lengeling et al. 2020)."""

import csv
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.system.errors import DataError, require_choice
from gnnxai.datasets.archive import fetch, read_members
from gnnxai.datasets.base import Dataset
from gnnxai.datasets.smiles import molecules_of
from gnnxai.datasets.splits import with_validation

URL = (
    "https://raw.githubusercontent.com/google-research/graph-attribution/"
    "03e7495379df26a21395b25c6a14d92dc27fc3b0/data"
)
CARBONYL = "[CX3]=O"
# A molecule is positive if all of these match. The files' own `label` is another property.
RULES = {
    "benzene": ("c1ccccc1",),
    "logic7": ("[FX1]", CARBONYL),
    "logic8": ("[R0;D2,D1][R0;D2][R0;D2,D1]", CARBONYL),
    "logic10": ("[NX3;H2]", "[OD2](C)C", "[cX3]1[cX3H][cX3H][cX3H][cX3H][cX3H]1"),
}
SIZES = {"benzene": 12_000, "logic7": 4326, "logic8": 8671, "logic10": 8687, "crippen": 1127}


def _strings(url: str, rule: str) -> list[str]:
    path = fetch(f"{url}/{rule}/{rule}_smiles.csv")
    rows = csv.DictReader(path.read_text("utf-8", "replace").splitlines())
    found = [row["smiles"] for row in rows if row.get("smiles")]
    if len(found) != SIZES[rule]:
        raise DataError(f"{path} has {len(found):,} molecules, not {SIZES[rule]:,}. Replace it.")
    return found


def load(rule: str, url: str = URL, seed: int = 0) -> Dataset:
    """With the publisher's test split. `seed` picks the validation molecules."""
    require_choice("dataset.rule", rule, SIZES)
    graphs, molecules = molecules_of(_strings(url, rule))
    from gnnxai.chemistry import rules, structure

    places = fetch(f"{url}/{rule}/{rule}_traintest_indices.npz")
    train, test = map(np.load, read_members(places, "train_index.npy", "test_index.npy"))
    split = with_validation({"train": sorted(train.tolist()), "test": sorted(test.tolist())}, seed)
    dataset = Dataset("graph", graphs, (), split, split["test"])
    if rule == "crippen":
        shares = [torch.from_numpy(rules.crippen(molecule)) for molecule in molecules]
        for graph, own in zip(graphs, shares, strict=True):
            graph.y = own.sum().float()[None]
        return replace(dataset, truths={"nodes": shares.__getitem__})
    for graph, molecule in zip(graphs, molecules, strict=True):
        graph.y = torch.tensor([int(rules.matches_all(molecule, RULES[rule]))])

    @cache
    def ways(bonds: bool, number: int) -> Tensor:
        graph = graphs[number]
        ends = graph.edge_index.numpy() if bonds else None
        return torch.from_numpy(
            rules.alternatives(structure.parsed(graph.smiles), RULES[rule], ends)
        )

    return replace(
        dataset,
        classes=("negative", "positive"),
        motif=[number for number in split["test"] if graphs[number].y],
        truth=lambda number: ways(True, number).any(0),
        truths={"edges": partial(ways, True), "nodes": partial(ways, False)},
    )
