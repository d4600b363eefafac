"""The columns of a Parquet or Feather file, with the index and column levels that pandas saved in it."""

import ast
import json
from pathlib import Path

import numpy as np
import polars as pl

from trialbook.errors import InvalidError, TooLargeError
from trialbook.importers.frame import MOST_CELLS, Column, Frame, Indices, headed
from trialbook.importers.grids.grid import trimmed
from trialbook.importers.options import Options
from trialbook.importers.shapes.choice import is_row_per_trial
from trialbook.importers.values.dates import date_position

# Enough to tell a column of dates by.
_SAMPLE_ROWS = 50


def read_columnar(path: Path, kind: str, options: Options) -> Frame:
    try:
        scan = pl.scan_parquet(path, glob=False) if kind == "parquet" else pl.scan_ipc(path, glob=False)
        # Both formats compress, so a small file may hold a huge table.
        check_cells(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        data, pandas = scan.collect(), json.loads(_pandas_metadata(path, kind))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InvalidError(f"{path.name} cannot be read as {kind.title()} ({reason}). Save it again.") from error
    index = pandas.get("index_columns", [])
    labels = [str(level["name"] or "") for level in pandas.get("column_indexes", [])] or [""]
    columns = [
        headed(position, _header(cells.name, len(labels)), labels, _plain(cells))
        for position, cells in enumerate(sorted(data.get_columns(), key=lambda cells: cells.name not in index))
    ]
    return frame_of(columns, np.arange(data.height) + 1, "row", options)


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise TooLargeError(f"{rows:,} rows of {columns:,} columns are too many for one file. Split it.")


def frame_of(columns: list[Column], lines: Indices, unit: str, options: Options) -> Frame:
    """A table whose file says what its columns are, so that only its dates are left to find."""
    frame = Frame(columns, lines, unit)
    header = [column.name for column in columns]
    if not is_row_per_trial(header, options):
        samples = {
            position: column.text.head(_SAMPLE_ROWS).to_list()
            for position, column in enumerate(columns)
            if not column.cells.dtype.is_float()
        }
        position = date_position(samples, header, options)
        frame.date = None if position is None else columns[position]
    return frame


def _pandas_metadata(path: Path, kind: str) -> str | bytes:
    with path.open("rb") as file:
        if kind == "parquet":
            return pl.read_parquet_metadata(file).get("pandas", "{}")
        from pyarrow import ipc

        return bytes((ipc.open_file(file).schema.metadata or {}).get(b"pandas", b"{}"))


def _header(name: str, levels: int) -> list[str]:
    if name.startswith("__index_level_"):
        return [""]
    if levels == 1:
        return [name.strip()]
    try:
        return [str(value) for value in ast.literal_eval(name)] if name.startswith("(") else [name, ""]
    except (ValueError, SyntaxError):
        return [name, ""]


def _plain(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells
    if isinstance(cells.dtype, pl.Extension):
        return _period_ends(cells) if cells.dtype.ext_name() == "pandas.period" else cells.ext.storage()
    return trimmed(cells.cast(pl.String)) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else cells


def _period_ends(cells: pl.Series) -> pl.Series:
    """A pandas period is stored as a count from 1970, which only pandas can turn into a date."""
    import pandas as pd

    assert isinstance(cells.dtype, pl.Extension)
    frequency = json.loads(cells.dtype.ext_metadata() or "{}")["freq"]
    periods = pd.PeriodIndex.from_ordinals(cells.ext.storage().to_numpy(), freq=frequency)
    return pl.Series(periods.end_time.normalize().to_numpy())
