"""The summary or score in each row of a table of trials."""

import math
from collections.abc import Callable

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Flags, Frame
from trialbook.importers.options import Options
from trialbook.importers.table import Floats, Summary
from trialbook.importers.values.numbers import is_words, read_numbers
from trialbook.importers.values.units import CODE_FAULT, is_missing_code

# In the order of `Options.result_columns`.
_MEASURES = {"sharpe": names.SHARPE, "t": names.T, "ic": names.IC, "score": (*names.SCORE, "value")}
_MEANINGS = {"sharpe": "annual Sharpe ratios", "t": "t-statistics", "ic": "mean ICs", "score": "scores"}
_NORMAL_KURTOSIS = 3
Refuse = Callable[[str, Flags, str], None]


def read_results(frame: Frame, options: Options, tracker: bool) -> tuple[list[Summary | float | None], str]:
    """Each row's result, and the decimal mark in which they were written."""
    columns = _columns(frame, options, tracker)
    measure = next(iter(columns))
    numbers = read_numbers(frame, list(columns.values()), options)
    values = dict(zip(columns, numbers.values, strict=True))

    def refuse(role: str, rows: Flags, fault: str) -> None:
        if rows.any():
            row = int(rows.argmax())
            raise InvalidError(f"{frame.place(row, columns[role])}: " + fault.format(f"{values[role][row]:g}"))

    result = values[measure]
    frame.note("Infinite results, left out", [f"{frame.unit} {n}" for n in frame.lines[np.isinf(result)]])
    if measure == "score":
        scores = _sign(frame, columns["score"], options) * result
        return [score if math.isfinite(score) else None for score in scores.tolist()], numbers.decimal
    if "none" not in options.missing:
        refuse(measure, is_missing_code(result), CODE_FAULT)
    if measure == "ic" and options.percent:
        np.divide(result, 100, out=result, where=~numbers.signed[0])
    if "kurtosis" in columns and "excess" in columns["kurtosis"].folded:
        values["kurtosis"] += _NORMAL_KURTOSIS
    _check(values, measure, refuse)
    return list(_summaries(values, measure, options)), numbers.decimal


def _sign(frame: Frame, column: Column, options: Options) -> int:
    """What the scores are multiplied by, so that the file's best is the search's."""
    if frame.minimises_loss and column.folded == "loss" and options.direction != "less":
        frame.notes.append("Scores are the loss negated, so that the optimiser's best is the search's.")
        return -1
    names.require_direction(column.name, options.direction)
    return 1


def _columns(frame: Frame, options: Options, tracker: bool) -> dict[str, Column]:
    """The columns of the result by role, with the measure first."""
    usual = names.OBSERVATIONS + (() if tracker else names.LENGTH)
    counted = bool(options.observations_column or frame.find(usual))
    measure, column = _measure(frame, options, counted)
    frame.remove([column])
    if measure == "score" or not counted:
        hint = "" if measure == "score" else " With --observations-column they would be summaries to test."
        frame.notes.append(f"Read {column.name!r} as scores.{hint}")
        return {"score": column}
    found = {
        measure: column,
        "observations": frame.take(options.observations_column, "observations_column", usual),
        "skewness": frame.take(options.skewness_column, "skewness_column", names.SKEWNESS),
        "kurtosis": frame.take(options.kurtosis_column, "kurtosis_column", names.KURTOSIS),
    }
    columns = {role: column for role, column in found.items() if column}
    frame.note("Read", [f"{column.name!r} as {_MEANINGS.get(role, role)}" for role, column in columns.items()])
    return columns


def _measure(frame: Frame, options: Options, counted: bool) -> tuple[str, Column]:
    for measure, name in zip(_MEASURES, options.result_columns, strict=True):
        if name:
            return measure, frame.named(name, f"{measure}_column")[0]
    if frame.minimises_loss and not counted and (loss := frame.find(("loss",))):
        return "score", loss
    # A summary says more than a score; failing that, the search's own objective is the one to judge.
    for measure in _MEASURES if counted else ("score", *_MEASURES):
        if column := frame.find(_MEASURES[measure]):
            return measure, column
    numeric = [column for column in frame.columns if not is_words(column)]
    metrics = [column for column in numeric if names.METRIC_PREFIX.match(column.name)]
    if len(metrics := metrics or [column for column in numeric if column.folded == "loss"]) == 1:
        return "score", metrics[0]
    choices = names.listed(repr(column.name) for column in metrics or numeric or frame.columns)
    raise InvalidError(
        f"No column of dates was found, and it is not clear which of {choices} is each trial's result. Give "
        "--score-column, --sharpe-column, --t-column or --ic-column; or --date-column if the rows are dates.",
        "score_column",
    )


def _check(values: dict[str, Floats], measure: str, refuse: Refuse) -> None:
    known, count = np.isfinite(values[measure]), values["observations"]
    whole = np.isfinite(count) & (count >= 2) & (count == np.floor(count))
    refuse(
        "observations", known & ~whole, "{} is not a number of observations. Check --observations-column and --decimal."
    )
    if measure == "ic":
        refuse(
            "ic",
            known & (np.abs(values["ic"]) > 1),
            "{} cannot be a correlation. Give --percent if it is one in percent.",
        )
    if "kurtosis" in values:
        fault = "{} is too low for raw kurtosis. Name the column excess_kurtosis if it is that, or give --ignore."
        refuse("kurtosis", values["kurtosis"] < 1, fault)


def _summaries(values: dict[str, Floats], measure: str, options: Options) -> list[Summary | None]:
    result, count = values.pop(measure), values.pop("observations")
    known = np.isfinite(result)
    if measure == "t":
        if options.periods_per_year is None:
            raise InvalidError("Give --periods-per-year to turn t-statistics into annual Sharpe ratios.")
        result[known] *= np.sqrt(options.periods_per_year / count[known])
    values["ic" if measure == "ic" else "annual_sharpe"] = result
    return [
        Summary(
            int(count[row]), **{role: float(cells[row]) for role, cells in values.items() if np.isfinite(cells[row])}
        )
        if known[row]
        else None
        for row in range(len(result))
    ]
