"""The TU format: one text file per property, tied together by row number."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataError, log, require, require_choice, require_count
from gnnxai.datasets.archive import MAX_BYTES, decode, read_text_files
from gnnxai.datasets.base import Dataset, encode_labels, random_split, require_classes, whole

TEMPORAL = "the labels are pairs of a time and a label, and temporal sets cannot be read"
Ranges = dict[str, list[list[int]]]  # per kind of item and column of labels, the least and greatest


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
                    paired = all(len(each) % 2 == 0 and _numeric(each) for _, each in rows)
                    if paired and self.name.lower().endswith("_node_labels.txt"):
                        raise self.error(line, TEMPORAL)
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


def _features(files: dict[str, _File], kind: str, count: int, ranges: Ranges) -> Tensor | None:
    """Attributes, then one-hot labels counted from the smallest: the layout of PyG's reader.

    `ranges` gains this kind's, unless it has those of an earlier file.
    """
    columns = []
    if file := files.get(f"{kind}_attributes"):
        columns.append(file.numbers(whole=False))
        file.check_length(len(columns[0]), count, f"{kind}s")
    if file := files.get(f"{kind}_labels"):
        labels = file.numbers()
        file.check_length(len(labels), count, f"{kind}s")
        own = [[int(column.min()), int(column.max())] for column in (labels.T if count else ())]
        for column, (low, high) in zip(labels.T, ranges.setdefault(kind, own), strict=False):
            file.reject(column - low > 10_000, "the label is too large for one-hot features")
            file.reject((column < low) | (column > high), "training never saw the label")
            columns.append((column[:, None] == np.arange(low, high + 1)).astype(np.float32))
    return torch.from_numpy(np.concatenate(columns, axis=1)) if columns else None


def _labels(
    files: dict[str, _File], count: int, task: str | None
) -> tuple[Tensor | None, list[str]]:
    values, file = files.get("graph_attributes"), files.get("graph_labels")
    if file and task != "regression":
        rows = file.rows()
        file.check_length(len(rows), count, "graphs")
        numeric = np.array([_numeric(fields) for _, fields in rows])
        file.reject(~numeric & numeric.any(), "a word among numeric labels")
        if numeric.all():
            file.numbers(whole=False)
        numbers, classes = encode_labels([" ".join(fields) for _, fields in rows])
        return torch.tensor(numbers), classes
    if file := values or file:
        found = file.numbers(whole=False)
        file.check_length(len(found), count, "graphs")
        return torch.from_numpy(found), []
    return None, []


def _read(path: str | Path, max_bytes: int, task: str | None, ranges: Ranges) -> Dataset:
    files = _open(Path(path).expanduser(), max_bytes)
    indicator, adjacency = files["graph_indicator"], files["a"]
    owner = indicator.numbers()
    if owner.shape[1] != 1 or not len(owner):
        raise DataError(f"{indicator.name} must have one graph id on each line.")
    owner = owner[:, 0] - 1
    indicator.reject((owner < 0) | (owner > 10 * len(owner)), "graph ids must count up from 1")
    sizes = np.bincount(owner)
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
    x = _features(files, "node", len(owner), ranges)
    edge_attr = _features(files, "edge", len(edges), ranges)
    y, classes = _labels(files, len(sizes), task)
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
    graphs = [Data(**{k: v[i] for k, v in columns.items()}) for i in np.flatnonzero(sizes)]
    empty, warnings = (np.flatnonzero(sizes == 0) + 1).tolist(), []
    if empty:
        some = ", ".join(map(str, empty[:5])) + ", …" * (len(empty) > 5)
        warnings.append(f"{path}: skipped {len(empty)} graph(s) with no nodes: {some}.")
    if repeats := len(edges) - len(np.unique(edges[:, 0] * len(owner) + edges[:, 1])):
        warnings.append(
            f"{adjacency.name} repeats {repeats:,} of its edges. They are kept as parallel edges, "
            "and PyG's TUDataset keeps one of each."
        )
    skipped = [(number, "a graph with no nodes") for number in empty]
    return Dataset("graph", graphs, classes, whole(len(graphs)), warnings=warnings, skipped=skipped)


def read_tu(path: str | Path, max_bytes: int = MAX_BYTES) -> list[Data]:
    """Read a TU folder or zip. Edges keep the file's order; labels become 0, 1, ... when sorted.

    A zip that would unpack to more than `max_bytes` is refused.
    """
    dataset = _read(path, max_bytes, None, {})
    for warning in dataset.warnings:
        log.warning(warning)
    return [*dataset.graphs]


def load(
    path: str,
    seed: int = 0,
    max_bytes: int = MAX_BYTES,
    task: str | None = None,
    like: Mapping[str, Any] | None = None,
) -> Dataset:
    """With `like`, the files are read for an earlier run's target: as its were, and not split."""
    require_count("dataset.seed", seed, 0)
    require_choice("dataset.task", task, (None, "classification", "regression"))
    ranges = {**like["ranges"]} if like else {}
    task = "regression" if like and not like["classes"] else task
    dataset = _read(str(path), max_bytes, task, ranges)
    classes, tasks = like["classes"] if like else [*dataset.classes], like["tasks"] if like else []
    if like and dataset.classes:
        numbers = [classes.index(c) if c in classes else torch.nan for c in dataset.classes]
        for graph in dataset.graphs:
            graph.y = torch.tensor([float(numbers[int(graph.y)])])
    elif not like and dataset.labelled:
        require(classes or task != "classification", f"{path} has no *_graph_labels.txt file.")
        require_classes(classes, len(dataset), path)
        tasks = [] if classes else [f"attribute {n + 1}" for n in range(dataset.labels.size(1))]
        dataset = replace(dataset, split=random_split(len(dataset), seed))
    elif not like:  # for a checkpoint
        classes = [] if task == "regression" else ["0", "1"]
    labels = f"classes {', '.join(classes[:12])}" if classes else "values to predict"
    labels = labels if dataset.labelled else "no labels"
    return replace(
        dataset,
        classes=classes,
        tasks=tasks,
        summary=f"{path}: {len(dataset):,} graphs, with {labels}.",
        featurisation={"ranges": ranges, "classes": classes, "tasks": tasks},
    )
