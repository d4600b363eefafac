"""Read the trials in a CSV, TSV, Parquet or xlsx file. Nothing here uses the network."""

from os import PathLike

from trialbook.importers.options import DateOrder, Options, Shape
from trialbook.importers.table import Series, Status, Summary, Table, Trial

__all__ = ["DateOrder", "Options", "Series", "Shape", "Status", "Summary", "Table", "Trial", "read"]


def read(path: str | PathLike[str], options: Options | None = None) -> Table:
    """Read a file of any shape. A malformed or ambiguous one raises `InvalidError`, naming the remedy."""
    raise NotImplementedError
