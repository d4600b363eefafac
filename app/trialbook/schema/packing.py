"""Writing trials as Arrow IPC, one row for each, which `arrow.decode` reads.

It uses nanoarrow, which is a fiftieth of pyarrow's size, so that a client needs no more.
"""

import io
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import nanoarrow as na
import numpy as np
from nanoarrow.ipc import StreamWriter

from trialbook.schema.posts import Result

MEDIA_TYPE = "application/vnd.apache.arrow.stream"
_TEXT, _TIME, _FLOAT = map(na.c_schema, (na.large_string(), na.timestamp("us", "UTC"), na.float64()))
_TIMES, _FLOATS = (na.c_schema(na.large_list(kind)) for kind in (_TIME, _FLOAT))
_FACTS_ONLY = na.c_schema(na.struct({"key": _TEXT, "facts": _TEXT}))
_WITH_SERIES = na.c_schema(na.struct({"key": _TEXT, "facts": _TEXT, "dates": _TIMES, "values": _FLOATS}))


def encode(results: Sequence[Result]) -> bytes:
    """A row's `dates` is null where it repeats the row above, and empty where it has none."""
    schema = _FACTS_ONLY
    columns = [
        _texts([facts.key for facts, _, _ in results]),
        _texts([facts.model_dump_json(exclude_defaults=True) for facts, _, _ in results]),
    ]
    if any(values is not None for _, values, _ in results):
        calendars = [calendar for _, _, calendar in results]
        dates = [
            None if this is above else this.times if this else np.empty(0, np.int64)
            for above, this in zip([None, *calendars], calendars, strict=False)
        ]
        schema = _WITH_SERIES
        columns += [_lists(dates, _TIMES), _lists([values for _, values, _ in results], _FLOATS)]
    sink = io.BytesIO()
    with StreamWriter.from_writable(sink) as writer:
        writer.write_stream(na.c_array_from_buffers(schema, len(results), [None], children=columns))
    return sink.getvalue()


def _offsets(rows: Sequence[Any]) -> Any:
    return np.array([0, *accumulate(0 if row is None else len(row) for row in rows)], np.int64)


def _texts(texts: Sequence[str]) -> Any:
    rows = [text.encode() for text in texts]
    return na.c_array_from_buffers(_TEXT, len(rows), [None, _offsets(rows), b"".join(rows)])


def _lists(rows: Sequence[Any], schema: Any) -> Any:
    flat = np.concatenate([row for row in rows if row is not None] or [np.empty(0, np.int64)])
    present = np.packbits([row is not None for row in rows], bitorder="little")
    values = na.c_array_from_buffers(schema.child(0), len(flat), [None, flat])
    return na.c_array_from_buffers(schema, len(rows), [present, _offsets(rows)], children=[values])
