"""From a path to a table: choose the format, then the shape, and say what was read."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers.containers.files import load
from trialbook.importers.frame import Frame
from trialbook.importers.names import listed
from trialbook.importers.options import Options
from trialbook.importers.shapes.choice import is_long
from trialbook.importers.shapes.long import read_long
from trialbook.importers.shapes.lookalikes import refuse_lookalikes
from trialbook.importers.shapes.rows import read_rows
from trialbook.importers.shapes.wide import read_wide
from trialbook.importers.table import Table
from trialbook.importers.tools import metatrader
from trialbook.importers.values.date_parts import join_date_parts

_SHAPES = {"wide": "dates down and trials across", "long": "long form", "rows": "one row for each trial"}


def read_table(path: Path, options: Options) -> Table:
    loaded = load(path, options)
    table = loaded if isinstance(loaded, Table) else _read_frame(loaded, options)
    return replace(table, notes=(*_describe(table, options), *table.notes, *_without_result(table)))


def _read_frame(frame: Frame, options: Options) -> Table:
    if not len(frame.lines):
        raise InvalidError("The file has no rows of data below a header.")
    if metatrader.is_report([column.name for column in frame.columns]):
        options = metatrader.with_meanings(frame, options)
    _drop_columns(frame, options)
    refuse_lookalikes([column for column in (frame.date, *frame.columns) if column], options)
    if frame.date is None:
        if options.shape in ("wide", "long"):
            raise InvalidError("No column of dates was found. Name it with --date-column.", "date_column")
        table = read_rows(frame, options)
    else:
        join_date_parts(frame)
        table = read_long(frame, options) if is_long(frame, options) else read_wide(frame, options)
    return replace(table, notes=tuple(frame.notes))


def _drop_columns(frame: Frame, options: Options) -> None:
    frame.remove([frame.date] if frame.date else [])
    ignored = [column for name in dict.fromkeys(options.ignore) for column in frame.named(name, "ignore")]
    frame.skip(ignored, "--ignore")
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
    keys = [trial.key for trial in table.trials if trial.values is None and not trial.summary and trial.score is None]
    return [f"Trials with no result, which still count: {listed(keys)}."] if keys else []


def _describe(table: Table, options: Options) -> list[str]:
    counts = Counter(trial.status for trial in table.trials)
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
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
