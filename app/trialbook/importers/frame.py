"""Named columns of cells, with the place in the file that each row came from."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.options import flag

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
# As floats, these take 1.6 GB.
MOST_CELLS = 200_000_000


@dataclass(eq=False)
class Column:
    """`levels` holds the label and value of each header row, where there are several.

    `is_number` marks the cells that the file stores as numbers, to which no decimal mark applies.
    """

    name: str
    cells: pl.Series
    levels: dict[str, str] = field(default_factory=dict)
    named: bool = True
    is_number: Flags | None = None
    folded: str = field(init=False)

    def __post_init__(self) -> None:
        self.folded = names.fold(self.name)

    @property
    def text(self) -> pl.Series:
        """The cells as text; a blank one is null."""
        return _as_text(self.cells)

    def cell(self, row: int) -> str | None:
        cell: str | None = _as_text(self.cells.slice(row, 1))[0]
        return cell

    def is_row_number(self) -> bool:
        """Whether this is the index that pandas or R wrote in front of the data."""
        if self.named and self.name not in ("index", "Unnamed: 0", "X", "...1"):
            return False
        return bool(self.text.str.contains(r"^\d+$").all())


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells if cells.dtype == pl.String else cells.cast(pl.String)


def headed(position: int, header: Sequence[str], labels: Sequence[str], cells: pl.Series) -> Column:
    """The column under these header cells. `labels` name the header's rows."""
    if not any(header):
        return Column(f"column {position + 1}", cells, named=False)
    if len(header) == 1:
        return Column(header[0], cells, {labels[0]: header[0]} if labels[0] else {})
    if not any(header[1:]):
        return Column(header[0], cells)
    levels = {labels[i] or f"level_{i}": value for i, value in enumerate(header)}
    return Column(",".join(f"{label}={value}" for label, value in levels.items()), cells, levels)


@dataclass(eq=False)
class Frame:
    """A table being read. Columns leave it as they are given a meaning."""

    columns: list[Column]
    lines: Indices
    unit: str
    notes: list[str] = field(default_factory=list)
    # Where the dates are; None if each row is a trial.
    date: Column | None = None
    says_percent: bool = False
    # An optimiser's log, in which a lower `loss` is known to be better.
    minimises_loss: bool = False

    def place(self, row: int, column: Column) -> str:
        return f"{self.unit.capitalize()} {self.lines[row]}, column {names.clipped(column.name)!r}"

    def pair(self, first: int, second: int) -> str:
        return f"{self.unit.capitalize()}s {self.lines[first]} and {self.lines[second]}"

    def named(self, name: str, option: str) -> list[Column]:
        """The columns that an option names, ignoring case if none matches exactly."""
        found = [column for column in self.columns if column.name == name]
        found = found or [column for column in self.columns if column.name.casefold() == name.strip().casefold()]
        if not found:
            known = [column.name for column in self.columns]
            near = names.listed(map(repr, difflib.get_close_matches(name, known) or known))
            raise InvalidError(f"{flag(option)}: no column {name!r} is left to use. Try {near}.", option)
        return found

    def find(self, usual: Sequence[str]) -> Column | None:
        """The column with the earliest of these folded names."""
        return next((column for word in usual for column in self.columns if column.folded == word), None)

    def take(self, name: str | None, option: str, usual: Sequence[str] = ()) -> Column | None:
        """Remove the column that the option names or, without it, one with a usual name."""
        column = self.named(name, option)[0] if name else self.find(usual)
        self.remove([column] if column else [])
        return column

    def take_all(self, wanted: Sequence[str], option: str) -> list[Column]:
        return self.remove([column for name in wanted for column in self.named(name, option)])

    def remove(self, columns: list[Column]) -> list[Column]:
        gone = set(columns)
        self.columns = [column for column in self.columns if column not in gone]
        return columns

    def skip(self, columns: list[Column], reason: str) -> None:
        self.note(f"Skipped columns ({reason})", [column.name for column in self.remove(columns)])

    def note(self, heading: str, items: Sequence[object]) -> None:
        if items:
            self.notes.append(f"{heading}: {names.listed(items)}.")
