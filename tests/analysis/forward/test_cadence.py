import numpy as np
import pandas as pd
import pytest

from trialbook.analysis.forward.cadence import cadence
from trialbook.record import stamps


def times(dates):
    return pd.DatetimeIndex(dates).as_unit("us").asi8


def gaps(expected, dates):
    pairs = zip(dates[:-1].tolist(), dates[1:].tolist(), strict=True)
    return [stamps.text(gap) for pair in pairs if (gap := expected.missing(*pair)) is not None]


def test_the_new_york_exchanges_holidays_are_learnt_from_its_dates():
    dates = times(pytest.importorskip("arch.data.sp500").load().index)
    split = dates.searchsorted(stamps.first("2010-01-01"))
    expected, later = cadence(dates[:split], 252), dates[split:]
    assert gaps(expected, later) == ["2012-10-29", "2018-12-05"]  # A hurricane, and a president's funeral.
    excused = [stamps.text(day) for day in later.tolist() if not expected.days.trades(day // stamps.DAY)]
    # Each is beside a holiday at the weekend, which another exchange would have moved to it.
    assert excused == ["2010-12-27", "2010-12-31", "2011-01-03", "2015-07-06"]


def test_a_series_with_no_holidays_or_weekends_is_allowed_none():
    weekdays, every_day = times(pd.bdate_range("2015", "2020")), times(pd.date_range("2015", "2020"))
    christmas = times(["2020-12-24", "2020-12-28"])
    assert gaps(cadence(weekdays, 252), christmas) == ["2020-12-25"]
    assert gaps(cadence(weekdays, 252), times(["2020-12-18", "2020-12-21"])) == []
    assert gaps(cadence(every_day, 252), times(["2020-12-18", "2020-12-21"])) == ["2020-12-19"]


@pytest.mark.parametrize(
    ("frequency", "name", "first", "second"),
    [
        ("B", "daily", "2020-03-16", "2020-03-17"),
        ("W-FRI", "weekly", "2020-03-20", "2020-03-27"),
        ("ME", "monthly", "2020-04-30", "2020-05-31"),
        ("BME", "monthly", "2020-04-30", "2020-05-31"),
        ("MS", "monthly", "2020-04-01", "2020-05-01"),
        ("QE", "quarterly", "2020-06-30", "2020-09-30"),
    ],
)
def test_the_first_date_is_of_the_first_period_to_begin_after_the_opening(frequency, name, first, second):
    dates = times(pd.date_range("2010", "2024", freq=frequency))
    expected = cadence(dates[dates < stamps.first("2020-01-01")], 1)
    counts_from = expected.counts_from(stamps.first("2020-03-13T15:00"))  # A Friday.
    later = dates[dates >= counts_from]
    assert (expected.name, stamps.text(expected.following(counts_from - 1, first=True))) == (name, first)
    assert expected.fits(later).all()
    assert expected.missing(counts_from - 1, int(later[0]), first=True) is None
    assert gaps(expected, later) == []
    assert gaps(expected, np.delete(later, 1)) == [second]


def test_a_month_named_by_its_first_day_is_not_known_until_it_ends():
    expected = cadence(times(pd.date_range("2010", "2020", freq="MS")), 12)
    assert stamps.text(expected.known_from(stamps.first("2020-04-01"))) == "2020-04-25"


def test_hourly_bars_may_pause_overnight_but_not_within_a_day_or_for_one():
    hours = pd.date_range("2020-01-06", "2020-04-01", freq="h")
    bars = times(hours[(hours.hour >= 14) & (hours.hour <= 20) & (hours.day_of_week < 5)])
    expected, later = cadence(bars[:210], 1764), bars[210:]
    assert gaps(expected, later) == []
    assert gaps(expected, np.delete(later, 3)) == ["2020-02-17T17:00:00Z"]
    assert len(gaps(expected, np.delete(later, 6))) == len(gaps(expected, np.delete(later, 7))) == 1
    assert gaps(expected, np.delete(later, range(7, 14))) == ["2020-02-18T14:00:00Z"]


@pytest.mark.parametrize(("year", "name"), [(252, "daily"), (365, "daily"), (52, "weekly"), (12, "monthly")])
def test_without_dates_the_declared_frequency_stands(year, name):
    assert cadence(np.empty(0, np.int64), year).name == name


def test_a_series_with_many_days_missing_shows_no_holidays():
    dates = times(pd.bdate_range("2018", "2022"))
    ragged = dates[:522][np.random.default_rng(0).random(522) > 0.3]
    assert all(cadence(ragged, 252).days.trades(day) for day in (dates[522:] // stamps.DAY).tolist())
