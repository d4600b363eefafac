"""JSON records, one to a line or all in a list, as the rows of a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import from_json, to_json

from trialbook.errors import InvalidError
from trialbook.importers.containers.columnar import check_cells, frame_of
from trialbook.importers.frame import Column, Frame
from trialbook.importers.grids.grid import trimmed
from trialbook.importers.options import Options

_FORMS = 'Save a record for each row, in a list or one to a line, as pandas does with to_json(orient="records").'


@dataclass(frozen=True)
class Record:
    """`number` counts from 1, in `unit`s: lines, or the records of a list."""

    unit: str
    number: int
    fields: dict[str, Any]

    @property
    def place(self) -> str:
        return f"{self.unit.capitalize()} {self.number}"


def read_records(lines: Iterator[str]) -> Iterator[Record]:
    """Lines are read one at a time, since an optimiser's log may be larger than memory."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    number, line = next(filled)
    if line.lstrip().startswith("["):
        items = _parse("\n" * (number - 1) + line + "".join(lines), "The file", _FORMS)
        return (_record("record", number, item) for number, item in enumerate(items, 1))
    if line.strip() == "{":
        raise InvalidError(f"The file is a JSON document, and not a list of records. {_FORMS}")
    remedy = "Correct it, or remove it if its writing was cut short."
    return (
        _record("line", number, _parse(line.rstrip(), f"Line {number}", remedy))
        for number, line in chain([(number, line)], filled)
    )


def _parse(text: str, place: str, remedy: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InvalidError(f"{place} is not valid JSON ({error}). {remedy}") from None


def _record(unit: str, number: int, item: Any) -> Record:
    if not isinstance(item, dict):
        raise InvalidError(f"{unit.capitalize()} {number} is not a JSON object. {_FORMS}")
    return Record(unit, number, item)


def tabulate(records: list[Record], options: Options) -> Frame:
    """A column for each field. Those of a nested object are named as in `params.fast`."""
    if len(records) == 1 and all(isinstance(value, dict | list) for value in records[0].fields.values()):
        raise InvalidError(f"The file is a JSON document, and not a list of records. {_FORMS}")
    rows = [dict(_flattened(record.fields.items())) for record in records]
    names = dict.fromkeys(chain.from_iterable(rows))
    check_cells(len(rows), len(names))
    columns = [_column(name, [row.get(name) for row in rows]) for name in names]
    lines = np.array([record.number for record in records], np.int64)
    return frame_of(columns, lines, records[0].unit if records else "record", options)


def _flattened(fields: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, value in fields:
        if isinstance(value, dict):
            yield from _flattened((f"{name}.{inner}", item) for inner, item in value.items())
        else:
            yield name, value


def as_cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else to_json(value).decode()


def _column(name: str, values: list[Any]) -> Column:
    is_number = np.array([isinstance(value, int | float) for value in values])
    return Column(name, trimmed(pl.Series(list(map(as_cell, values)), dtype=pl.String)), is_number=is_number)
