"""Columns of labels as people type them, read as classes or as values."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.base import encode_labels
from gnnxai.datasets.table import setting

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?", "\u2013", "\u2014")
_NO_VALUE = ("none", "nd", "n.d.", "n.a.", "missing")  # among words, these may be a class
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_SPACES = "[ '\u2019]"


class Labels(NamedTuple):
    values: np.ndarray  # `[rows, columns]`: values or classes' numbers, and NaN for none
    classes: list[str]  # none for values
    unread: dict[int, str]  # per line, why a cell that is not empty gave no label


def _with_mark(cell: str, mark: str) -> str | None:
    """The number in plain form, if `mark` is its decimal mark and any other groups thousands."""
    cell = unicodedata.normalize("NFKC", cell).replace("\u2013", "-")  # as pasted from a paper
    grouping = f"(?:{re.escape('.,'.replace(mark, ''))}|{_SPACES})"
    if found := re.fullmatch(rf"([-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)(\D.*)?", cell):
        cell = re.sub(grouping, "", found[1]) + (found[2] or "")
    if ".,".replace(mark, "") in cell:
        return None
    cell = cell.replace(mark, ".")
    return cell if _PLAIN.fullmatch(cell) and math.isfinite(float(cell)) else None


def _numbers(cells: Mapping[int, str], where: str, decimal: str | None) -> dict[int, str | None]:
    """Per line, the number or None. Cells such as "1,234" are read as the column's others are."""
    both = {line: {m: _with_mark(cell, m) for m in decimal or ".,"} for line, cell in cells.items()}
    readings = {line: {m: n for m, n in each.items() if n} for line, each in both.items()}
    shown = {mark for each in readings.values() if len(each) == 1 for mark in each}
    if not any("," in cell for cell in cells.values()):
        shown = {decimal or "."}
    found = {}
    for line, each in readings.items():
        if len({*each.values()}) > 1:
            if len(shown) != 1:
                raise DataError(
                    f"{where}, line {line}: {cells[line]!r} may be {each['.']} or {each[',']}. "
                    f"Set {setting('decimal')} to point or comma."
                )
            each = {mark: each[mark] for mark in shown}
        found[line] = next(iter(each.values()), None)
    return found


def _filled(cells: Mapping[int, str]) -> dict[int, str]:
    missing = (*MISSING, *["-"] * ("+" not in cells.values()))
    return {
        line: cell
        for line, cell in cells.items()
        if cell.casefold() not in missing and not re.fullmatch(r"#[A-Z/0]+[!?]", cell)
    }


def _classes(texts: list[str], known: Sequence[str] | None) -> tuple[dict[str, int], list[str]]:
    """The number of each text that is a class, and the classes' names."""
    if known is None:
        numbers, names = encode_labels(texts)
        return dict(zip(texts, numbers, strict=True)), names
    named = {text: encode_labels([text])[1][0] for text in texts}
    return {text: known.index(name) for text, name in named.items() if name in known}, [*known]


def read_labels(
    source: object,
    columns: Mapping[str, Mapping[int, str]],
    task: str | None,
    decimal: str | None,
    known: Sequence[str] | None = None,
) -> Labels:
    """`columns` has each one's cell by line. With no `task`, a fraction makes them values.

    `known` are the classes of an earlier file.
    """
    filled = {name: _filled(cells) for name, cells in columns.items()}
    numbers = {
        k: _numbers(cells, f"{source}, column {k!r}", decimal) for k, cells in filled.items()
    }
    every = [number for each in numbers.values() for number in each.values()]
    fractions = any(number and not float(number).is_integer() for number in every)
    regression = task == "regression" or (task is None and fractions)
    texts: dict[str, dict[int, str]] = {}
    unread: dict[int, str] = {}
    for name, cells in filled.items():
        words = [line for line, number in numbers[name].items() if number is None]
        texts[name] = {line: number for line, number in numbers[name].items() if number}
        if regression or len(words) < len(cells):
            words = [line for line in words if cells[line].casefold() not in _NO_VALUE]
        if regression:
            unread |= {line: f"not a number: {cells[line][:40]!r} in {name!r}" for line in words}
        elif words and texts[name] and known is None:
            odd = min(words if len(words) <= len(texts[name]) else texts[name])
            raise DataError(
                f"{source}, line {odd}: the label {cells[odd][:40]!r} mixes words and numbers in "
                f"the column {name!r}. Use one kind, or for measurements set {setting('task')} to "
                "regression."
            )
        else:
            texts[name] |= {line: cells[line] for line in words}
    distinct = sorted({text for each in texts.values() for text in each.values()})
    value: Mapping[str, float]
    if regression:
        value, classes = dict(zip(distinct, map(float, distinct), strict=True)), list[str]()
    else:
        value, classes = _classes(distinct, known)
    for each in texts.values():
        unread |= {n: f"not a known class: {t[:40]!r}" for n, t in each.items() if t not in value}
    rows = [[value.get(texts[k].get(n, ""), np.nan) for n in cells] for k, cells in columns.items()]
    return Labels(np.array(rows, dtype=float).T, classes, unread)
