"""The calibration of placebos of a backtest: look-ahead that is caught, and honest rules that are accused."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from arch.data import sp500

from benchmarks.sections import Events, Section
from trialbook.analysis.placebos.readings import LOOK_AHEAD_LEVEL
from trialbook.analysis.placebos.subjects import figures_of
from trialbook.client.placebos.data import PlaceboData
from trialbook.record.series import Floats
from trialbook.stats.placebos import profit_p

YEAR = 252
RUNS = 39
# For each unit traded.
COST = 0.0005
Rule = Callable[[Floats], Floats]


@cache
def _bars() -> Floats:
    """The S&P 500 from 1999 to 2018: open, high, low and close."""
    return np.array(sp500.load()[["Open", "High", "Low", "Close"]])


def _returns(prices: Floats) -> Floats:
    return np.diff(prices) / prices[:-1]


def _mean(prices: Floats, window: int, ahead: int = 0) -> Floats:
    """Of the last `window` prices, or as many as there are, as it will stand `ahead` periods later."""
    totals, ends = np.concatenate([[0], np.cumsum(prices)]), np.minimum(np.arange(len(prices)) + 1 + ahead, len(prices))
    starts = np.maximum(ends - window, 0)
    return (totals[ends] - totals[starts]) / (ends - starts)


def _held(positions: Floats, prices: Floats, cost: float = 0.0) -> Floats:
    """Each position is taken at a close, and held to the next."""
    return (positions[:-1] * _returns(prices)) - cost * np.abs(np.diff(positions, prepend=0))[:-1]


def crossing(prices: Floats, window: int = 50, cost: float = 0.0) -> Floats:
    return _held(np.sign(prices - _mean(prices, window)), prices, cost)


def _forgotten_shift(prices: Floats) -> Floats:
    return np.sign(prices - _mean(prices, 50))[1:] * _returns(prices)


def _centred_window(prices: Floats) -> Floats:
    return _held(np.sign(_mean(prices, 50, ahead=25) - prices), prices)


def _full_sample_mean(prices: Floats) -> Floats:
    return _held(np.sign(prices.mean() - prices), prices)


def _long_if_it_rose(prices: Floats) -> Floats:
    """One bit of the future, used half the time: about the least that a backtest can know."""
    return _returns(prices) * (_returns(prices).mean() > 0)


def _buy_dips(prices: Floats) -> Floats:
    """It adds to a loser, so most runs gain a little and a few lose much."""
    return _held(10 * (1 - prices / np.maximum.accumulate(prices)), prices)


def _overlapping(prices: Floats) -> Floats:
    return np.convolve(crossing(prices), np.ones(10), "valid")


def _fade_gap(bars: Floats) -> Floats:
    opens, closes = bars[1:, 0], bars[:, 3]
    return np.sign(closes[:-1] - opens) * (closes[1:] / opens - 1)


def look_ahead(rule: Rule, years: tuple[int, ...], seed: int) -> Events:
    """On a random stretch of the S&P 500 of each length, with seeds of its own."""
    random, found = np.random.default_rng(seed), {}
    for length in years:
        first = random.integers(max(1, len(_bars()) - length * YEAR))
        bars = _bars()[first : first + length * YEAR]
        source = PlaceboData(bars, "bars") if rule is _fade_gap else PlaceboData(bars[:, 3], "prices")
        runs = [figures_of(rule(source(int(drawn)))) for drawn in random.integers(2**48, size=RUNS)]
        means, sds, observations = np.array([(run.mean, run.sd, run.observations) for run in runs]).T
        found[f"{length} y"] = profit_p(means, sds, observations) <= LOOK_AHEAD_LEVEL
    return found


_YEARS = (1, 5, 20)
_BUGS = {
    "forgotten shift": _forgotten_shift,
    "centred window": _centred_window,
    "full-sample mean": _full_sample_mean,
    "long if the whole sample rose": _long_if_it_rose,
}
_HONEST: dict[str, Rule] = {
    "50-day rule": crossing,
    "50-day rule, with costs": partial(crossing, cost=COST),
    "buy and hold": _returns,
    "buying dips": _buy_dips,
    "overlapping 10-day returns": _overlapping,
    "fading the gap, on bars": _fade_gap,
}
SECTIONS = {
    "look-ahead": Section({name: partial(look_ahead, rule, _YEARS) for name, rule in _BUGS.items()}, share=0.2),
    "look-ahead-honest": Section(
        {name: partial(look_ahead, rule, _YEARS) for name, rule in _HONEST.items()}, share=0.4
    ),
}
