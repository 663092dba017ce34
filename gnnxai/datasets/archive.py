"""Finding, downloading and reading archives. Nothing is ever unpacked to disk."""

import http.client
import io
import os
import tarfile
import urllib.parse
import urllib.request
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bs4 import UnicodeDammit

from gnnxai.core.system.errors import DataError, log
from gnnxai.core.system.progress import progress
from gnnxai.core.system.storage import atomic, home, writing_home

MAX_BYTES = 2 * 1024**3
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError)


def fetch(url: str) -> Path:
    """The archive that `url` names: from the mirror, an earlier download, or the address."""
    name = urllib.parse.urlsplit(url).path.rsplit("/", 1)[-1]
    mirror = os.environ.get("GNNXAI_MIRROR")
    if mirror and (Path(mirror).expanduser() / name).is_file():
        return Path(mirror).expanduser() / name
    path = home() / "downloads" / name
    if path.exists():
        with suppress(OSError, *_DAMAGE):
            _verify(path, name)
            return path
        log.warning("%s is cut off or damaged. Downloading it again.", path)
    with writing_home():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic(path) as scratch:
            with urllib.request.urlopen(url, timeout=30) as reply, scratch.open("wb") as file:
                for block in progress(iter(lambda: reply.read(1 << 20), b""), f"{name} (MiB)"):
                    file.write(block)
                if getattr(reply, "length", None):
                    raise http.client.HTTPException("it was cut off")
            _verify(scratch, name)
    except (OSError, http.client.HTTPException, *_DAMAGE) as error:
        raise DataError(
            f"Could not download {url} ({error}). Fetch it yourself and put it in {path.parent}, "
            "or in the folder that GNNXAI_MIRROR names."
        ) from error
    return path


def _verify(path: Path, name: str) -> None:
    if name.endswith(".csv"):  # its reader counts the rows
        return
    if name.endswith(".tgz"):
        with tarfile.open(path, "r:gz") as tar:
            _check_size(sum(member.size for member in tar), Path(name), MAX_BYTES)
        return
    with zipfile.ZipFile(path) as archive:
        check_archive(archive, Path(name), MAX_BYTES)
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("a checksum is wrong")


def check_archive(archive: zipfile.ZipFile, path: Path, max_bytes: int) -> None:
    for member in archive.infolist():
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or member.filename[1:2] == ":":
            raise DataError(f"{path}: {member.filename!r} points outside the archive's folder.")
    _check_size(sum(member.file_size for member in archive.infolist()), path, max_bytes)


def _check_size(size: int, path: Path, max_bytes: int) -> None:
    if size > max_bytes:
        raise DataError(
            f"{path} unpacks to {size:,} bytes, past the limit of {max_bytes:,} (max_bytes)."
        )


def read_text_files(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, bytes]:
    """The `.txt` files of a zip or a folder, by relative name, less hidden ones."""

    def wanted(name: str) -> bool:
        hidden = any(part.startswith((".", "__MACOSX")) for part in name.split("/"))
        return name.lower().endswith(".txt") and not hidden

    if path.is_dir():
        found = [*path.glob("*"), *path.glob("*/*"), *path.glob("*/raw/*")]
        names = [file.relative_to(path).as_posix() for file in found if file.is_file()]
        return {name: (path / name).read_bytes() for name in sorted(names) if wanted(name)}
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(archive, path, max_bytes)
            return {
                name.replace("\\", "/"): archive.read(name)
                for name in archive.namelist()
                if wanted(name.replace("\\", "/"))
            }
    except _DAMAGE as error:
        raise DataError(f"{path} is not a whole zip archive ({error}). Replace it.") from error


def read_members(path: Path, *names: str) -> list[io.BytesIO]:
    """The named files of a zip or a `.tgz`."""
    try:
        _verify(path, path.name)
        if path.suffix == ".tgz":
            with tarfile.open(path, "r:gz") as tar:
                return [io.BytesIO((tar.extractfile(n) or io.BytesIO()).read()) for n in names]
        with zipfile.ZipFile(path) as archive:
            return [io.BytesIO(archive.read(name)) for name in names]
    except (KeyError, OSError, *_DAMAGE) as error:
        raise DataError(f"{path} is damaged, or another archive ({error}). Replace it.") from error


def decode(raw: bytes) -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252, any line ends."""
    found = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    # A byte-order mark stands even if a few bytes after it are damaged.
    encoding = found.detector.sniffed_encoding or found.original_encoding
    text = found.markup.decode(str(encoding), "backslashreplace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\u2212", "-").rstrip("\x1a")
