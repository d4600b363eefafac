"""Unpacking a compressed file, and never past a bound."""

import bz2
import gzip
import lzma
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from trialbook.errors import InvalidError, TooLargeError, TrialbookError
from trialbook.importers.containers.kinds import Kind, kind_of
from trialbook.importers.names import listed

# Tables shrink some 3 to 30 times, and files made to exhaust a machine shrink a thousand times or more.
_MOST_GROWTH = 200
_ALWAYS_ALLOWED_BYTES = 32 * 2**20
_MOST_BYTES = 2**30
_CHUNK_BYTES = 2**20
# zipfile raises RuntimeError for a password, and for a method that it lacks.
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_zstd(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


_OPENERS: dict[Kind, Callable[[Path], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": _open_zstd,
}
_PACKED = {"zip", *_OPENERS}


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Path, Kind]]:
    """The file itself or, for as long as the block runs, the one that it holds."""
    kind = kind_of(path)
    if kind not in _PACKED:
        yield path, kind
        return
    with tempfile.TemporaryDirectory() as folder:
        inner = _unpack(path, kind, Path(folder))
        if (kind := kind_of(inner)) in _PACKED:
            raise InvalidError(f"{path.name} holds another archive. Unpack it, and give the table itself.")
        yield inner, kind


def check_parts(path: Path) -> None:
    """Hold a workbook that is a zip archive to the same bound, before another library unpacks it."""
    if zipfile.is_zipfile(path):
        with _unpacking(path), zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
            # The sizes are only claims until each part has been read against its checksum.
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")


def _unpack(path: Path, kind: Kind, folder: Path) -> Path:
    with _unpacking(path), ExitStack() as stack:
        if kind == "zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            member = _only_member(path, archive)
            _check_size(path, member.file_size)
            name, source = PurePosixPath(member.filename).name, stack.enter_context(archive.open(member))
        else:
            name, source = path.stem, stack.enter_context(_OPENERS[kind](path))
        inner = folder / Path(name).name
        with inner.open("xb") as target:
            while chunk := source.read(_CHUNK_BYTES):
                _check_size(path, target.tell() + len(chunk))
                target.write(chunk)
    return inner


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """macOS adds hidden files to the archives that it makes."""
    files = [member for member in archive.infolist() if not member.is_dir()]
    shown = [member for member in files if not PurePosixPath(member.filename).name.startswith(".")]
    if len(shown) != 1:
        held = listed(member.filename for member in shown) or "nothing"
        raise InvalidError(f"{path.name} must hold one file, and it holds {held}. Unpack it, and give the table.")
    return shown[0]


def _check_size(path: Path, size: int) -> None:
    most = min(_MOST_BYTES, max(_ALWAYS_ALLOWED_BYTES, _MOST_GROWTH * path.stat().st_size))
    if size > most:
        raise TooLargeError(
            f"{path.name} unpacks to more than {most / 2**20:,.0f} MiB, the most for a file of its size. "
            "If you trust it, give its table as a plain CSV or Parquet file."
        )


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except TrialbookError:
        raise
    except _DAMAGE as error:
        reason = "it needs a password" if "password" in str(error) else error
        raise InvalidError(f"{path.name} cannot be unpacked ({reason}). Save it again, or give the table.") from error
