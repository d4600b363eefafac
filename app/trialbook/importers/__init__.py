"""Read the trials or series in a file. Nothing here uses the network.

The readers are imported when called, so that a command can declare `Options` without loading Polars or pandas.
"""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from trialbook.importers.options import DateOrder, Options, Shape
from trialbook.importers.table import Series, Status, Summary, Table, Trial
from trialbook.installs import needed

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "DateOrder",
    "Options",
    "Series",
    "Shape",
    "Status",
    "Summary",
    "Table",
    "Trial",
    "read",
    "read_columns",
    "read_factors",
    "read_series",
]


def read(path: str | PathLike[str], options: Options | None = None) -> Table:
    """Read a file of any shape. A malformed or ambiguous one raises `InvalidError`, naming the remedy."""
    with needed("files"):  # Some containers load their library as they are read.
        from trialbook.importers.reader import read_table

        return read_table(Path(path), options or Options())


def read_columns(path: str | PathLike[str], options: Options | None = None) -> "pd.DataFrame":
    """A file's dated series as fractions, with dates down and a column for each."""
    from trialbook.importers.columns import as_frame

    return as_frame(read(path, options))


def read_factors(path: str | PathLike[str], percent: bool = False) -> "pd.DataFrame":
    """A file of factors as fractions. Those of Kenneth French's data library are known to be in percent."""
    from trialbook.importers.columns import factor_options

    return read_columns(path, factor_options(Path(path), percent))


def read_series(path: str | PathLike[str], options: Options | None = None) -> "pd.Series[float]":
    """The one dated series in a file, as fractions."""
    from trialbook.importers.columns import as_series

    return as_series(read(path, options))
