"""freqtrade's hyperopt results: a line of JSON for each epoch, with the profit that it closed on each day."""

import math
from collections.abc import Iterable
from dataclasses import fields
from datetime import UTC, date, datetime
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError

from trialbook.errors import InvalidError
from trialbook.importers.containers.records import Record, as_cell
from trialbook.importers.options import Options, flag
from trialbook.importers.params import read_params
from trialbook.importers.table import Dates, Floats, Table, Trial
from trialbook.importers.values.prices import changes

# The loss that freqtrade gives an epoch with too few trades, in place of computing one.
_TOO_FEW_TRADES = 100_000
# Its markets never close.
_DAYS_PER_YEAR = 365
# No backtest is longer, and a mistaken date must not make a calendar of millions of days.
_MOST_DAYS = 100 * _DAYS_PER_YEAR
_OPTIONS = {"encoding", "periods_per_year", "direction", "fractions"}
_MEANING = "Read freqtrade's epochs: each day's closed profit over the balance, with the loss negated as the score."


class Metrics(BaseModel):
    start: Annotated[datetime, Field(validation_alias=AliasChoices("backtest_start", "backtest_start_ts"))]
    end: Annotated[datetime, Field(validation_alias=AliasChoices("backtest_end", "backtest_end_ts"))]
    starting_balance: Annotated[FiniteFloat, Field(gt=0)]
    # In the stake currency, from the first trade's close to the last. An epoch without trades has no such field.
    daily_profit: list[tuple[date, FiniteFloat]] = []
    total_trades: int = 0
    strategy_name: str = "epoch"
    backtest_run_start_ts: datetime | None = None


class Epoch(BaseModel):
    loss: float | None = None
    params_dict: dict[str, Any]
    results_metrics: Metrics
    current_epoch: int | None = None


def is_epoch(record: Record) -> bool:
    return {"params_dict", "results_metrics"} <= record.fields.keys()


def read_epochs(records: Iterable[Record], options: Options) -> Table:
    """Keys hold the time at which the run began, since every run numbers its epochs from 1."""
    _check_options(options)
    calendars: dict[tuple[date, date], Dates] = {}
    trials: dict[str, Trial] = {}
    run = ""
    for record in records:
        epoch = _epoch(record)
        metrics, number = epoch.results_metrics, epoch.current_epoch or record.number
        if number == 1 or not run:
            run = _run_name(metrics)
        if (key := f"{run}/{number}") in trials:
            raise InvalidError(f"{record.place} is epoch {number} again. Import each run's file as it was written.")
        span = metrics.start.date(), metrics.end.date()
        if span not in calendars:
            calendars[span] = _days(*span, record)
        returns = _returns(metrics, len(calendars[span]), record)
        params = read_params(((name, as_cell(value)) for name, value in epoch.params_dict.items()), ".")
        trials[key] = Trial(key, params, "completed", calendars[span], returns, score=_score(epoch))
    notes = [_MEANING]
    if options.periods_per_year not in (None, _DAYS_PER_YEAR):
        notes.append(f"Every day of the week has a return, so --periods-per-year should be {_DAYS_PER_YEAR}.")
    return Table("rows", tuple(trials.values()), notes=tuple(notes))


def _check_options(options: Options) -> None:
    if options.direction == "less":
        raise InvalidError(
            "freqtrade's epochs are judged by their profits, so --direction less would make the worst one win. "
            "Import them without it, into a search that does not have it.",
            "direction",
        )
    for option in fields(options):
        if option.name not in _OPTIONS and getattr(options, option.name) != option.default:
            raise InvalidError(f"{flag(option.name)} does not apply to freqtrade's results. Leave it out.", option.name)


def _epoch(record: Record) -> Epoch:
    try:
        return Epoch.model_validate(record.fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidError(
            f"{record.place} is not an epoch as freqtrade writes one: {'.'.join(map(str, fault['loc']))}: "
            f"{fault['msg']}. Import the .fthypt file as it was written."
        ) from None


def _run_name(metrics: Metrics) -> str:
    began = metrics.backtest_run_start_ts
    return f"{metrics.strategy_name}@{began.astimezone(UTC):%Y-%m-%dT%H:%M:%S}" if began else metrics.strategy_name


def _days(first: date, last: date, record: Record) -> Dates:
    if not 0 <= (last - first).days <= _MOST_DAYS:
        raise InvalidError(f"{record.place}: a backtest cannot run from {first} to {last}. Correct the file.")
    return (np.datetime64(first) + np.arange((last - first).days + 1)).astype("datetime64[us]")


def _returns(metrics: Metrics, days: int, record: Record) -> Floats:
    """A day on which no trade closed has a return of zero, so that every epoch answers for the whole backtest."""
    if metrics.total_trades and not metrics.daily_profit:
        raise InvalidError(f"{record.place} has trades but no daily profits. Run a later release of freqtrade.")
    profits, first = np.zeros(days), metrics.start.date()
    for day, profit in metrics.daily_profit:
        if not 0 <= (position := (day - first).days) < days:
            raise InvalidError(f"{record.place} has a profit on {day}, outside its backtest. Correct the file.")
        profits[position] += profit
    balances = np.cumsum([metrics.starting_balance, *profits])
    # A balance that has once gone is not there to earn a return on.
    balances[np.logical_or.accumulate(balances <= 0)] = 0
    return np.asarray(changes(balances[None, :])[0])


def _score(epoch: Epoch) -> float | None:
    if epoch.loss is None or not math.isfinite(epoch.loss) or epoch.loss == _TOO_FEW_TRADES:
        return None
    return -epoch.loss
