"""Writing trials as Arrow IPC, one row for each, which `arrow.decode` reads.

It uses nanoarrow, which is a fiftieth of pyarrow's size, so that a client needs no more.
"""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import nanoarrow as na
import numpy as np
from nanoarrow.ipc import StreamWriter

from trialbook.record.series import Calendar
from trialbook.runners import batches
from trialbook.schema.posts import Result

MEDIA_TYPE = "application/vnd.apache.arrow.stream"
# A record batch is copied twice on its way into the stream, and one of this size stays in the processor's cache.
_BATCH_BYTES = 2**20
_TEXT, _TIME, _FLOAT = map(na.c_schema, (na.large_string(), na.timestamp("us", "UTC"), na.float64()))
_TIMES, _FLOATS = (na.c_schema(na.large_list(kind)) for kind in (_TIME, _FLOAT))
_FACTS_ONLY = na.c_schema(na.struct({"key": _TEXT, "facts": _TEXT}))
_WITH_SERIES = na.c_schema(na.struct({"key": _TEXT, "facts": _TEXT, "dates": _TIMES, "values": _FLOATS}))


def encode(results: Sequence[Result]) -> bytes:
    """A row's `dates` is null where it repeats the row above, and empty where it has none."""
    schema = _WITH_SERIES if any(values is not None for _, values, _ in results) else _FACTS_ONLY
    sink, above = io.BytesIO(), None
    with StreamWriter.from_writable(sink) as writer:
        for rows in portions(results, _BATCH_BYTES):
            writer.write_stream(_batch(rows, above, schema), write_schema=not sink.tell())
            above = rows[-1][2]
    return sink.getvalue()


def portions(results: Iterable[Result], size: int, most: float = math.inf) -> Iterator[list[Result]]:
    """Lists that end once their series take `size` bytes, or they hold `most` trials."""
    return batches(((trial, 0 if trial[1] is None else trial[1].nbytes) for trial in results), size, most)


def _batch(rows: Sequence[Result], above: Calendar | None, schema: Any) -> Any:
    columns = [
        _texts([facts.key for facts, _, _ in rows]),
        _texts([facts.model_dump_json(exclude_defaults=True) for facts, _, _ in rows]),
    ]
    if schema is _WITH_SERIES:
        dates = [
            None if this is before else this.times if this else np.empty(0, np.int64)
            for before, this in pairwise([above, *(calendar for _, _, calendar in rows)])
        ]
        columns += [_lists(dates, _TIMES), _lists([values for _, values, _ in rows], _FLOATS)]
    return na.c_array_from_buffers(schema, len(rows), [None], children=columns)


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
