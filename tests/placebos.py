"""A market, backtests with and without look-ahead, and a search that adapts."""

import numpy as np
import pandas as pd


def market(periods=500, seed=0, drift=0.0, memory=0.0):
    """Daily prices. With `memory`, each return carries on that share of the one before."""
    returns = np.random.default_rng(seed).normal(drift, 0.01, periods)
    for period in range(1, periods):
        returns[period] += memory * returns[period - 1]
    return pd.Series(100 * np.cumprod(1 + returns), pd.bdate_range("2010-01-04", periods=periods), name="close")


def trend(prices, window=10, shift=1):
    """With no shift, a day's position has seen that day's close."""
    return np.sign(prices - prices.rolling(window).mean()).shift(shift) * prices.pct_change()


def peeking(prices, window=10):
    return trend(prices, window, shift=0)


def climb(prices, search=None, steps=6):
    """The series of the best window that a hill climb finds."""
    window, best = 2, None
    for step in range(steps):
        series = trend(prices, window + step)
        if search:
            with search.trial({"window": window + step}) as trial:
                trial.record(series)
        if best is None or series.mean() / series.std() > best.mean() / best.std():
            window, best = window + step, series
    return best


def opened(book, prices, backtest, name="trend", windows=(10,), **protocol):
    space = {"grid": {"window": list(windows)}}
    search = book.search(name, dataset="d", data=prices, periods_per_year=252, space=space, replicates=999, **protocol)
    record(search, search.development(prices), backtest, windows)
    return search


def record(search, prices, backtest, windows=(10,)):
    for window in windows:
        with search.trial({"window": window}) as trial:
            trial.record(backtest(prices, window))


def found(findings):
    return {finding.code for finding in findings}
