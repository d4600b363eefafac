"""Benchmarks on other calendars, ruin, and other signs that numbers are not what the protocol says."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.test_skill import found, searched
from tests.ledgers import noise
from trialbook.analysis.series.ruin import is_ruined
from trialbook.errors import InvalidError

ALWAYS = pd.Series(noise(1, 3652, seed=1)[0] + 0.001, pd.date_range("2005-01-01", "2014-12-31"))
WEEKDAYS = (1 + ALWAYS).cumprod()[ALWAYS.index.day_of_week < 5].pct_change().dropna()
MONTHS = (1 + WEEKDAYS).resample("BME").prod() - 1


def trials(series, count=1, scale=0.1):
    return pd.DataFrame(scale * noise(count, len(series)).T, series.index).rename_axis(columns="n")


@pytest.mark.parametrize(
    ("market", "benchmark", "periods_per_year"),
    [
        (MONTHS, WEEKDAYS, 12),
        (MONTHS.to_period("M").to_timestamp(), WEEKDAYS, 12),
        (WEEKDAYS, ALWAYS, 252),
        (WEEKDAYS.shift(21, freq="h"), WEEKDAYS, 252),
    ],
)
def test_the_market_plus_noise_is_noise_against_the_market(book, market, benchmark, periods_per_year):
    errors = trials(market)
    report = searched(book, errors.add(market, axis=0), benchmark=benchmark, periods_per_year=periods_per_year).report()
    assert report.winner.annual_sharpe == pytest.approx(errors[0].mean() / errors[0].std() * periods_per_year**0.5)
    assert report.verdict == "not_significant"
    assert "benchmark_gaps" not in found(report)


def test_daily_factors_are_compounded_for_monthly_trials(book):
    report = searched(book, trials(MONTHS).add(2 * MONTHS, axis=0), factors=WEEKDAYS, periods_per_year=12).report()
    beta, alpha = np.polyfit(MONTHS, trials(MONTHS)[0] + 2 * MONTHS, 1)
    assert report.statistics.factor_model.betas == pytest.approx({"factor 1": beta})
    assert report.winner.mean == pytest.approx(alpha)


@pytest.mark.parametrize(
    ("benchmark", "questioned"),
    [(100 * WEEKDAYS, True), (0 * WEEKDAYS + 0.02, True), (0 * WEEKDAYS + 0.0002, False), (5 * WEEKDAYS, False)],
)
def test_a_benchmark_in_percent_is_questioned(book, benchmark, questioned):
    report = searched(book, trials(WEEKDAYS, scale=1), benchmark=benchmark).report()
    assert any("The values of the benchmark" in finding.message for finding in report.findings) == questioned


@pytest.mark.parametrize("benchmark", [None, 0.02])
def test_a_trial_whose_equity_falls_below_zero_cannot_win(book, benchmark):
    returns = trials(WEEKDAYS[:1000], 3, scale=1)
    returns[1] = (1 - pd.Series(0.01 + returns[1], returns.index).cumsum()).pct_change()
    search = searched(book, returns, benchmark=benchmark)
    report = search.report()
    assert (report.verdict, report.trials.counted) == ("not_significant", 3)
    assert report.winner.params != {"n": 1}
    assert "'n=1'" in found(report)["ruin"]
    assert "looks_like_percent" not in found(report)
    with pytest.raises(InvalidError, match="cannot win: lost everything"):
        search.select(manual={"key": "n=1", "reason": "it looks best", "code_sha256": "0" * 64})


def test_ruin_on_a_holdout_confirms_nothing(book):
    returns = trials(WEEKDAYS[:1500], scale=1)
    book.seal("h", dataset="d", start=returns.index[500], end=returns.index[-1])
    look = book.look("h", searched(book, returns[:500]).select())
    later = returns[0][500:] + 0.01
    later.iloc[10] = -1.01
    assert look.record(later).verdict == "not_confirmed"


def test_percent_and_money_are_not_ruin():
    daily = noise(1, 2500)[0]
    assert [is_ruined(scale * daily) for scale in (1, 30, 100, 1e6)] == [False] * 4
    assert [is_ruined(np.append(scale * daily, -1)) for scale in (1, 15)] == [True] * 2
    assert not is_ruined(np.append(daily, -0.99))


@pytest.mark.parametrize(("as_of", "late"), [("2014-12-30", True), ("2014-12-31", False)])
def test_trials_cannot_have_dates_after_their_revisions_as_of(book, as_of, late):
    book.revision("d", WEEKDAYS, as_of=as_of)
    assert ("after_as_of" in found(searched(book, trials(WEEKDAYS.shift(21, freq="h"))).report())) == late


@pytest.mark.parametrize("frozen", [WEEKDAYS, WEEKDAYS[:"2011"]])
def test_a_monthly_holdout_is_net_of_the_compounded_daily_benchmark(book, frozen):
    errors = trials(MONTHS)
    returns = errors.add(MONTHS, axis=0)
    book.seal("h", dataset="d", start="2012-01-01", end="2014-12-31")
    look = book.look("h", searched(book, returns[:"2011"], benchmark=frozen, periods_per_year=12).select())
    tested = look.record(returns[0]["2012":], benchmark=WEEKDAYS["2012":]).test.trials[0]
    assert tested.annual_sharpe == pytest.approx(errors[0]["2012":].mean() / errors[0]["2012":].std() * 12**0.5)
