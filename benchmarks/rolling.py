"""Real searches, rolled forward a year at a time: each picks a winner, and its next years say what it was worth."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.nulls import PREDICTORS
from benchmarks.worlds import Drawn, sharpes

_AVERAGES = (1, 2, 5, 10, 15, 20, 30, 40, 50, 75, 100, 125, 150, 200, 250)


def predictors() -> pd.DataFrame:
    """Chen and Zimmermann's long-short portfolios, monthly."""
    return pd.read_csv(PREDICTORS, index_col="date", parse_dates=True) / 100


def moving_averages(prices: pd.Series) -> pd.DataFrame:
    """105 rules: long the day after a fast average closes above a slow one, and short otherwise. No costs."""
    means = {days: prices.rolling(days).mean() for days in _AVERAGES}
    held = {f"{fast}/{slow}": np.sign(means[fast] - means[slow]).shift() for fast, slow in combinations(_AVERAGES, 2)}
    return pd.DataFrame(held).mul(prices.pct_change(), axis=0).dropna()


def rolled(returns: pd.DataFrame, per_year: int, past_years: int, next_years: int) -> Iterator[Drawn]:
    """A trial enters if it has half of the past periods. A winner with under half of the next ones is left out."""
    years = returns.index.year
    for start in range(years[0] + past_years, years[-1] - next_years + 2):
        past = returns[(years >= start - past_years) & (years < start)]
        past = past.loc[:, past.count() >= past_years * per_year / 2]
        winner = int(np.argmax(sharpes(past.to_numpy())))
        later = returns.loc[(years >= start) & (years < start + next_years), past.columns[winner]].dropna()
        if len(later) >= next_years * per_year / 2:
            yield Drawn(past.to_numpy(), winner, float(sharpes(later.to_numpy())) * per_year**0.5, per_year)


def searches() -> Iterator[tuple[str, list[Drawn]]]:
    from arch.data import nasdaq, sp500

    if PREDICTORS.exists():
        yield "Predictors: 10 years, then 5", list(rolled(predictors(), 12, 10, 5))
    for name, index in (("S&P 500", sp500), ("NASDAQ", nasdaq)):
        yield f"{name} rules: 5 years, then 3", list(rolled(moving_averages(index.load()["Adj Close"]), 252, 5, 3))
