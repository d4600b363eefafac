"""Named columns of cells, with the place in the file that each row came from."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.options import flag

Indices = NDArray[np.int64]


@dataclass(eq=False)
class Column:
    """`levels` holds the label and value of each header row, where there are several."""

    name: str
    cells: pl.Series
    levels: dict[str, str] = field(default_factory=dict)
    named: bool = True

    @cached_property
    def folded(self) -> str:
        return names.fold(self.name)

    @cached_property
    def text(self) -> pl.Series:
        """The cells as text; a blank one is null."""
        if self.cells.dtype == pl.String:
            return self.cells
        if self.cells.dtype.is_nested() or self.cells.dtype in (pl.Duration, pl.Binary):
            return pl.Series([None if c is None else str(c) for c in self.cells.to_list()], dtype=pl.String)
        return self.cells.cast(pl.String)

    def is_row_number(self) -> bool:
        """Whether this is the index that pandas or R wrote in front of the data."""
        if self.named and self.name not in ("index", "Unnamed: 0", "X", "...1"):
            return False
        return bool(self.text.str.contains(r"^\d+$").all())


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

    def place(self, row: int, column: Column) -> str:
        return f"{self.unit.capitalize()} {self.lines[row]}, column {column.name!r}"

    def pair(self, first: int, second: int) -> str:
        return f"{self.unit.capitalize()}s {self.lines[first]} and {self.lines[second]}"

    def named(self, name: str, option: str) -> list[Column]:
        """The columns that an option names, ignoring case if none matches exactly."""
        found = [c for c in self.columns if c.name == name]
        found = found or [c for c in self.columns if c.name.casefold() == name.strip().casefold()]
        if not found:
            known = [column.name for column in self.columns]
            near = names.listed(map(repr, difflib.get_close_matches(name, known) or known))
            raise InvalidError(f"{flag(option)}: no column {name!r} is left to use. Try {near}.", option)
        return found

    def find(self, usual: Sequence[str]) -> Column | None:
        """The column with the earliest of these folded names."""
        return next((c for word in usual for c in self.columns if c.folded == word), None)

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
