"""Delimited text as people save it: any common delimiter, a title, blank rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from gnnxai.core.system.errors import DataError
from gnnxai.datasets.archive import decode

Row = tuple[int, list[str]]


def plain(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]  # with line numbers


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # Each line is parsed alone unless it opens a quoted cell, so line numbers stay true.
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        stripped = [cell.strip().strip("\u200b\ufeff") for cell in cells]
        if any(stripped):
            yield line, stripped
        line = reader.line_num + 1


def read_table(path: Path, key_names: Collection[str]) -> Table:
    """Read the table whose header is the first row with one of `key_names` and another column."""
    if not path.is_file():
        raise DataError(f"{path} does not exist or is not a file.")
    raw = path.read_bytes()
    if raw[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is a workbook or an archive. Save the sheet as CSV.")
    text = decode(raw)
    keys = {plain(name) for name in key_names}
    found = []
    for delimiter in ",;\t| ":
        try:
            rows = list(_rows(text, delimiter))
        except csv.Error as error:
            raise DataError(f"{path} is not delimited text ({error}).") from error
        for i, (_, cells) in enumerate(rows[:50]):
            if sum(map(bool, cells)) > 1 and keys & set(map(plain, cells)):
                body = [row for row in rows[i + 1 :] if row[1] != cells]
                # A title can mention the key too; the header is the row that the body fits.
                fit = sum(len(row) == len(cells) for _, row in body)
                found.append(((delimiter != " " and fit > 0, fit > 0, i), Table(cells, body)))
    if not found:
        raise DataError(
            f"{path} has no header row with a column named {' or '.join(key_names)} and a second "
            "column. Add one, or name the column with smiles_column."
        )
    return max(found, key=lambda entry: entry[0])[1]
