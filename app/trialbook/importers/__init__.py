"""Read the trials in a CSV, TSV, Parquet or xlsx file. Nothing here uses the network."""

from os import PathLike
from pathlib import Path

from trialbook.importers.options import DateOrder, Options, Shape
from trialbook.importers.table import Series, Status, Summary, Table, Trial

__all__ = ["DateOrder", "Options", "Series", "Shape", "Status", "Summary", "Table", "Trial", "read"]


def read(path: str | PathLike[str], options: Options | None = None) -> Table:
    """Read a file of any shape. A malformed or ambiguous one raises `InvalidError`, naming the remedy."""
    # Imported here so that a command can declare `Options` without loading Polars.
    from trialbook.importers.reader import read_table

    return read_table(Path(path), options or Options())
