import os

import numpy as np
import pandas as pd
import pytest
from arch.data import sp500
from backtesting import Backtest, Strategy
from backtesting.lib import FractionalBacktest
from numpy.testing import assert_allclose

from tests.ledgers import codes
from trialbook.errors import InvalidError, SealedError
from trialbook.integrations.backtesting import optimize, run

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:backtesting",  # Its use of pandas.
    "ignore:.*use of fork:DeprecationWarning",  # It forks its workers, and the test's ledger runs on threads.
)
BARS = sp500.load().loc["2016":"2017"]
GRID = {"fast": [5, 20], "slow": [20, 60]}


class Cross(Strategy):
    """With equal windows it never trades."""

    fast, slow, fault = 5, 20, None

    def init(self):
        if self.fault == "raise":
            raise KeyError("password=hunter2")
        close = self.data.Close.s
        self.gap = self.I(lambda: close.rolling(self.fast).mean() - close.rolling(self.slow).mean())

    def next(self):
        if self.fault == "ruin" and not self.position:
            self.sell()
        elif self.gap[-1] > 0 and not self.position:
            self.buy()
        elif self.gap[-1] < 0 and not self.fault:
            self.position.close()


def backtest(bars=BARS, kind=Backtest, **options):
    return kind(bars, Cross, cash=1e6, commission=0.001, finalize_trades=True, **options)


@pytest.fixture
def search(book):
    return book.search("cross", dataset="sp500", periods_per_year=252)


def compounded_sharpe(returns):
    """backtesting.py's definition: the compounded annual return over the compounded annual volatility."""
    growth = np.exp(np.log1p(returns).mean())
    return (growth**252 - 1) / np.sqrt((returns.var(ddof=1) + growth**2) ** 252 - growth**504)


def test_trials_and_sharpe_ratios_are_the_librarys(search):
    own = backtest()
    best, heatmap = optimize(own, search, **GRID, maximize="Sharpe Ratio", return_heatmap=True)
    plain_best, plain_heatmap = backtest().optimize(**GRID, maximize="Sharpe Ratio", return_heatmap=True)
    pd.testing.assert_series_equal(heatmap, plain_heatmap)
    assert (best["Sharpe Ratio"], own._results is best, type(own)) == (plain_best["Sharpe Ratio"], True, Backtest)
    rows = {(row.params["fast"], row.params["slow"]): row for row in search.trials()}
    assert sorted(rows) == list(heatmap.index)
    idle = rows.pop((20, 20))
    assert (idle.status, set(search.series(idle).values)) == ("completed", {0})
    for windows, row in rows.items():
        returns = backtest().run(**row.params)._equity_curve.Equity.pct_change().dropna()
        series = search.series(row)
        assert series.dates == list(returns.index.strftime("%F"))
        assert compounded_sharpe(np.array(series.values)) == pytest.approx(heatmap[windows], rel=1e-9)
        assert row.annual_sharpe == pytest.approx(returns.mean() / returns.std() * 252**0.5, rel=1e-9)
    report = search.report()
    assert (search.space["grid"], report.trials.counted) == (GRID, 4)
    assert not {"no_space", "late_amendment", "outside_space", "repeated_candidate"} & set(codes(report.model_dump()))


@pytest.mark.filterwarnings("ignore:Some trades remain open")
def test_a_rerun_adds_nothing_and_new_bars_extend_the_trials(book, search):
    def again(bars):
        opened = book.search("cross", dataset="sp500", periods_per_year=252)
        optimize(Backtest(bars, Cross, cash=1e6), opened, fast=[5, 10], slow=60)

    again(BARS[:-20])
    size = book.entries().total
    again(BARS[:-20])
    assert book.entries().total == size
    again(BARS)
    assert [(row.attempt, row.observations) for row in search.trials()] == [(1, len(BARS) - 1)] * 2


def test_admissible_candidates_that_were_skipped_still_count(search):
    grid = {"fast": range(5, 25, 5), "slow": [10, 60], "constraint": lambda p: p.fast < p.slow}
    _, heatmap = optimize(backtest(), search, **grid, max_tries=0.5, random_state=0, return_heatmap=True)
    counts = search.report().trials
    assert 0 < len(heatmap) < 5
    assert (counts.completed, counts.not_run) == (len(heatmap), 5 - len(heatmap))


def test_a_failure_is_recorded_without_its_text(search, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    with pytest.raises(KeyError, match="hunter2"):
        optimize(backtest(), search, fault=["none", "raise", "later"])
    rows = {row.params["fault"]: row for row in search.trials()}
    assert (rows["none"].status, rows["raise"].status) == ("completed", "failed")
    assert rows["raise"].error.startswith("KeyError: at test_backtesting.py")
    assert "hunter2" not in rows["raise"].error
    assert search.report().trials.counted == 3


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
def test_a_ruined_run_ends_in_a_total_loss(search):
    run(backtest(margin=0.02), search, fault="ruin")
    [row] = search.trials()
    assert (min(search.series(row).values), search.series(row).values[-1]) == (-1, 0)


def test_a_subclass_and_a_single_run(search):
    optimize(backtest(kind=FractionalBacktest), search, fast=[5], slow=[60])
    stats = run(backtest(kind=FractionalBacktest), search, fast=5, slow=60)
    [row] = search.trials()
    assert_allclose(search.series(row).values, stats._equity_curve.Equity.pct_change()[1:])


def test_nothing_runs_on_sealed_dates(book, search):
    book.seal("late", dataset="sp500", start="2017-07-01", end="2017-12-31")
    search = book.search("cross")
    with pytest.raises(SealedError):
        optimize(backtest(), search, **GRID)
    assert (search.space, len(search.trials())) == (None, 0)
    optimize(backtest(search.development(BARS)), search, fast=[5, 10])
    assert not book.holdouts()[0].exposed


def test_a_mistyped_parameter_commits_nothing(search):
    with pytest.raises(InvalidError, match="no parameter 'fsat'"):
        optimize(backtest(), search, fsat=[5, 10])
    assert search.details().protocol.space is None


def test_its_result_object_is_pointed_to_the_adapter(search):
    with pytest.raises(InvalidError, match=r"trialbook\.integrations\.backtesting\.optimize"):
        search.record_many(backtest().run())
