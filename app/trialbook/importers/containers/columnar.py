"""The columns of a Parquet file, with the index and column levels that pandas saved in it."""

import ast
import json
from pathlib import Path

import numpy as np
import polars as pl

from trialbook.errors import InvalidError
from trialbook.importers.frame import Frame, headed
from trialbook.importers.grids.grid import trimmed
from trialbook.importers.options import Options
from trialbook.importers.shapes.choice import is_row_per_trial
from trialbook.importers.values.dates import date_position


def read_parquet(path: Path, options: Options) -> Frame:
    try:
        with path.open("rb") as file:
            pandas = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
        data = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise InvalidError(f"{path.name} cannot be read as Parquet ({error}). Save it again.") from error
    index = pandas.get("index_columns", [])
    labels = [str(level["name"] or "") for level in pandas.get("column_indexes", [])] or [""]
    columns = [
        headed(i, _header(cells.name, len(labels)), labels, _plain(cells))
        for i, cells in enumerate(sorted(data.get_columns(), key=lambda cells: cells.name not in index))
    ]
    frame = Frame(columns, np.arange(data.height) + 1, "row")
    header = [column.name for column in columns]
    if not is_row_per_trial(header, options):
        samples = {i: c.text.head(50).to_list() for i, c in enumerate(columns) if not c.cells.dtype.is_float()}
        position = date_position(samples, header, options)
        frame.date = None if position is None else columns[position]
    return frame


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
