"""Any file of molecules as one table: delimited text, `.smi`, SDF or `.xlsx`, gzipped or not."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from rdkit import Chem, rdBase

from gnnxai.chemistry.structure import parsed
from gnnxai.core.system.errors import DataError, missing_extra, require_choice
from gnnxai.datasets.archive import check_archive, decode
from gnnxai.datasets.table import Key, Row, Table, delimited, headed, setting, tidy

MAX_BYTES = 256 * 1024**2  # unpacked; about a million SMILES, or 100,000 SDF records
STRUCTURE, TITLE = "smiles", "title"  # the columns that an SDF's own parts become


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise DataError(f"{path} does not exist or is not a file.")
    try:
        with path.open("rb") as file:
            zipped = file.peek(2)[:2] == b"\x1f\x8b"
            raw = (gzip.GzipFile(fileobj=file) if zipped else file).read(MAX_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is not a whole gzip file ({error}). Replace it.") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read ({error.strerror}).") from error
    if len(raw) > MAX_BYTES:
        raise DataError(f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    return raw


def _workbook(path: Path, raw: bytes, key: Key, sheet: str | None) -> Table | None:
    try:
        import openpyxl
    except ImportError as error:
        raise missing_extra("Reading a workbook", "chem") from error
    sheets: dict[str, list[Row]] = {}
    try:
        check_archive(zipfile.ZipFile(io.BytesIO(raw)), path, MAX_BYTES)
        for page in openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True):
            page.reset_dimensions()  # some programs store wrong ones, which would hide rows
            rows = (["" if cell is None else str(cell) for cell in row] for row in page.values)
            sheets[page.title] = tidy(enumerate(rows, 1))
    except DataError:
        raise
    except Exception as error:  # those of zip, XML and openpyxl share no base
        raise DataError(f"{path} is an archive, but no whole .xlsx workbook ({error}).") from error
    if sheet is not None:
        require_choice(setting("sheet"), sheet, sheets)
    found = {k: t for k, rows in sheets.items() if sheet in (None, k) and (t := headed(rows, key))}
    if len(found) > 1:
        names = ", ".join(map(repr, found))
        raise DataError(f"{path} has molecules on the sheets {names}. Set {setting('sheet')}.")
    return next(iter(found.values()), None)


def _sdf(text: str) -> Table:
    """A record's line is its first. Its structure is taken, and not a field that holds SMILES."""
    records, unread, line, supplier = [], [], 1, Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        for block in re.split(r"(?m)^\$\$\$\$.*\n?", text):
            if block.strip():
                supplier.SetData(block + "\n$$$$\n")
                molecule = next(iter(supplier), None)
                if molecule is None or not molecule.GetNumAtoms():
                    unread.append((line, "not a valid SDF record"))
                else:
                    fields = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
                    fields = {k: v for k, v in fields.items() if k.casefold() != STRUCTURE}
                    own = {STRUCTURE: Chem.MolToSmiles(molecule), TITLE: molecule.GetProp("_Name")}
                    records.append((line, own | fields))
            line += block.count("\n") + 1
    header = [
        *dict.fromkeys([STRUCTURE, *(k for _, row in records for k in row if row[k].strip())])
    ]
    return Table(header, tidy((n, [row.get(k, "") for k in header]) for n, row in records), unread)


def _listed(text: str, named: bool) -> Table | None:
    """SMILES with no header: one to a line, and in a `.smi` file a name after each."""
    rows: list[Row] = []
    for line, content in enumerate(text.split("\n"), 1):
        found = re.fullmatch(r"(\S+(?: \|[^|]*\|)?)\s*(.*)", content.strip())
        if found and not found[1].startswith("#"):
            rows.append((line, [found[1].strip('"'), *found[2].split("\t")]))
    rows = tidy(rows)
    first = [cells for _, cells in rows[:50] if parsed(cells[0])]
    if not first or (not named and any(any(cells[1:]) for cells in first)):
        return None
    width = max(len(cells) for _, cells in rows)
    return Table([STRUCTURE, "name", *(f"column {n}" for n in range(3, width + 1))], rows)


def read_table(path: Path, is_name: Callable[[str], bool], sheet: str | None) -> Table | None:
    """None if no column's header `is_name`. The kind of file is told by its content."""
    raw, key = _content(path), Key(is_name, lambda cell: parsed(cell) is not None)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{path} is an old or encrypted workbook. Save it as .xlsx or CSV.")
    if raw.startswith(b"PK\x03\x04"):
        return _workbook(path, raw, key, sheet)
    text, endings = decode(raw), {suffix.lower() for suffix in path.suffixes}
    if re.search(r"(?m)^M  END\s*$", text[:1_000_000]):
        return _sdf(text)
    return delimited(text, key) or _listed(text, bool(endings & {".smi", ".smiles", ".ism"}))
