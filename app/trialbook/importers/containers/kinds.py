"""What kind of file this is, by its first bytes or else its name. A kind that is not read is refused by name."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from trialbook.errors import InvalidError

Compression = Literal["gzip", "bzip2", "xz", "zstd"]
Kind = Literal["text", "parquet", "feather", "workbook", "zip"] | Compression

EXPORT = "Export the table as CSV, Parquet or xlsx."
# A tar archive has the latest mark, at byte 257.
_OPENING_BYTES = 512
_SIGNATURES: dict[Kind, bytes] = {
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\x00",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
# A file with such a name and no signature is damaged, and its reader says so.
_SUFFIXES: dict[Kind, str] = {
    "parquet": ".parquet .parq .pq",
    "feather": ".feather .arrow .ipc",
    "workbook": ".xlsx .xlsm .xlsb .ods",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# Each kind's signature, and the names of those of its files that have none of their own.
_UNREAD = {
    "a Python pickle, which could run code if it were opened": (rb"\x80[\x02-\x05]", ".pkl .pickle .joblib"),
    "a NumPy file": (rb"\x93NUMPY", ".npz"),
    "an HDF5 file": (rb"\x89HDF", ""),
    "an SQLite database (for an Optuna or MLflow store, use import-optuna or import-mlflow)": (rb"SQLite format 3", ""),
    "a DuckDB database": (rb".{8}DUCK.\x00", ""),
    "an R data file": (rb"RD[XA]\d\n", ".rds .rdata .rda"),
    "a MATLAB file": (rb"MATLAB \d\.\d MAT", ""),
    "a Stata file": (rb"<stata_dta>", ".dta"),
    "a PDF document": (rb"%PDF-", ""),
    "a document of a word processor": (rb"\{\\rtf", ".doc .docx .odt .pages"),
    "an image": (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", ""),
    "a tar archive": (rb".{257}ustar(\x00|  \x00)", ""),
    "a 7z or RAR archive": (rb"7z\xbc\xaf|Rar!\x1a", ""),
}


def kind_of(path: Path) -> Kind:
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    suffix = path.suffix.lower()
    for name, (signature, suffixes) in _UNREAD.items():
        if re.match(signature, opening, re.DOTALL) or suffix in suffixes.split():
            raise InvalidError(f"{path.name} is {name}. {EXPORT}")
    signed = [kind for kind, signature in _SIGNATURES.items() if re.match(signature, opening)]
    named = [kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split()]
    if signed == ["zip"] and (named == ["workbook"] or _is_workbook(path)):
        return "workbook"
    return next(iter(signed + named), "text")


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not _WORKBOOK_PARTS.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
