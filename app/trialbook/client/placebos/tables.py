"""Research data as numeric columns and each asset's rows, and back into what it came as."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialbook.client import frames
from trialbook.errors import InvalidError
from trialbook.record.series import Floats, Times

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Table:
    """`names` and `columns` are by their place in `data`. `assets` has each asset's rows, in time order.

    Undated rows are stamped back from the end, as an undated series is.
    """

    data: Any
    names: dict[int, Hashable]
    columns: dict[int, Floats]
    times: Times
    assets: list[Rows]

    @classmethod
    def of(cls, data: Any, dates: Any, asset: Hashable | None, keep: Collection[Hashable]) -> "Table":
        labelled = _labelled(data)
        if unknown := [name for name in {*keep, asset} - {None} if not any(_is(own, name) for own, _ in labelled)]:
            raise InvalidError(f"The data has no column {unknown[0]!r}.", "keep" if unknown[0] in keep else "asset")
        moving = {
            place: (name, cells)
            for place, (name, cells) in enumerate(labelled)
            if _is_numeric(cells) and not any(_is(name, kept) for kept in (*keep, asset) if kept is not None)
        }
        if not moving or len(data) < 2:
            raise InvalidError("The data needs two rows or more, and a column of numbers to randomise.", "data")
        times = frames.row_times(data, dates)
        times = np.arange(-len(data), 0) if times is None else times
        if len(times) != len(data):
            raise InvalidError(f"There are {len(times)} dates for {len(data)} rows.", "dates")
        names = {place: name for place, (name, _) in moving.items()}
        columns = {place: _floats(cells) for place, (_, cells) in moving.items()}
        return cls(data, names, columns, times, _assets(data, labelled, times, asset))

    def with_columns(self, columns: Mapping[int, Floats]) -> Any:
        """A copy of the data, of its own type and shape."""
        data = self.data
        if frames.library(data) == "pandas":
            if data.ndim == 1:
                return type(data)(columns[0], index=data.index, name=data.name)
            copy = data.copy()
            copy.isetitem(list(columns), np.column_stack(list(columns.values())))
            return copy
        if frames.library(data) == "polars":
            labelled = _labelled(data)
            series = [_polars_like(labelled[place][1], values) for place, values in columns.items()]
            return data.with_columns(series) if hasattr(data, "schema") else series[0]
        flat = np.array(data, np.float64).reshape(len(data), -1)
        flat[:, list(columns)] = np.column_stack(list(columns.values()))
        return flat.reshape(data.shape)


def _labelled(data: Any) -> list[tuple[Any, Any]]:
    """Each column with its name. An array's are numbered, and if it has three dimensions, by asset and field."""
    if frames.library(data) == "pandas":
        return list(data.items()) if data.ndim == 2 else [(data.name or 0, data)]
    if frames.library(data) == "polars" and hasattr(data, "__len__"):
        return [(column.name, column) for column in (data.get_columns() if hasattr(data, "schema") else [data])]
    if not (isinstance(data, np.ndarray) and data.ndim in (1, 2, 3) and data.size):
        raise InvalidError(
            "Data is a pandas or Polars frame or series, a NumPy array with periods down, or a dictionary of them.",
            "data",
        )
    flat = data.reshape(len(data), -1)
    return list(zip(np.ndindex(data.shape[1:]) if data.ndim == 3 else range(flat.shape[1]), flat.T, strict=True))


def _is(name: Any, wanted: Hashable) -> bool:
    """A name of several levels goes by any of them."""
    return bool(name == wanted or (isinstance(name, tuple) and wanted in name))


def _is_numeric(cells: Any) -> bool:
    return bool(cells.dtype.is_numeric() if frames.library(cells) == "polars" else cells.dtype.kind in "iuf")


def _floats(cells: Any) -> Floats:
    if frames.library(cells) == "pandas":
        return np.array(cells.to_numpy(np.float64, na_value=np.nan))
    return np.array(cells.cast(float).to_numpy() if frames.library(cells) else cells, np.float64)


def _polars_like(column: Any, values: Floats) -> Any:
    return type(column)(column.name, values, nan_to_null=column.null_count() > 0)


def _assets(data: Any, labelled: list[tuple[Any, Any]], times: Times, asset: Hashable | None) -> list[Rows]:
    """Where dates repeat, assets are told apart by `asset`, or by the index's other levels, or by a column of text."""
    if asset is None and len(np.unique(times)) == len(times):
        return [np.argsort(times)]
    if asset is not None:
        candidates = [cells for name, cells in labelled if name == asset]
    else:
        levels = range(data.index.nlevels) if frames.library(data) == "pandas" else ()
        texts = (cells for _, cells in labelled if not _is_numeric(cells))
        candidates = [*(data.index.get_level_values(level) for level in levels), *texts]
    for cells in candidates:
        codes = np.unique(np.asarray(cells).astype(str), return_inverse=True)[1]
        order = np.lexsort((times, codes))
        same = np.diff(codes[order]) == 0
        if same.any() and not (same & (np.diff(times[order]) == 0)).any():
            return np.split(order, np.flatnonzero(~same) + 1)
    raise InvalidError("Dates repeat, and no column tells the assets apart. Name one with asset=.", "asset")
