"""Which columns of a table hold the molecules, their names, their labels and their split."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from gnnxai.core.system.errors import DataError, require
from gnnxai.datasets.table import Table, plain, setting

SMILES_NAMES = ("smiles", "canonicalsmiles", "isomericsmiles", "smilesstring", "smile", "mol")
LABEL_NAMES = ("label", "labels", "class", "y", "target", "activity", "active")
SPLIT_NAMES = ("split", "set", "subset", "fold", "partition")
_THINGS = ("", "compound", "molecule", "mol", "cmpd", "drug", "chemical", "sample", "ligand")
# In order of preference.
NAME_NAMES = (
    *(f"{thing}name" for thing in _THINGS),
    *("title", "compound", "molecule", "drug", "iupac", "iupacname"),
    *(f"{thing}{kind}" for kind in ("id", "chemblid") for thing in _THINGS),
    *("zincid", "cid", "cas", "casno", "casrn"),
)
_COUNTERS = ("", "index", "num", "no", "unnamed0")
_WITH_SMILES = r"(?i)[^,;|\t]*smiles[^,;|\t]*"  # and not a whole header, read as one cell
ALL = "all"


class Columns(NamedTuple):
    smiles: int
    name: int | None
    labels: list[int]
    split: int | None


def is_smiles_name(given: str | None) -> Callable[[str], bool]:
    if given is not None:
        return lambda name: plain(name) == plain(str(given))
    return lambda name: plain(name) in SMILES_NAMES or bool(re.fullmatch(_WITH_SMILES, name))


def _one(path: Path, table: Table, found: Sequence[int], option: str, more: str = "") -> int:
    if len(found) > 1:
        options = ", ".join(repr(table.header[i]) for i in found[:30]) + ", …" * (len(found) > 30)
        raise DataError(
            f"{path}: cannot tell the column among {options}. Set {setting(option)}{more}."
        )
    return found[0]


def named(table: Table, name: object) -> list[int]:
    """The columns of this name as written, or else of this name in any case and spacing."""
    exact = [i for i, each in enumerate(table.header) if each == str(name)]
    return exact or [i for i, each in enumerate(table.header) if plain(each) == plain(str(name))]


def _given(path: Path, table: Table, name: object, option: str) -> int:
    found = named(table, name)
    if not found:
        known = ", ".join(map(repr, table.header[:30]))
        raise DataError(f"{path} has no column {name!r} for {setting(option)}. It has {known}.")
    if len({table.header[i] for i in found}) < len(found):
        raise DataError(f"{path} has {len(found)} columns named {name!r}. Rename all but one.")
    return _one(path, table, found, option)


def choose(
    path: Path,
    table: Table,
    smiles: str | None,
    name: str | None,
    labels: str | Sequence[str] | None,
    split: str | None,
) -> Columns:
    """Each argument is a column's name, or None to find it from the header."""
    header = [plain(each) for each in table.header]
    if smiles is None:
        tiers = (lambda h: h == "smiles"), SMILES_NAMES.__contains__, is_smiles_name(None)
        options = ([i for i, each in enumerate(header) if fits(each)] for fits in tiers)
        first = _one(path, table, next(filter(None, options)), "smiles_column")
    else:
        first = _given(path, table, smiles, "smiles_column")
    parts = None if split is None else _given(path, table, split, "split")
    title = None if name is None else _given(path, table, name, "name_column")
    others = [i for i in range(len(header)) if i not in (first, parts, title)]
    idle = (*NAME_NAMES, *_COUNTERS, *SPLIT_NAMES)
    free = [i for i in others if header[i] not in idle and "smiles" not in header[i]]
    if labels is None:
        found = [i for i in others if header[i] in LABEL_NAMES] or free
        more = f" to one of them, to a list, to {ALL}, or to [] for none"
        chosen = [_one(path, table, found, "label_column", more)] if found else []
    elif labels == ALL and ALL not in header:
        chosen = free
    else:
        asked = labels if isinstance(labels, list | tuple) else [labels]
        chosen = [_given(path, table, each, "label_column") for each in asked]
    require(len({first, *chosen}) > len(chosen), f"{setting('label_column')} repeats a column.")
    titles = (i for each in NAME_NAMES for i in others if header[i] == each and i not in chosen)
    return Columns(first, next(titles, None) if title is None else title, chosen, parts)
