"""CSV whose cells a spreadsheet shows as they are."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = r" *[-=+@\t\r]"


def as_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.6g}"
        return as_text(value) if isinstance(value, str) else value

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([map(cell, row) for row in rows])
    return buffer.getvalue()


def from_csv(text: str) -> str:
    """Undo `as_text`'s apostrophe."""
    return re.sub(f"^'(?={_FORMULA})", "", text)
