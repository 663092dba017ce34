"""Molecules and labels from a table of SMILES strings, read with RDKit."""

import math
import re
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataError, log, missing_extra
from gnnxai.datasets.base import Dataset, classification, encode_labels, undirected
from gnnxai.datasets.table import Table, plain, read_table

SMILES_NAMES = ("smiles", "canonical_smiles", "isomeric_smiles", "smiles_string", "smile", "mol")
LABEL_NAMES = ("label", "labels", "class", "y", "target", "activity", "active")
ID_NAMES = ("", "id", "name", "index", "num", "no", "cid", "molid", "compoundid", "unnamed0")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?", "-", "\u2013", "\u2014")
ELEMENTS = ("C", "N", "O", "S", "F", "Cl", "Br", "I", "P", "B", "Si", "H", "Na", "K")
BOND_ORDERS = (1.0, 2.0, 3.0, 1.5)


def _one_hot(value: object, choices: tuple[object, ...]) -> list[bool]:
    return [*(value == choice for choice in choices), value not in choices]


def _graph(molecule: Any, smiles: str) -> Data:
    x = [
        [
            *_one_hot(atom.GetSymbol(), ELEMENTS),
            *_one_hot(atom.GetTotalNumHs(), (0, 1, 2)),
            *(atom.GetFormalCharge() > 0, atom.GetFormalCharge() < 0, atom.GetIsAromatic()),
        ]
        for atom in molecule.GetAtoms()
    ]
    bonds = list(molecule.GetBonds())
    kinds = [_one_hot(bond.GetBondTypeAsDouble(), BOND_ORDERS) for bond in bonds]
    edge_attr = torch.tensor(kinds, dtype=torch.float32).reshape(-1, len(BOND_ORDERS) + 1)
    return Data(
        x=torch.tensor(x, dtype=torch.float32),
        edge_index=undirected([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]),
        edge_attr=edge_attr.repeat_interleave(2, dim=0),
        smiles=smiles,
    )


def _column(path: Path, table: Table, names: tuple[str, ...], option: str, taken: int = -1) -> int:
    header = [plain(name) for name in table.header]
    free = [i for i in range(len(header)) if i != taken]
    found = [i for i in free if header[i] in map(plain, names)]
    if not found and names is LABEL_NAMES:
        found = [i for i in free if header[i] not in ID_NAMES]
    if len(found) != 1:
        options = ", ".join(repr(table.header[i]) for i in found or free)
        raise DataError(f"{path}: cannot tell the column among {options}. Set {option}.")
    return found[0]


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _read(
    path: Path, smiles_column: str | None, label_column: str | None
) -> tuple[list[Data], list[str], list[str]]:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise missing_extra("Reading SMILES", "chem") from error
    smiles_names = (str(smiles_column),) if smiles_column else SMILES_NAMES
    table = read_table(path, smiles_names)
    first = _column(path, table, smiles_names, "smiles_column")
    label_names = (str(label_column),) if label_column else LABEL_NAMES
    second = _column(path, table, label_names, "label_column", taken=first)

    graphs, labels, lines, skipped = [], [], [], []
    with rdBase.BlockLogs():
        for line, cells in table.rows:
            smiles, label = (cells[i] if i < len(cells) else "" for i in (first, second))
            # RDKit would read "CC O" as ethane named "O".
            spaced = re.search(r"\s", smiles.split(" |")[0])
            molecule = Chem.MolFromSmiles(smiles) if smiles and not spaced else None
            if any(cells[len(table.header) :]):
                skipped.append(f"line {line} (more cells than the header has)")
            elif molecule is None:
                skipped.append(f"line {line} (not valid SMILES: {smiles[:40]!r})")
            elif label.casefold() in MISSING or re.fullmatch(r"#[A-Z/0]+[!?]", label):
                skipped.append(f"line {line} (no label)")
            else:
                graphs.append(_graph(molecule, smiles))
                labels.append(re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", label))
                lines.append(line)
    if not graphs:
        raise DataError(f"{path} has no readable molecule. {'; '.join(skipped[:5])}".strip())
    numeric = [_is_number(label) for label in labels]
    if any(numeric) and not all(numeric):
        odd = numeric.index(sum(numeric) < len(numeric) / 2)
        raise DataError(
            f"{path}, line {lines[odd]}: the label {labels[odd]!r} mixes words and numbers in "
            f"the column {table.header[second]!r}. Use one kind."
        )
    numbers, classes = encode_labels(labels)
    continuous = all(numeric) and any(not float(label).is_integer() for label in labels)
    for graph, number, label, line in zip(graphs, numbers, labels, lines, strict=True):
        graph.y, graph.line = torch.tensor([float(label) if continuous else number]), line
    notes = [f"{path}: skipped {len(skipped)} row(s): {'; '.join(skipped)}."] if skipped else []
    return graphs, [] if continuous else classes, notes


def read_smiles(
    path: str | Path, smiles_column: str | None = None, label_column: str | None = None
) -> list[Data]:
    """Read a CSV of molecules. Rows that cannot be read are logged with their line numbers."""
    graphs, _, notes = _read(Path(path).expanduser(), smiles_column, label_column)
    for note in notes:
        log.warning(note)
    return graphs


def load(
    path: str, smiles_column: str | None = None, label_column: str | None = None, seed: int = 0
) -> Dataset:
    graphs, classes, notes = _read(Path(str(path)).expanduser(), smiles_column, label_column)
    if not classes:
        raise DataError(
            f"{path} has continuous labels, and the command line trains classifiers only. "
            "Explain a regression model through the Python interface."
        )
    split = classification(graphs, classes, seed, path)
    return Dataset("graph", graphs, classes, split, warnings=notes)
