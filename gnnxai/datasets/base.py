"""What every data set loader returns."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from gnnxai.core.system.errors import DataError, require
from gnnxai.core.system.spreadsheet import csv_text
from gnnxai.core.system.storage import write_text


@dataclass(frozen=True, eq=False)
class Dataset:
    """Graphs with labels `y`. An instance is a graph, or a node or link of the only graph.

    Args:
        task: "graph", "node" or "link".
        graphs: PyG `Data` objects with `x`, `edge_index` and `y`, or one `HeteroData`. For links,
            `edge_label_index` has the pairs and `edge_label` their labels.
        classes: The name of each class; none where the labels are values to predict.
        split: The instances of "train", "val" and "test".
        motif: The instances that have a ground truth.
        truth: From an instance, a boolean `[edges]` mask over its graph's edges.
        warnings: What a run on this data should say.
        about: In a typed graph, the type of nodes or the relation that has the labels.
        tasks: The names of the labels. With several, a graph's `y` is `[1, tasks]`, with NaN for
            none. Graphs with named labels get the training that weighs classes equally.
        summary: What was read, in a line or two.
        skipped: The lines of the file that gave no graph, each with the reason.
        featurisation: Plain values that a run stores, and gives the loader as `like=` to read
            another file in the same way.
        truths: For "edges" or "nodes", a truth that says more than `truth`. From an instance, its
            alternatives as boolean `[alternatives, items]`, or each item's signed contribution.
    """

    task: str
    graphs: Sequence[Data | HeteroData]
    classes: Sequence[str]
    split: dict[str, list[int]]
    motif: list[int] = field(default_factory=list)
    truth: Callable[[int], Tensor] | None = None
    warnings: Sequence[str] = ()
    about: str | tuple[str, str, str] | None = None
    tasks: Sequence[str] = ()
    summary: str = ""
    skipped: Sequence[tuple[int, str]] = ()
    featurisation: Mapping[str, Any] = field(default_factory=dict)
    truths: Mapping[str, Callable[[int], Tensor]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.graphs) if self.task == "graph" else len(self.labels)

    @property
    def _labelled(self) -> Any:
        return self.graphs[0] if self.about is None else self.graphs[0][self.about]

    @property
    def labelled(self) -> bool:
        return self.task != "graph" or "y" in self.graphs[0]

    @cached_property
    def labels(self) -> Tensor:
        """One for each instance."""
        if self.task == "graph":
            return torch.cat([graph.y for graph in self.graphs])
        return self._labelled.y if self.task == "node" else self._labelled.edge_label

    def subjects(self, ids: Sequence[int]) -> Any:
        """These nodes or links, as `gnnxai.explain` takes them."""
        asked = ids if self.task == "node" else self._labelled.edge_label_index[:, ids]
        return asked if self.about is None else (self.about, asked)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, so that caches follow the data and not its name."""
        digest = hashlib.sha256(repr((self.task, self.split, self.motif)).encode())
        digest.update(repr(self.about).encode() if self.about else b"")
        for store in (store for graph in self.graphs for store in graph.stores):
            for key, value in sorted(store.items()):
                if isinstance(value, Tensor):
                    digest.update(f"{store._key or ''}{key}{tuple(value.shape)}".encode())
                    digest.update(value.contiguous().numpy().reshape(-1).data)
        return digest.hexdigest()[:20]


def write_skipped(path: Path, skipped: Sequence[tuple[int, str]]) -> None:
    write_text(path, csv_text([("line", "reason"), *skipped]))


def random_split(
    count: int, seed: int, train: float = 0.8, val: float = 0.1
) -> dict[str, list[int]]:
    if count < 3:
        raise DataError(f"A training, validation and test split needs 3 instances; got {count}.")
    order = np.random.default_rng(seed).permutation(count).tolist()
    held = max(1, round(count * val))
    first = min(round(count * train), count - held - 1)
    parts = {"train": order[:first], "val": order[first:][:held], "test": order[first + held :]}
    return {name: sorted(part) for name, part in parts.items()}


def whole(count: int) -> dict[str, list[int]]:
    """In place of a split, where nothing is trained."""
    return {name: [*range(count)] for name in ("train", "val", "test")}


def _negations_first(words: set[str]) -> list[str]:
    """So that "inactive" and "active" become 0 and 1, as "no" and "yes" do."""
    negated = {
        word for word in words if re.sub(r"^(in|un|non|not)[-_ ]?", "", word) in words - {word}
    }
    return sorted(words, key=lambda word: (word not in {*negated, "-"}, word))


def encode_labels(labels: Sequence[str]) -> tuple[list[int], list[str]]:
    """Number the classes: numbers by value, words alphabetically but with a negation first."""
    keys: list[float] | list[str]
    try:
        keys = [float(label) for label in labels]
        names = {key: f"{key:g}" for key in sorted(set(keys))}
        number: dict[float | str, int] = {key: i for i, key in enumerate(names)}
        return [number[key] for key in keys], list(names.values())
    except ValueError:
        keys = [label.strip().casefold() for label in labels]
        number = {key: i for i, key in enumerate(_negations_first(set(keys)))}
        return [number[key] for key in keys], [str(key) for key in number]


def require_classes(classes: Sequence[str], count: int, source: object) -> None:
    """That a user's classes, if the labels are classes, are some that a target can learn."""
    require(
        len(classes) != 1, f"{source} has only one class ({''.join(classes)}), so nothing to learn."
    )
    require(
        len(classes) <= max(2, count // 2),
        f"{source} has {len(classes)} different labels for {count} graphs. If they are "
        "measurements, set dataset.task=regression.",
    )


def undirected(pairs: Sequence[tuple[int, int]]) -> Tensor:
    """An `edge_index` with both directions of each pair, side by side."""
    both = [edge for u, v in pairs for edge in ((u, v), (v, u))]
    return torch.tensor(both, dtype=torch.long).reshape(-1, 2).T.contiguous()
