"""pandas, Polars and NumPy input. None of the libraries is imported unless the caller already uses it."""

import datetime
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.client import foreign
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.series import Calendar, Floats, Times

_DATE_NAMES = ("date", "dates", "time", "timestamp", "datetime")


@dataclass(frozen=True)
class Columns:
    """`values` is trials x periods. `levels` names the parts of each label, if they are parameters."""

    values: Floats
    calendar: Calendar | None
    labels: Sequence[Any] | None = None
    levels: Sequence[Any] = ()


def library(data: Any) -> str:
    return next(
        (name for kind in type(data).__mro__ if (name := kind.__module__.partition(".")[0]) in ("pandas", "polars")), ""
    )


def as_times(dates: Any) -> Times:
    """Microseconds in UTC. Midnights in any time zone are dates, and keep their day."""
    if isinstance(kind := getattr(dates, "dtype", None), np.dtype) and kind.kind == "M" and dates.ndim == 1:
        return np.asarray(dates).astype("datetime64[us]").view(np.int64)
    import pandas as pd

    dates = _from_polars(dates) if library(dates) == "polars" else dates
    try:
        index = pd.Index(dates)
        if isinstance(index, pd.PeriodIndex):
            index = index.to_timestamp(how="end").normalize() if index.freqstr[0] in "DBWMQYA" else index.to_timestamp()
        elif not isinstance(index, pd.DatetimeIndex):
            if index.dtype.kind in "iufb":
                raise TypeError("they are numbers")
            written, index = index, pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601", utc=True))
            if (index != index.normalize()).any() and (days := stamps.local_days(map(pd.Timestamp, written))):
                return np.array(days, np.int64)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"Dates must be dates, timestamps or ISO 8601 text: {error}", "dates") from None
    if index.tz is not None:
        local = index.tz_localize(None)
        index = local if stamps.are_dates(as_times(local.dropna())) else index.tz_convert(None)
    return as_times(index)


def _from_polars(dates: Any) -> Any:
    """Through NumPy, since `to_pandas` needs pyarrow."""
    import pandas as pd

    zone = getattr(dates.dtype, "time_zone", None)
    return pd.DatetimeIndex(dates.to_numpy(), tz="UTC").tz_convert(zone) if zone else dates.to_numpy()


def as_stamp(moment: Any) -> str:
    """One edge of a range as text, which keeps a date apart from a timestamp."""
    micros = int(as_times([moment])[0])
    if not stamps.EARLIEST <= micros < stamps.LATEST:
        raise InvalidError("A date is missing or outside the years 1000 to 8999.", "dates")
    if isinstance(moment, str | datetime.datetime | np.datetime64):
        with suppress(ValueError):  # A month or a year alone is its first day.
            return stamps.normalise(moment.isoformat() if isinstance(moment, datetime.datetime) else str(moment))
    return stamps.text(micros)


def split_dates(data: Any) -> tuple[Any, Any]:
    """The dates that a frame or series carries, in its index or one column, or None; and the rest of it."""
    if library(data) == "pandas":
        index = data.index
        if data.ndim == 2 and index.dtype.kind in "iu":
            dated = [name for name, kind in data.dtypes.items() if kind.kind == "M" or str(name).lower() in _DATE_NAMES]
            return (data[dated[0]], data.drop(columns=dated[0])) if len(dated) == 1 else (None, data)
        return (None if index.dtype.kind in "iuf" else index), data
    if library(data) == "polars" and hasattr(data, "schema"):
        dated = [name for name, kind in data.schema.items() if kind.is_temporal() or name.lower() in _DATE_NAMES]
        return (data[dated[0]], data.drop(dated[0])) if len(dated) == 1 else (None, data)
    return None, data


def row_times(data: Any, dates: Any = None) -> Times | None:
    """The date of each row of research data, which may repeat dates or keep them in a level of its index."""
    if dates is None and library(data) == "pandas" and data.index.nlevels > 1:
        levels = (data.index.get_level_values(level) for level in range(data.index.nlevels))
        dates = next((level for level in levels if len(level) and isinstance(level[0], datetime.date)), None)
    elif dates is None:
        dates = split_dates(data)[0]
    return None if dates is None else as_times(dates)


def read(data: Any, dates: Any = None) -> Columns:
    """A series, or a table with dates down and trials across."""
    own, data = split_dates(data)
    dates = own if dates is None else dates
    try:
        if library(data) == "pandas":
            values = data.to_numpy(np.float64, na_value=np.nan)
        else:
            _refuse_dates_as_values(data)
            values = np.asarray(data.to_numpy() if library(data) else data)
            values = values.astype(
                np.float64, casting="same_kind" if values.dtype.kind != "O" else "unsafe", copy=False
            )
    except (TypeError, ValueError) as error:
        fault = foreign.advice(data) or f"Values must be numbers, with NaN or null for a missing one: {error}"
        raise InvalidError(fault, "values") from None
    if values.ndim not in (1, 2):
        raise InvalidError(
            f"Values are a series, or dates down and trials across, not of shape {values.shape}.", "values"
        )
    columns = getattr(data, "columns", None)
    return Columns(
        np.atleast_2d(values.T),
        None if dates is None else Calendar.of(as_times(dates)),
        None if columns is None else list(columns),
        getattr(columns, "names", ()),
    )


def _refuse_dates_as_values(data: Any) -> None:
    """Polars would turn them into numbers."""
    if library(data) == "polars" and any(kind.is_temporal() for kind in getattr(data, "dtypes", ())):
        raise TypeError("keep only one column of dates")


def read_one(series: Any, dates: Any = None) -> tuple[Floats, Calendar | None]:
    columns = read(series, dates)
    if len(columns.values) != 1:
        raise InvalidError(f"This takes one series, and the table has {len(columns.values)} columns.", "values")
    return np.array(columns.values[0]), columns.calendar


def as_json(series: Any, dates: Any = None) -> dict[str, Any]:
    values, calendar = read_one(series, dates)
    return {"dates": json_dates(calendar), "values": json_values(values)}


def json_dates(calendar: Calendar | None) -> list[str] | None:
    return list(map(stamps.text, calendar.times.tolist())) if calendar else None


def json_values(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
