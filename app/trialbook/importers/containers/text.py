"""Opening a text file, and splitting one with separators into cells."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
import webencodings

from trialbook.errors import InvalidError
from trialbook.importers.containers.kinds import EXPORT
from trialbook.importers.grids.grid import NUMBER, Grid, trimmed
from trialbook.importers.options import Options

Syntax = Literal["separated", "json", "xml"]

_LONGEST_MARK_BYTES = 3
# Half of UTF-16 read as UTF-8 is NULs. Text from a fixed-width export has a stray one.
_MOST_NULS = 0.1
# Enough of a file's start to reach past its titles, and quick to split in every way.
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 1_000
# Python's strings take several times the memory that Polars' do, so they are handed over in batches.
_BATCH_CELLS = 200_000


@contextmanager
def opened(path: Path, options: Options) -> Iterator[Iterator[str]]:
    """The file's lines. A byte-order mark names the encoding, and otherwise the options do."""
    try:
        declared = webencodings.Encoding(options.encoding, codecs.lookup(options.encoding))
        with path.open("rb") as file:
            _, encoding = webencodings.decode(file.read(_LONGEST_MARK_BYTES), declared, errors="ignore")
        with path.open(encoding=encoding.codec_info.name) as text:
            yield (line.removeprefix("\ufeff") for line in text)
    except UnicodeError as error:
        raise InvalidError(
            f"{path.name} cannot be read as {options.encoding} text. If it is a text file, save it as UTF-8 or "
            "name its encoding, as in --encoding cp1252.",
            "encoding",
        ) from error


def syntax_of(path: Path, options: Options) -> Syntax:
    with opened(path, options) as lines:
        opening = "".join(line[:_SAMPLE_CHARACTERS] for line in islice(lines, _SAMPLE_LINES)).lstrip()
    if opening.count("\0") > _MOST_NULS * len(opening):
        raise InvalidError(
            f"{path.name} is a binary file of an unknown kind, or UTF-16 text without a byte-order mark. "
            f"{EXPORT} For such text, give --encoding utf-16-le."
        )
    if re.match(r"(?i)(<[?!][^>]*>\s*)*<(!doctype html|html|head|meta|body|div|table)[\s>]", opening):
        raise InvalidError(f"{path.name} is a web page. {EXPORT} In MetaTrader 5, export an optimisation to XML.")
    if re.match(r"<\?xml|<\w+ xmlns", opening):
        return "xml"
    # JSON below a comment or a Markdown fence is still JSON, and is refused as that.
    return "json" if re.match(r'((#|//|```).*\n\s*)*(\{\s*["}]|\[\s*[\[{\]])', opening) else "separated"


def read_separated(lines: Iterator[str], options: Options) -> Grid:
    sample = list(islice(lines, _SAMPLE_LINES))
    separator = options.separator or _separator(sample)
    return _split(chain(sample, lines), separator if len(separator) == 1 else "\t")


def _separator(lines: list[str]) -> str:
    """The separator that leaves the most whole numbers, since a decimal comma also splits rows evenly."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line[:_SAMPLE_CHARACTERS]], delimiter=separator)) for line in lines]
        cells = [cell.strip() for row in rows if len(row) > 1 for cell in row]
        return sum(bool(NUMBER.fullmatch(cell)) for cell in cells), sum(len(row) > 1 for row in rows)

    return max("\t;,|", key=merit)


def _split(lines: Iterable[str], separator: str) -> Grid:
    # Unlike a data-frame reader, `csv` takes ragged title lines and tells which line a row is on.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    batches, lengths, ends = [], [], [0]
    batch: list[str] = []
    try:
        for row in reader:
            batch += row
            lengths.append(len(row))
            ends.append(reader.line_num)
            if len(batch) > _BATCH_CELLS:
                batches.append(trimmed(pl.Series(batch, dtype=pl.String)))
                batch = []
    except csv.Error as error:
        raise InvalidError(
            f"Line {ends[-1] + 1} is not valid CSV ({error}). Check its quotes, or give --separator."
        ) from error
    cells = pl.concat([*batches, trimmed(pl.Series(batch, dtype=pl.String))], rechunk=True)
    return Grid(cells, np.array(lengths, np.int64), np.array(ends[:-1], np.int64) + 1, "line")
