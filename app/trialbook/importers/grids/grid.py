"""The cells of a text file or a worksheet, before anything is known about where its table is."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from trialbook.errors import InvalidError
from trialbook.importers.frame import Indices
from trialbook.importers.options import Options

NUMBER = re.compile(r"[-+\u2212(]?[$€£]?\s?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s?%?[)-]?")
_BATCH_CELLS = 200_000


@dataclass(eq=False)
class Grid:
    """Rows of any length, end to end in `cells`: trimmed text, or null where blank."""

    cells: pl.Series
    lengths: Indices
    lines: Indices
    unit: str
    notes: list[str] = field(default_factory=list)

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def filled(self) -> Indices:
        """The number of cells in each row that are not blank."""
        before = np.concatenate([[0], np.cumsum(self.cells.is_not_null().to_numpy(), dtype=np.int32)])
        return np.asarray(before[self.starts + self.lengths] - before[self.starts])

    def row(self, row: int) -> list[str]:
        """A row's cells, up to the last that is not blank."""
        cells = [cell or "" for cell in self.cells.slice(self.starts[row], self.lengths[row]).to_list()]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def column(self, position: int, rows: Indices) -> pl.Series:
        indices = pl.Series(self.starts[rows] + position)
        return self.cells.gather(indices.scatter(np.flatnonzero(self.lengths[rows] <= position), None))


def trimmed(cells: pl.Series) -> pl.Series:
    cell = pl.first().str.strip_chars()
    return cells.to_frame().select(pl.when(cell != "").then(cell)).to_series()


def read_text(path: Path, options: Options) -> Grid:
    try:
        with path.open(encoding=options.encoding) as file:
            separator = options.separator or _separator(list(islice(file, 100)))
            file.seek(0)
            lines = (line.removeprefix("\ufeff") for line in file)
            return _split(lines, separator if len(separator) == 1 else "\t")
    except (UnicodeError, LookupError) as error:
        raise InvalidError(
            f"{path.name} cannot be read as {options.encoding} text. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16.",
            "encoding",
        ) from error


def _separator(lines: list[str]) -> str:
    """The separator that leaves the most whole numbers, since a decimal comma also splits rows evenly."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line[:1000]], delimiter=separator)) for line in lines]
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
