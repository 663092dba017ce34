"""Molecules, with their names and labels, from a file or a list of SMILES strings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from gnnxai.core.system.errors import (
    DataError,
    log,
    missing_extra,
    require,
    require_choice,
    require_count,
)
from gnnxai.core.system.progress import progress
from gnnxai.datasets import columns, splits
from gnnxai.datasets.base import (
    Dataset,
    random_split,
    require_classes,
    undirected,
    whole,
    write_skipped,
)
from gnnxai.datasets.labels import read_labels
from gnnxai.datasets.table import Table, cell, setting

FEATURES, TASKS = ("basic", "rich"), (None, "classification", "regression")
MARKS = {None: None, "point": ".", "comma": ",", ".": ".", ",": ","}
Like = Mapping[str, Any]  # a run's `Dataset.featurisation`


@dataclass(frozen=True)
class _Options:
    """`read_smiles` explains each."""

    smiles_column: str | None
    label_column: str | Sequence[str] | None
    name_column: str | None
    task: str | None
    features: str
    decimal: str | None
    sheet: str | None
    split: str | None = None  # a column

    def __post_init__(self) -> None:
        for name, choices in (("task", TASKS), ("features", FEATURES), ("decimal", MARKS)):
            require_choice(setting(name), getattr(self, name), choices)


@dataclass
class _Read:
    graphs: list[Data] = field(default_factory=list)
    elements: list[frozenset[str]] = field(default_factory=list)
    skipped: list[tuple[int, str]] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # the cells of a column that gives the split

    def add(self, smiles: str, features: str, **about: Any) -> Any:
        """RDKit's molecule, or None if the text is not one."""
        from gnnxai.chemistry.features import SETS, featurised
        from gnnxai.chemistry.structure import atoms_of, parsed

        if (molecule := parsed(smiles)) is None:
            return None
        x, bonds, ends = featurised(molecule, features)
        about |= {} if features == "basic" else {"feature_names": SETS[features][0].names}
        edges = {"edge_index": undirected(ends), "edge_attr": torch.from_numpy(bonds.repeat(2, 0))}
        self.graphs.append(Data(x=torch.from_numpy(x), **edges, smiles=smiles, **about))
        self.elements.append(frozenset(atom.GetSymbol() for atom in atoms_of(molecule)))
        return molecule

    def flag_unseen(self, seen: Sequence[str]) -> list[str]:
        """Give each graph its `caution`, and return the warning about them all."""
        unseen = [sorted(each.difference(seen)) for each in self.elements]
        for graph, own in zip(self.graphs, unseen, strict=True):
            graph.caution = f"training never saw {', '.join(own)}" * bool(own)
        hit = [graph.get("name") or graph.smiles for graph in self.graphs if graph.caution]
        elements = ", ".join(sorted({element for own in unseen for element in own}))
        some = ", ".join(name[:40] for name in hit[:3]) + ", …" * (len(hit) > 3)
        return [
            f"{len(hit)} molecule(s) have an element that training never saw ({elements}), so "
            f"their predictions are guesses: {some}."
        ] * bool(hit)


def _require_rdkit() -> None:
    if find_spec("rdkit") is None:
        raise missing_extra("Reading molecules", "chem")


def _table(path: Path, asked: _Options) -> Table:
    _require_rdkit()
    from gnnxai.datasets.molecule_files import read_table

    table = read_table(path, columns.is_smiles_name(asked.smiles_column), asked.sheet)
    if table is None:
        raise DataError(
            f"{path} has no header row with a column named {asked.smiles_column or 'smiles'}. Add "
            f"one, or name the column with {setting('smiles_column')}."
        )
    return table


def _skipped(path: Path, skipped: list[tuple[int, str]]) -> list[str]:
    counts = Counter(reason.partition(":")[0] for _, reason in skipped)
    kinds = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
    first = "; ".join(f"line {line} ({reason})" for line, reason in skipped[:3])
    rest = (
        "; … all are in a run's skipped.csv (in Python, pass skipped=FILE)"
        if len(skipped) > 3
        else ""
    )
    return [f"{path}: skipped {len(skipped)} row(s), {kinds}: {first}{rest}."] * bool(skipped)


def _summary(table: Table, chosen: columns.Columns, classes: list[str], y: np.ndarray) -> str:
    said = f"SMILES from {table.header[chosen.smiles]!r}"
    said += "" if chosen.name is None else f", names from {table.header[chosen.name]!r}"
    if not chosen.labels or np.isnan(y).all():
        return f"{said}, and no labels"
    said += f", labels from {', '.join(repr(table.header[i]) for i in chosen.labels)}: "
    counts = [f"{name} ({(y == number).sum():,})" for number, name in enumerate(classes[:12])]
    said += "classes " + ", ".join(counts) + ", …" * (len(classes) > 12) if classes else ""
    said += "" if classes else f"values from {np.nanmin(y):g} to {np.nanmax(y):g}"
    return said + f", with {np.isnan(y).sum():,} empty cells" * bool(np.isnan(y).any())


def _molecules(table: Table, chosen: columns.Columns, features: str) -> _Read:
    read, rows = _Read(skipped=[*table.unread]), table.rows
    for line, cells in progress(rows, "Reading molecules") if len(rows) > 1000 else rows:
        smiles = cell(cells, chosen.smiles)
        name = {} if chosen.name is None else {"name": cell(cells, chosen.name)}
        if any(cells[len(table.header) :]):
            read.skipped.append((line, "more cells than the header has"))
        elif read.add(smiles, features, **name, line=line) is None:
            read.skipped.append((line, f"not valid SMILES: {smiles[:40]!r}"))
    return read


def _attach(graphs: list[Data], y: np.ndarray, classes: Sequence[str]) -> None:
    if not np.isnan(y).all():
        labels = torch.from_numpy(y[:, 0] if y.shape[1] == 1 else y).float()
        single = classes and labels.dim() == 1 and not labels.isnan().any()
        for graph, label in zip(graphs, labels.long() if single else labels, strict=True):
            graph.y = label[None].clone()


def _read(path: Path, asked: _Options, like: Like | None = None) -> tuple[_Read, Dataset]:
    """The molecules, and a data set of them that is yet to be split."""
    table, tasks, labels = _table(path, asked), like["tasks"] if like else [], asked.label_column
    if like and labels is None:
        labels = [name for name in tasks if columns.named(table, name)]
    chosen = columns.choose(
        path, table, asked.smiles_column, asked.name_column, labels, asked.split
    )
    read, rows = _molecules(table, chosen, asked.features), dict(table.rows)

    def column(number: int) -> dict[int, str]:
        return {graph.line: cell(rows[graph.line], number) for graph in read.graphs}

    given = {table.header[number]: column(number) for number in chosen.labels}
    known = like["classes"] if like else None
    y, classes, unread = np.zeros((len(read.graphs), 0)), known or [], dict[int, str]()
    if given and read.graphs:
        y, classes, unread = read_labels(path, given, asked.task, MARKS[asked.decimal], known)
    if like is None and (unread or not np.isnan(y).all()):
        kept = np.flatnonzero(~np.isnan(y).all(1)).tolist()
        lost = {graph.line for graph in read.graphs} - {read.graphs[i].line for i in kept}
        read.skipped += [(line, unread.pop(line, "no label")) for line in lost]
        read.graphs, read.elements = (
            [read.graphs[i] for i in kept],
            [read.elements[i] for i in kept],
        )
        y = y[kept]
    read.skipped.sort()
    if not read.graphs:
        first = "; ".join(f"line {line} ({reason})" for line, reason in read.skipped[:5])
        raise DataError(f"{path} has no readable molecule. {first}".strip())
    read.parts = [] if chosen.split is None else [*column(chosen.split).values()]
    summary = f"{path}: {len(y):,} molecules. {_summary(table, chosen, classes, y)}."
    if tasks and given:  # each column goes to its task, by name unless the user names them all
        by_name = asked.label_column is None
        require(
            by_name or len(given) == len(tasks),
            f"{setting('label_column')} must name {len(tasks)} column(s), as the run's did.",
        )
        y, found = np.full((len(y), len(tasks)), np.nan), y
        y[:, [tasks.index(name) for name in labels or ()] if by_name else slice(None)] = found
    _attach(read.graphs, y, classes)
    warnings = [
        f"{path}: {len(unread)} row(s) have a label that was left out, first on line {line} "
        f"({unread[line]})."
        for line in sorted(unread)[:1]
    ]
    about: dict[str, Any] = {
        "tasks": tasks or [*given],
        "summary": summary,
        "skipped": read.skipped,
    }
    return read, Dataset("graph", read.graphs, classes, whole(len(y)), warnings=warnings, **about)


def read_smiles(
    path: str | Path,
    smiles_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    name_column: str | None = None,
    features: str = "basic",
    decimal: str | None = None,
    sheet: str | None = None,
    skipped: str | Path | None = None,
) -> list[Data]:
    """Read molecules from CSV, TSV, `.smi`, SDF or `.xlsx`. Rows that give none are logged.

    Args:
        path: The file, gzipped or not.
        smiles_column: By default found from the header, like the two other columns.
        label_column: One name, a list of names, "all", or `[]` for no labels.
        task: "classification" or "regression". By default labels with a fraction are values.
        name_column: The molecules' names.
        features: "basic", or "rich" to add rings, hybridisation and stereochemistry.
        decimal: "point" or "comma", for numbers such as 1,234 that could be either.
        sheet: Of a workbook with molecules on several.
        skipped: A CSV file in which to list every skipped row.

    Returns:
        Graphs with `x`, `edge_index`, `edge_attr`, `smiles` and `line`, and `name` and `y` where
        the file has them. For several tasks `y` is `[1, tasks]`, with NaN for an empty cell.
    """
    asked = _Options(smiles_column, label_column, name_column, task, features, decimal, sheet)
    dataset = _read(path := Path(path).expanduser(), asked)[1]
    log.info(dataset.summary)
    if skipped is not None:
        write_skipped(Path(skipped), dataset.skipped)
    for warning in (*_skipped(path, [*dataset.skipped]), *dataset.warnings):
        log.warning(warning)
    return [*dataset.graphs]


def _add_all(read: _Read, smiles: Sequence[str], features: str) -> list[Any]:
    _require_rdkit()
    molecules = []
    for place, text in enumerate(smiles):
        molecules.append(read.add(text.strip(), features))
        if molecules[-1] is None:
            alone = ", nor a file" * (len(smiles) == 1)
            raise DataError(f"Molecule {place}, {text[:80]!r}, is not valid SMILES{alone}.")
    return molecules


def molecules_of(smiles: Sequence[str]) -> tuple[list[Data], list[Any]]:
    """Graphs with the basic features, and RDKit's molecules."""
    read = _Read()
    return read.graphs, _add_all(read, smiles, "basic")


def from_strings(smiles: Sequence[str], like: Like) -> tuple[list[Data], list[str]]:
    """Graphs as a run featurised its own, and the warnings about them."""
    _add_all(read := _Read(), smiles, like["features"])
    return read.graphs, read.flag_unseen(like["elements"])


def _split(dataset: Dataset, how: str, cells: list[str], seed: int, path: Path) -> splits.Split:
    from gnnxai.chemistry.structure import scaffold

    if how == "random":
        return random_split(len(dataset), seed)
    if how == "scaffold":
        return splits.by_scaffold([scaffold(graph.smiles) for graph in dataset.graphs])
    lines = [graph.line for graph in dataset.graphs]
    return splits.as_given(cells, lines, f"{path}, column {how!r}", seed)


def load(
    path: str,
    smiles_column: str | None = None,
    label_column: str | Sequence[str] | None = None,
    seed: int = 0,
    name_column: str | None = None,
    task: str | None = None,
    split: str = "random",
    features: str = "basic",
    decimal: str | None = None,
    sheet: str | None = None,
    like: Like | None = None,
) -> Dataset:
    """With `like`, the file is read for an earlier run's target: as its was, and not split."""
    require_count("dataset.seed", seed, 0)
    file, column = Path(str(path)).expanduser(), None if split in ("random", "scaffold") else split
    if like:
        features, column = like["features"], None
        task = "classification" if like["classes"] else "regression"
    asked = _Options(
        smiles_column, label_column, name_column, task, features, decimal, sheet, column
    )
    read, dataset = _read(file, asked, like)
    if like is None and dataset.labelled:
        several = len(dataset.tasks) > 1
        require(
            not several or len(dataset.classes) <= 2,
            f"Several tasks must share two classes, and those of {file} have "
            f"{', '.join(dataset.classes[:6])}. Name fewer columns, or for measurements set "
            f"{setting('task')} to regression.",
        )
        require_classes(dataset.classes, len(dataset), file)
        parts = _split(dataset, split, read.parts, seed, file)
        sizes = ", ".join(f"{len(ids):,} {name}" for name, ids in parts.items())
        summary = f"{dataset.summary} Split by {split!r}: {sizes}."
        dataset = replace(dataset, split=parts, summary=summary)
    elif like is None:  # for a checkpoint
        dataset = replace(dataset, classes=[] if task == "regression" else ["0", "1"], tasks=[])
    seen = sorted({element for i in dataset.split["train"] for element in read.elements[i]})
    known = {"features": features, "elements": seen, "classes": [*dataset.classes]}
    like = like or known | {"tasks": [*dataset.tasks]}
    warnings = _skipped(file, read.skipped)
    warnings += [*dataset.warnings, *read.flag_unseen(like["elements"])]
    return replace(dataset, warnings=warnings, featurisation=like)
