"""A row for each trial and date."""

import re
import unicodedata

import numpy as np
import polars as pl

from trialbook.errors import InvalidError, TooLargeError
from trialbook.importers import names
from trialbook.importers.frame import MOST_CELLS, Column, Frame, Indices
from trialbook.importers.options import Options
from trialbook.importers.params import params_key, read_params, read_status
from trialbook.importers.table import Dates, Series, Table, Trial
from trialbook.importers.values.dates import read_dates
from trialbook.importers.values.numbers import Numbers, is_words, read_numbers
from trialbook.importers.values.units import to_returns

# A terminal's colour codes, spaces and control characters.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\s\x00-\x1f\u200b]")


def read_long(frame: Frame, options: Options) -> Table:
    """`--benchmark` names a column or, if there is no such column, one of the trials."""
    calendar, days = np.unique(read_dates(frame, options), return_inverse=True)
    status = frame.take(options.status_column, "status_column", names.STATUS)
    is_column = any(column.name.casefold() == (options.benchmark or "").casefold() for column in frame.columns)
    benchmark = frame.take(options.benchmark if is_column else None, "benchmark")
    identity = frame.take_all(options.trial_column, "trial_column")
    value = _value_column(frame, options, dates_repeat=len(calendar) < len(days))
    identity = identity or _identity(frame, days)
    for column in identity:
        # An accent typed in two ways looks the same, so nobody could find the row to correct.
        column.cells = column.cells.str.normalize("NFC") if column.cells.dtype == pl.String else column.cells
    rows = _pivot(frame, _groups(identity, len(days)), days, len(calendar))
    numbers = read_numbers(frame, [value, benchmark] if benchmark else [value], options)
    last = rows.max(axis=1).tolist()
    keys = [_key(frame, identity, row, value, numbers.decimal) for row in last]
    _check_spellings(frame, keys, rows)
    param_columns = _param_columns(frame, identity, rows, options)
    if benchmark:
        rows = np.vstack([rows, _benchmark_rows(frame, benchmark, numbers, days)])
    series = _series(frame, rows, calendar, numbers, [value] * len(keys) + [benchmark or value], options)
    trials = []
    for key, row, result in zip(keys, last, series, strict=False):
        params = read_params(((column.name, column.cell(row)) for column in param_columns), numbers.decimal)
        state = read_status(frame, status, row) or ("completed" if result else "failed")
        trials.append(Trial(key, params, state, result.dates, result.values) if result else Trial(key, params, state))
    frame.notes.append(f"Read values from {value.name!r}.")
    if not options.benchmark:
        return Table("long", tuple(trials))
    if not benchmark and options.benchmark not in keys:
        raise InvalidError(f"--benchmark: no column or trial is named {options.benchmark!r}.", "benchmark")
    index = len(keys) if benchmark else keys.index(options.benchmark)
    return Table("long", tuple(trials[:index] + trials[index + 1 :]), series[index])


def _value_column(frame: Frame, options: Options, dates_repeat: bool) -> Column:
    if column := frame.take(options.value_column, "value_column"):
        return column
    numeric = [column for column in frame.columns if not is_words(column)]
    found = [column for column in numeric if column.folded in names.VALUE] or [
        column for column in numeric if column.folded not in names.TRIAL
    ]
    if len(found) != 1:
        choices = names.listed(repr(column.name) for column in found or frame.columns)
        wide = "" if dates_repeat else ", or --shape wide if each column is a trial"
        raise InvalidError(
            f"The table seems to have a row for each trial and date. Give --value-column to say which of "
            f"{choices} holds the values{wide}.",
            "value_column",
        )
    return frame.remove(found)[0]


def _identity(frame: Frame, days: Indices) -> list[Column]:
    """The columns that tell trials apart: one with a usual name, with others if its dates repeat."""
    named = frame.find(names.TRIAL)
    chosen = [named] if named else []
    most = len(days) // 2
    others = [column for column in frame.columns if column is not named and column.folded not in names.DATE]
    others = [column for column in others if 1 < column.cells.n_unique() <= most]
    for more in ([], [column for column in others if is_words(column)], others):
        groups = _groups(chosen + more, len(days))
        if pl.Series(groups * len(days) + days).n_unique() == len(days) and (not more or groups.max() < most):
            return chosen + more
    return chosen or [column for column in others if is_words(column)]


def _groups(identity: list[Column], height: int) -> Indices:
    """Each row's trial, numbered in order of first appearance."""
    if not identity:
        return np.zeros(height, np.int64)
    cells = pl.DataFrame({str(i): column.cells for i, column in enumerate(identity)})
    first = pl.col("row").min().over(cells.columns).rank("dense") - 1
    return cells.with_row_index("row").select(first).to_series().to_numpy().astype(np.int64)


def _pivot(frame: Frame, groups: Indices, days: Indices, length: int) -> Indices:
    """The row that holds each trial and date, or -1."""
    count = int(groups.max()) + 1
    if count * length > MOST_CELLS:
        raise TooLargeError(f"{count:,} trials on {length:,} dates are too many for one file. Split it.")
    rows, every = np.full((count, length), -1), np.arange(len(days))
    rows[groups, days] = every
    if (repeated := rows[groups, days] != every).any():
        row = repeated.argmax()
        raise InvalidError(
            f"{frame.pair(row, rows[groups[row], days[row]])} have the same trial and date. "
            "Remove one, or give --trial-column for each column that tells trials apart.",
            "trial_column",
        )
    return rows


def _key(frame: Frame, identity: list[Column], row: int, value: Column, decimal: str) -> str:
    if len(identity) == 1 and (identity[0].folded in names.TRIAL or is_words(identity[0])):
        key = identity[0].cell(row)
    else:
        key = params_key(read_params(((column.name, column.cell(row)) for column in identity), decimal))
    if identity and not key:
        raise InvalidError(f"{frame.place(row, identity[0])}: the trial has no name. Fill it in on every row.")
    return str(key or value.name)


def _check_spellings(frame: Frame, keys: list[str], rows: Indices) -> None:
    """Names that are nearly the same and share no date are one trial, typed in two ways."""
    seen: dict[str, int] = {}
    for i, key in enumerate(keys):
        plain = _INVISIBLE.sub("", unicodedata.normalize("NFKC", key).casefold()).rstrip(".")
        j = seen.setdefault(plain, i)
        if j != i and (key == keys[j] or not ((rows[i] >= 0) & (rows[j] >= 0)).any()):
            raise InvalidError(
                f"{frame.pair(rows[j].max(), rows[i].max())} name trials {keys[j]!r} and {key!r}. "
                "Spell them alike if they are one trial, or rename one."
            )


def _param_columns(frame: Frame, identity: list[Column], rows: Indices, options: Options) -> list[Column]:
    """Columns that are constant within each trial, other than its name."""
    own = np.where(rows < 0, rows.max(axis=1, keepdims=True), rows)
    candidates = [column for name in options.param_column for column in frame.named(name, "param_column")]
    constant = []
    others = [column for column in frame.columns if column.folded not in names.INCIDENTAL]
    for column in candidates or dict.fromkeys(others + identity):
        ranks = column.text.fill_null("").rank("dense").to_numpy()[own]
        if (ranks == ranks[:, :1]).all():
            constant.append(column)
        elif candidates:
            raise InvalidError(f"--param-column: {column.name!r} changes within a trial.", "param_column")
    frame.skip([column for column in frame.columns if column not in constant + identity], "not parameters of a trial")
    return [column for column in constant if candidates or [column] != identity or column.folded not in names.TRIAL]


def _benchmark_rows(frame: Frame, column: Column, numbers: Numbers, days: Indices) -> Indices:
    """For each date, its benchmark's position among the values of both columns."""
    values = numbers.values[1]
    known = np.flatnonzero(~np.isnan(values))
    rows = np.full(days.max() + 1, -1)
    rows[days[known]] = known
    if (differs := values[rows[days[known]]] != values[known]).any():
        place = frame.place(known[differs.argmax()], column)
        raise InvalidError(f"{place}: the --benchmark has another value on the same date. It must have one.")
    return np.where(rows < 0, -1, rows + len(days))


def _series(
    frame: Frame, rows: Indices, calendar: Dates, numbers: Numbers, columns: list[Column], options: Options
) -> list[Series | None]:
    """Each trial on its own dates; None if it has no value."""
    present = rows >= 0
    values = np.where(present, numbers.values.ravel()[rows], np.nan)
    pivoted = Numbers(values, numbers.signed.ravel()[rows] & present, numbers.decimal)
    says_percent = frame.says_percent or bool(names.PERCENT_UNIT.search(columns[0].name))
    height = len(frame.lines)
    values = to_returns(
        pivoted, options, lambda i, t: frame.place(rows[i, t] % height, columns[i]), says_percent, frame.notes
    )
    if options.prices:
        present[np.arange(len(rows)), present.argmax(axis=1)] = False
        present, calendar = present[:, 1:], calendar[1:]
    calendars: dict[bytes, Dates] = {}
    return [
        None if np.isnan(series).all() else Series(calendars.setdefault(own.tobytes(), calendar[own]), series[own])
        for series, own in zip(values, present, strict=True)
    ]
