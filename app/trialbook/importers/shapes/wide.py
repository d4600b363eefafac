"""Dates down and trials across."""

import math
from collections import Counter

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Frame, Indices
from trialbook.importers.options import Options
from trialbook.importers.params import params_key, read_params
from trialbook.importers.shapes.bars import keep_closes
from trialbook.importers.table import Dates, Floats, Series, Table, Trial
from trialbook.importers.values.dates import read_dates
from trialbook.importers.values.numbers import Numbers, is_words, read_numbers
from trialbook.importers.values.units import to_returns


def read_wide(frame: Frame, options: Options) -> Table:
    benchmark = frame.take(options.benchmark, "benchmark")
    frame.skip([column for column in frame.columns if is_words(column)], "text")
    if options.prices:
        keep_closes(frame, options)
    if not frame.columns:
        raise InvalidError("No column beside the dates holds numbers. Check --ignore and --separator.")
    columns = frame.columns + ([benchmark] if benchmark else [])
    dates = read_dates(frame, options)
    order = _order(frame, dates)
    numbers = read_numbers(frame, columns, options)
    if (np.diff(order) < 0).any():
        numbers = Numbers(numbers.values.take(order, axis=1), numbers.signed.take(order, axis=1), numbers.decimal)
    says_percent = frame.says_percent or any(names.PERCENT_UNIT.search(column.name) for column in columns)
    values = to_returns(numbers, options, lambda i, t: frame.place(order[t], columns[i]), says_percent, frame.notes)
    dates = dates[order][int(options.prices) :]
    trials = [_trial(column, dates, values[i], numbers.decimal) for i, column in enumerate(frame.columns)]
    _check_keys(trials)
    rates = [column.name for column in frame.columns if column.folded in names.RISK_FREE]
    frame.note("Read as trials, unless given to --ignore or --benchmark", rates)
    return Table("wide", tuple(trials), Series(dates, values[-1]) if benchmark else None)


def _trial(column: Column, dates: Dates, values: Floats, decimal: str) -> Trial:
    params = read_params(column.levels.items(), decimal) if column.levels else {}
    key = params_key(params) if len(column.levels) > 1 and params else column.name
    if math.isnan(values[-1]) and np.isnan(values).all():
        return Trial(key, params, "failed")
    return Trial(key, params, "completed", dates, values)


def _check_keys(trials: list[Trial]) -> None:
    name, count = Counter(trial.key for trial in trials).most_common(1)[0]
    if count > 1:
        raise InvalidError(f"{count} columns are named {name!r}. Give each trial a name of its own.", trial=name)


def _order(frame: Frame, dates: Dates) -> Indices:
    order = np.argsort(dates, kind="stable")
    repeats = np.flatnonzero(dates[order][1:] == dates[order][:-1])
    if len(repeats):
        raise InvalidError(
            f"{frame.pair(order[repeats[0]], order[repeats[0] + 1])} have the same date. Remove one or, if "
            "the table has a row for each trial and date, give --trial-column and --value-column."
        )
    return order
