"""The TU format: one text file per property, tied together by row number."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import MAX_BYTES, decode, read_text_files
from gnnxai.datasets.base import Dataset, classification, encode_labels


def _numeric(fields: list[str]) -> bool:
    try:
        [float(field) for field in fields]
    except ValueError:
        return False
    return True


class _File:
    """One TU file. Blank rows, and words above the first row of numbers, are passed over."""

    def __init__(self, name: str, raw: bytes) -> None:
        self.name, self.text = name, decode(raw)

    def rows(self) -> list[tuple[int, list[str]]]:
        rows = []
        for number, line in enumerate(self.text.split("\n"), 1):
            if ";" in line and "," in line:
                raise self.error(number, f"{line!r} mixes ';' and ','; use decimal points")
            fields = [field for field in re.split(r'[,;\s"]+', line) if field]
            if fields and not fields[0].startswith("#"):
                rows.append((number, fields))
        # A heading has no number in it, so a mistyped first row is an error and not a heading.
        data = (
            i for i, (_, fields) in enumerate(rows) if _numeric(fields[:1]) or _numeric(fields[-1:])
        )
        return rows[next(data, 0) :]

    def error(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {line}: {problem}.")

    def reject(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            line, fields = self.rows()[int(bad.argmax())]
            more = f", as in {int(bad.sum()) - 1} more rows" if bad.sum() > 1 else ""
            raise self.error(line, f"{problem} ({', '.join(fields[:8])}){more}")

    def numbers(self, whole: bool = True) -> np.ndarray:
        try:
            values = pd.read_csv(io.StringIO(self.text), header=None, dtype=float).to_numpy()
        except ValueError:
            values = np.array([[np.nan]])
        if np.isnan(values).any():
            rows = self.rows()
            for line, fields in rows:
                if not _numeric(fields) or len(fields) != len(rows[0][1]):
                    expected = len(rows[0][1])
                    raise self.error(line, f"expected {expected} number(s), got {fields[:8]}")
            values = np.array([fields for _, fields in rows] or np.zeros((0, 2)), dtype=float)
        self.reject(~np.isfinite(values).all(1), "a value is NaN or infinite")
        if whole:
            self.reject((values != values.round()).any(1), "expected whole numbers")
        return values.astype(np.int64 if whole else np.float32)

    def check_length(self, found: int, expected: int, what: str) -> None:
        if found != expected:
            raise DataError(f"{self.name} has {found:,} rows, but there are {expected:,} {what}.")


def _open(path: Path, max_bytes: int) -> dict[str, _File]:
    files = read_text_files(path, max_bytes)
    stems = [name[:-6].lower() for name in files if name.lower().endswith("_a.txt")]
    if len(stems) != 1:
        found = f"several TU data sets ({', '.join(stems)})" if stems else "no *_A.txt file"
        raise DataError(f"{path} holds {found}. Name the folder or zip of one TU data set.")
    prefix = stems[0] + "_"
    parts = {
        name[len(prefix) : -4].lower(): _File(f"{path}/{name}", raw)
        for name, raw in files.items()
        if name.lower().startswith(prefix)
    }
    if "graph_indicator" not in parts:
        raise DataError(f"{path} has no *_graph_indicator.txt file.")
    return parts


def _features(files: dict[str, _File], kind: str, count: int) -> Tensor | None:
    """Attributes, then one-hot labels counted from the smallest: the layout of PyG's reader."""
    columns = []
    if file := files.get(f"{kind}_attributes"):
        columns.append(file.numbers(whole=False))
        file.check_length(len(columns[0]), count, f"{kind}s")
    if file := files.get(f"{kind}_labels"):
        labels = file.numbers()
        file.check_length(len(labels), count, f"{kind}s")
        for column in labels.T if count else ():
            offset = column - column.min()
            file.reject(offset > 10_000, "the label is too large for one-hot features")
            columns.append((offset[:, None] == np.arange(offset.max() + 1)).astype(np.float32))
    return torch.from_numpy(np.concatenate(columns, axis=1)) if columns else None


def _labels(files: dict[str, _File], count: int) -> tuple[Tensor | None, list[str]]:
    if file := files.get("graph_labels"):
        rows = file.rows()
        file.check_length(len(rows), count, "graphs")
        numeric = np.array([_numeric(fields) for _, fields in rows])
        file.reject(~numeric & numeric.any(), "a word among numeric labels")
        if numeric.all():
            file.numbers(whole=False)
        numbers, classes = encode_labels([" ".join(fields) for _, fields in rows])
        return torch.tensor(numbers), classes
    if file := files.get("graph_attributes"):
        values = file.numbers(whole=False)
        file.check_length(len(values), count, "graphs")
        return torch.from_numpy(values), []
    return None, []


def read_with_classes(path: str | Path, max_bytes: int = MAX_BYTES) -> tuple[list[Data], list[str]]:
    files = _open(Path(path).expanduser(), max_bytes)
    indicator, adjacency = files["graph_indicator"], files["a"]
    owner = indicator.numbers()
    if owner.shape[1] != 1 or not len(owner):
        raise DataError(f"{indicator.name} must have one graph id on each line.")
    owner = owner[:, 0] - 1
    indicator.reject((owner < 0) | (owner >= len(owner)), "graph ids must count up from 1")
    sizes = np.bincount(owner)
    if not sizes.all():
        raise DataError(f"{indicator.name} gives graph {int(sizes.argmin()) + 1} no nodes.")
    edges = adjacency.numbers() - 1
    if edges.shape[1] != 2:
        raise adjacency.error(adjacency.rows()[0][0], "expected two node ids")
    outside = ((edges < 0) | (edges >= len(owner))).any(1)
    adjacency.reject(outside, f"a node id is outside 1 to {len(owner)}")
    edge_owner = owner[edges[:, 0]]
    adjacency.reject(edge_owner != owner[edges[:, 1]], "the edge joins two different graphs")

    # Stable sorts keep the files' order inside each graph, and side files with their rows.
    node_order, edge_order = np.argsort(owner, kind="stable"), np.argsort(edge_owner, kind="stable")
    local = np.empty_like(owner)
    local[node_order] = np.arange(len(owner)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    counts = np.bincount(edge_owner, minlength=len(sizes)).tolist()
    x, edge_attr = _features(files, "node", len(owner)), _features(files, "edge", len(edges))
    y, classes = _labels(files, len(sizes))
    columns = {
        "x": (torch.ones(len(owner), 1) if x is None else x[node_order]).split(sizes.tolist()),
        "edge_index": [
            part.T.contiguous() for part in torch.from_numpy(local[edges[edge_order]]).split(counts)
        ],
    }
    if edge_attr is not None:
        columns["edge_attr"] = edge_attr[edge_order].split(counts)
    if y is not None:
        columns["y"] = y.split(1)
    return [Data(**{k: v[i] for k, v in columns.items()}) for i in range(len(sizes))], classes


def read_tu(path: str | Path, max_bytes: int = MAX_BYTES) -> list[Data]:
    """Read a TU folder or zip. Edges keep the file's order; labels become 0, 1, ... when sorted.

    A zip that would unpack to more than `max_bytes` is refused.
    """
    return read_with_classes(path, max_bytes)[0]


def load(path: str, seed: int = 0, max_bytes: int = MAX_BYTES) -> Dataset:
    graphs, classes = read_with_classes(str(path), max_bytes)
    if not classes:
        raise DataError(f"{path} has no *_graph_labels.txt file, so no target can be trained.")
    return Dataset("graph", graphs, classes, classification(graphs, classes, seed, path))
