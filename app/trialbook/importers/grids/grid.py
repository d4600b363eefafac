"""The cells of a text file or a worksheet, before anything is known about where its table is."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from trialbook.importers.frame import Flags, Indices

NUMBER = re.compile(r"[-+\u2212(]?[$€£]?\s?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s?%?[)-]?")


@dataclass(eq=False)
class Grid:
    """Rows of any length, end to end in `cells`: trimmed text, or null where blank.

    `is_number` marks the cells that a sheet stores as numbers. `filled` counts each row's cells that are not blank.
    """

    cells: pl.Series
    lengths: Indices
    lines: Indices
    unit: str
    is_number: Flags | None = None
    notes: list[str] = field(default_factory=list)
    starts: Indices = field(init=False)
    filled: Indices = field(init=False)

    def __post_init__(self) -> None:
        self.starts = np.cumsum(self.lengths) - self.lengths
        before = np.concatenate([[0], np.cumsum(self.cells.is_not_null().to_numpy(), dtype=np.int32)])
        self.filled = before[self.starts + self.lengths] - before[self.starts]

    def row(self, row: int) -> list[str]:
        """A row's cells, up to the last that is not blank."""
        cells = [cell or "" for cell in self.cells.slice(self.starts[row], self.lengths[row]).to_list()]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def column(self, position: int, rows: Indices) -> pl.Series:
        indices = pl.Series(self.starts[rows] + position)
        return self.cells.gather(indices.scatter(np.flatnonzero(self.lengths[rows] <= position), None))

    def numbers_in(self, position: int, rows: Indices) -> Flags | None:
        """Which of a column's cells are stored as numbers. Only sheets know, and their rows are all of one length."""
        return None if self.is_number is None else self.is_number[self.starts[rows] + position]


def trimmed(cells: pl.Series) -> pl.Series:
    cell = pl.first().str.strip_chars()
    return cells.to_frame().select(pl.when(cell != "").then(cell)).to_series()
