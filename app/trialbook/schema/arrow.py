"""Reading trials from Arrow IPC.

With a `key` column there is one row for each trial, with the fields of the JSON form as columns.
Without one, a date column runs down and every other column is a completed trial.
"""

import struct
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import from_json

from trialbook.errors import InvalidError, TooLargeError
from trialbook.record import limits, stamps
from trialbook.record.series import Calendar, Floats, Observations
from trialbook.schema.ipc import read_table
from trialbook.schema.packing import MEDIA_TYPE as MEDIA_TYPE
from trialbook.schema.posts import Posted, TrialFacts, blame, explain

_AS_JSON = ("params", "summary", "span", "parents", "facts")
_DATE_NAMES = ("date", "dates")
_TIMES = pa.timestamp("us", "UTC")
_Dates = Callable[[], Calendar | None]


def decode(body: bytes | bytearray) -> list[Posted]:
    try:
        table = read_table(pa.py_buffer(body))
        by_row = "key" in table.column_names
        if (table.num_rows if by_row else table.num_columns) > limits.TRIALS_PER_REQUEST:
            raise TooLargeError(f"A request takes at most {limits.TRIALS_PER_REQUEST:,} trials.", "trials")
        rows = _by_row(table) if by_row else _by_column(table)
        posted = [_posted(index, *row) for index, row in enumerate(rows)]
    except InvalidError:
        raise
    # pyarrow raises the built-in ones for types and values that Python has no form of.
    except (pa.ArrowException, OSError, OverflowError, KeyError, ValueError, struct.error):
        raise InvalidError("The body is not an Arrow IPC table of trials, or a column has the wrong type.") from None
    if not posted:
        raise InvalidError("The table holds no trials.", "trials")
    return posted


def _by_row(table: Any) -> Iterator[tuple[dict[str, Any], Floats | None, _Dates]]:
    names = [name for name in table.column_names if name not in ("dates", "values")]
    dates = _lazily(())
    columns = (_values_of(table), _dates_of(table))
    for facts, values, times in zip(table.select(names).to_pylist(), *columns, strict=True):
        if times is not None:
            dates = _lazily(times)
        yield facts, values, dates


def _by_column(table: Any) -> Iterator[tuple[dict[str, Any], Floats | None, _Dates]]:
    temporal = [field.name for field in table.schema if pa.types.is_temporal(field.type) or field.name in _DATE_NAMES]
    if len(temporal) != 1:
        raise InvalidError("The table needs a key column, or one date column beside the trials.", "dates")
    dates = _lazily(table[temporal[0]].combine_chunks())
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name != temporal[0]:
            yield {"key": name}, _floats(column.combine_chunks()), dates


def _chunks(table: Any, name: str, kind: Any) -> Iterator[Any]:
    """A column as arrays of lists. One that is absent is all null."""
    for chunk in table[name].chunks if name in table.column_names else [pa.nulls(table.num_rows)]:
        yield chunk if isinstance(chunk, pa.ListArray | pa.LargeListArray) else chunk.cast(pa.large_list(kind))


def _values_of(table: Any) -> Iterator[Floats | None]:
    """Each row's values, without a copy where they have the right type."""
    for lists in _chunks(table, "values", pa.float64()):
        flat, offsets = _floats(lists.values), lists.offsets.to_pylist()
        for index, row in enumerate(lists):
            yield flat[offsets[index] : offsets[index + 1]] if row.is_valid else None


def _dates_of(table: Any) -> Iterator[Any]:
    return (row.values for lists in _chunks(table, "dates", _TIMES) for row in lists)


def _floats(array: Any) -> Floats:
    """A null becomes NaN."""
    return _numbers(array, pa.float64(), np.float64)


def _numbers(array: Any, kind: Any, dtype: type[np.generic]) -> NDArray[Any]:
    if array.type != kind or array.null_count or not len(array):
        return np.asarray(array.cast(kind).to_numpy(zero_copy_only=False)).view(dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), 8 * array.offset)  # Far quicker than to_numpy.


def _calendar(dates: Any) -> Calendar:
    """A null becomes a time that no calendar accepts."""
    if pa.types.is_integer(dates.type):
        raise InvalidError("Dates are Arrow dates, timestamps or ISO 8601 text, not integers.", "dates")
    if not pa.types.is_temporal(dates.type):
        return Calendar.parse([text or "" for text in dates.cast(pa.large_string()).to_pylist()])
    times = _numbers(dates, _TIMES, np.int64)
    zoned = getattr(dates.type, "tz", None) not in (None, "UTC") and not dates.null_count
    days = zoned and stamps.local_days(moment.as_py() for moment in dates)
    return Calendar.of(np.array(days, np.int64) if days else times)


def _lazily(dates: Any) -> _Dates:
    """Dates are checked once, by the first trial that uses them, so that a fault names a trial."""
    return cache(lambda: _calendar(dates) if len(dates) else None)


def _posted(index: int, cells: dict[str, Any], values: Floats | None, calendar: _Dates) -> Posted:
    key = str(cells["key"] or f"in row {index + 1}")
    try:
        fields = {name: _cell(name, cell) for name, cell in cells.items() if cell is not None}
        if not isinstance(together := fields.pop("facts", {}), dict):
            raise InvalidError("It is an object of a trial's fields.", "facts")
        facts = TrialFacts.model_validate(together | fields)
        return Posted(facts, None if values is None else Observations.of(values, calendar()))
    except ValidationError as error:
        raise blame(explain(error.errors()[0]), key) from None
    except InvalidError as error:
        raise blame(error, key) from None


def _cell(name: str, cell: Any) -> Any:
    if name not in _AS_JSON or not isinstance(cell, str):
        return cell
    try:
        return from_json(cell)
    except ValueError as error:
        raise InvalidError(f"It is not JSON: {error}.", name) from None
