"""A benchmark over a series' own periods, against pandas' resampling."""

import numpy as np
import pandas as pd
import pytest

from trialbook.analysis.series.periods import over_periods


def returns(dates):
    return pd.Series(np.random.default_rng(0).normal(0.001, 0.01, len(dates)), dates)


def compounded(series, rule):
    return (1 + series).resample(rule).prod() - 1


def aligned(dates, other, periods_per_year=252):
    times, other_times = (pd.DatetimeIndex(index).as_unit("us").asi8 for index in (dates, other.index))
    return over_periods(times, other_times, other.to_numpy(), periods_per_year)


DAILY = returns(pd.bdate_range("2010-01-01", "2014-12-31"))
MONTHLY = compounded(DAILY, "ME")


@pytest.mark.parametrize("rule", ["W-FRI", "W", "ME", "BME", "MS", "QE", "BQE", "QS", "YE"])
@pytest.mark.parametrize("skipped", [0, 1, 2])
def test_a_daily_benchmark_is_compounded_over_longer_periods(rule, skipped):
    expected = compounded(DAILY, rule)[skipped:]
    per_year = {"W": 52, "M": 12, "Q": 4, "Y": 1}[rule.lstrip("B")[0]]
    np.testing.assert_allclose(aligned(expected.index, DAILY, per_year), expected, atol=1e-14)


@pytest.mark.parametrize("own", ["ME", "BME", "MS", "BQE", "QS"])
@pytest.mark.parametrize("theirs", ["ME", "BME", "MS"])
def test_months_meet_whichever_day_names_them(own, theirs):
    expected = compounded(DAILY, own)[1:]
    np.testing.assert_allclose(aligned(expected.index, compounded(DAILY, theirs)), expected, atol=1e-14)


@pytest.mark.parametrize(("own", "theirs"), [("W-FRI", "W"), ("W", "W-FRI")])
def test_weeks_meet_whichever_day_names_them(own, theirs):
    expected = compounded(DAILY, own)[1:]
    np.testing.assert_allclose(aligned(expected.index, compounded(DAILY, theirs)), expected, atol=1e-14)


def test_monday_takes_the_weekend():
    always = returns(pd.date_range("2010-01-05", "2010-12-31"))
    expected = (1 + always).cumprod()[lambda wealth: wealth.index.day_of_week < 5].pct_change().fillna(always.iloc[0])
    np.testing.assert_allclose(aligned(expected.index, always), expected, atol=1e-14)


@pytest.mark.parametrize(("own", "theirs"), [(21, 0), (0, 21), (16, 21), (26, 0), (-1, 0), (0, 26)])
def test_daily_series_meet_whatever_their_hour(own, theirs):
    other = DAILY.shift(theirs, freq="h")
    assert (aligned(DAILY.index[3:] + pd.Timedelta(hours=own), other) == DAILY[3:]).all()


def test_a_date_takes_all_the_hours_of_its_day():
    hourly = returns(pd.date_range("2010-01-01", periods=24 * 30, freq="h"))
    expected = compounded(hourly, "D")[2:]
    np.testing.assert_allclose(aligned(expected.index, hourly), expected, atol=1e-14)


@pytest.mark.parametrize(("other", "gap"), [(DAILY, slice(100, 105)), (DAILY, slice(100, 400)), (MONTHLY, slice(1, 2))])
def test_a_gap_is_not_one_long_period(other, gap):
    expected = other.drop(other.index[gap])
    assert (aligned(expected.index, other) == expected).all()


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_observations_have_the_declared_period(count):
    np.testing.assert_allclose(aligned(MONTHLY.index[3:][:count], DAILY, 12), MONTHLY[3:][:count])
    assert (aligned(DAILY.index[5:][:count] + pd.Timedelta(hours=21), DAILY) == DAILY[5:][:count]).all()


def test_a_period_that_is_not_covered_is_missing():
    holed = DAILY["2010-01-20":"2014-12-10"].drop(DAILY["2012-03-05":"2012-03-25"].index)
    missing = MONTHLY.index[np.isnan(aligned(MONTHLY.index, holed, 12))]
    assert missing.strftime("%Y-%m").tolist() == ["2010-01", "2012-03", "2014-12"]
    assert np.flatnonzero(np.isnan(aligned(DAILY.index, DAILY.drop(DAILY.index[[0, 7, -1]])))).tolist() == [0, 7, 1303]
    assert np.isnan(aligned(DAILY.index, MONTHLY)).all()
    assert np.isnan(aligned(MONTHLY.index - pd.Timedelta(days=14), MONTHLY, 12)).all()
