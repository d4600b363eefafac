"""From a path to a table: choose the format, then the shape, and say what was read."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers.containers.columnar import read_parquet
from trialbook.importers.frame import Frame
from trialbook.importers.grids.grid import read_text
from trialbook.importers.grids.layout import find_table
from trialbook.importers.options import Options
from trialbook.importers.shapes.choice import is_long
from trialbook.importers.shapes.long import read_long
from trialbook.importers.shapes.rows import read_rows
from trialbook.importers.shapes.wide import read_wide
from trialbook.importers.table import Table

_SHAPES = {"wide": "dates down and trials across", "long": "long form", "rows": "one row for each trial"}


def read_table(path: Path, options: Options) -> Table:
    frame = _load(path, options)
    if not len(frame.lines):
        raise InvalidError("The file has no rows of data below a header.")
    _drop_columns(frame, options)
    if frame.date is None and options.shape in ("wide", "long"):
        raise InvalidError("No column of dates was found. Name it with --date-column.", "date_column")
    reader = read_rows if frame.date is None else read_long if is_long(frame, options) else read_wide
    table = reader(frame, options)
    frame.note("Trials with no result, which still count", _without_result(table))
    return replace(table, notes=(*_describe(table, options), *frame.notes))


def _load(path: Path, options: Options) -> Frame:
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".parq", ".pq"):
            return read_parquet(path, options)
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            from trialbook.importers.containers.workbook import read_workbook

            path.stat()
            return find_table(read_workbook(path, options), options)
        return find_table(read_text(path, options), options)
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror or error}.") from error


def _drop_columns(frame: Frame, options: Options) -> None:
    frame.remove([frame.date] if frame.date else [])
    frame.skip([c for name in dict.fromkeys(options.ignore) for c in frame.named(name, "ignore")], "--ignore")
    frame.skip([column for column in frame.columns[:1] if column.is_row_number()], "row numbers")
    # A table of trials may have its names under a blank heading.
    for column in frame.columns[frame.date is None :]:
        if not column.named and column.cells.count():
            raise InvalidError(
                f"{frame.place(column.cells.is_not_null().arg_true()[0], column)}: there is a value but "
                "no column name. Look for a stray separator, name the column, "
                f"or give --ignore {column.name!r}."
            )


def _without_result(table: Table) -> list[str]:
    return [t.key for t in table.trials if t.values is None and t.summary is None and t.score is None]


def _describe(table: Table, options: Options) -> list[str]:
    statuses = ", ".join(f"{n:,} {status}" for status, n in Counter(t.status for t in table.trials).items())
    notes = [f"Trials: {len(table.trials):,} ({statuses}), read as {_SHAPES[table.shape]}."]
    calendars = {id(trial.dates): trial.dates for trial in table.trials if trial.dates is not None}
    if calendars:
        dates = np.unique(np.concatenate(list(calendars.values())))
        first, last = np.datetime_as_string(dates[[0, -1]], unit="auto")
        series = [trial.values for trial in table.trials if trial.values is not None]
        missing = sum(np.count_nonzero(np.isnan(values)) for values in series)
        unit = "changes in price" if options.prices else "percent" if options.percent else "fractions"
        notes.append(f"Dates: {len(dates):,}, from {first} to {last}.")
        notes.append(f"Values: {sum(map(len, series)) - missing:,}, read as {unit}; {missing:,} missing.")
    if table.benchmark:
        notes.append(f"Benchmark: {options.benchmark}.")
    return notes
