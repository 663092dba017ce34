"""Tables as people save them: any common delimiter, a title, blank rows, a stray quote."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

Row = tuple[int, list[str]]  # with its line number
HEAD = 50  # the header is among so many rows


def plain(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def setting(name: str) -> str:
    """How a message names a reader's option."""
    return f"dataset.{name} (in Python, {name}=)"


def cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


class Key(NamedTuple):
    """The column that a table must have: how to tell its header, and a cell of it."""

    is_name: Callable[[str], bool]
    is_value: Callable[[str], bool]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    unread: Sequence[tuple[int, str]] = ()  # lines that gave no row, with the reason


def tidy(rows: Iterable[Row]) -> list[Row]:
    """Less empty rows, and the space around cells."""
    stripped = ((n, [each.strip().strip("\u200b\ufeff") for each in cells]) for n, cells in rows)
    return [row for row in stripped if any(row[1])]


def _header(rows: list[Row], key: Key) -> tuple[int, list[int]] | None:
    """The last row that names the key before its values start, since a title may name it too."""
    found: tuple[int, list[int]] | None = None
    for number, (_, cells) in enumerate(rows[:HEAD]):
        if found and any(key.is_value(cell(cells, column)) for column in found[1]):
            break
        columns = [column for column, name in enumerate(cells) if key.is_name(name)]
        if columns and not (found and cells == rows[found[0]][1]):
            found = number, columns
    return found


def headed(rows: list[Row], key: Key) -> Table | None:
    if (found := _header(rows, key)) is None:
        return None
    header = rows[found[0]][1]
    return Table(header, [row for row in rows[found[0] + 1 :] if row[1] != header])


def _rows(lines: list[str], delimiter: str, is_row: Callable[[list[str]], bool]) -> Iterator[Row]:
    """A quoted cell may span lines, unless it would swallow lines that are rows themselves."""

    def alone(line: str) -> list[str]:
        return [each.strip().strip('"') for each in line.split(delimiter)]

    start = 0
    while start < len(lines):
        rest = (lines[number] + "\n" for number in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
        try:
            cells, count = next(reader), reader.line_num
        except csv.Error:  # a quote that is not closed within csv's limit for a cell
            cells, count = alone(lines[start]), 1
        if count > 1:
            own = filter(is_row, map(alone, lines[start : start + count]))
            if len([*islice(own, 2)]) > is_row(cells):
                cells, count = alone(lines[start]), 1
        yield start + 1, cells
        start += count


def delimited(text: str, key: Key) -> Table | None:
    """The table, by the delimiter under which its first rows fit their header best."""
    lines, found = text.split("\n"), []
    start = [line for line in lines if line.strip()][: 2 * HEAD]
    start = [line.replace('"', "") if line.count('"') % 2 else line for line in start]
    for delimiter in ",;\t| ":
        rows = tidy(row for line in start for row in _rows([line], delimiter, any))
        if (header := _header(rows, key)) is not None:
            number, columns = header
            width, body = len(rows[number][1]), [cells for _, cells in rows[number + 1 :]]
            valid = any(key.is_value(cell(cells, column)) for cells in body for column in columns)
            fits = any(len(cells) == width for cells in body)
            rank = valid, delimiter != " " and fits, fits, number, width
            found.append((rank, delimiter, columns))
    if not found:
        return None
    _, delimiter, columns = max(found, key=lambda each: each[0])

    def is_row(cells: list[str]) -> bool:
        return any(key.is_value(cell(cells, column)) for column in columns)

    return headed(tidy(_rows(lines, delimiter, is_row)), key)
