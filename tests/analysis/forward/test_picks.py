"""Picks other than a lone winner with a dated daily series."""

import pandas as pd
import pytest

from benchmarks.nulls import NULLS
from tests.following import Desk, returns
from trialbook import stats
from trialbook.errors import InvalidError


@pytest.fixture
def desk(served, book):
    return Desk.at(served, book)


def summarised(desk, periods_per_year):
    search = desk.book.search("s", dataset="d", periods_per_year=periods_per_year)
    with search.trial({"n": 1}) as trial:
        trial.record(summary={"annual_sharpe": 2.0, "observations": 1000})
    return search.select()


def test_a_pick_with_only_a_summary_learns_its_scale_from_the_forward_returns(desk):
    forward, later = desk.book.follow(summarised(desk, 252)), returns(400, 4)
    with pytest.raises(InvalidError, match="not prices"):
        desk.post(forward, (1 + later).cumprod())
    assert desk.post(forward, later[:20]).evidence == pytest.approx(1)
    assert desk.post(forward, later).verdict == "confirmed"


def test_a_period_of_centuries_is_refused(desk):
    with pytest.raises(InvalidError, match="too seldom"):
        desk.book.follow(summarised(desk, 0.001))


def kept(desk, **rule):
    table = pd.concat([returns(1040, sharpe, seed=sharpe, start="2016-01-04") for sharpe in (3, 2, 0)], axis=1)
    search = desk.book.search("s", dataset="d", periods_per_year=252, rule={"stages": [{"keep": 2}], **rule})
    search.record_many(table, [{"n": n} for n in range(3)])
    return search.select()


def test_a_runner_up_is_a_claim_of_its_own_with_a_lower_budget(desk):
    selection = kept(desk)
    winner, second = desk.book.follow(selection), desk.book.follow(selection, selection.selected[1].key)
    assert (second.known.key, second.known.threshold) == (selection.selected[1].key, 40)
    assert 1 < second.known.budget < winner.known.budget


def test_a_combined_pick_is_one_claim_sized_by_its_members_mean(desk):
    selection, later = kept(desk, combine="equal"), returns(300, 4)
    test = desk.post(desk.book.follow(selection), later)
    mean = sum(returns(1040, sharpe, seed=sharpe) for sharpe in (3, 2)) / 2
    assert (test.verdict, test.threshold) == ("confirmed", 20)
    assert test.p_value == pytest.approx(stats.forward_test(later, mean).p_values[-1])


@pytest.mark.parametrize(("null", "slowed"), [("gaussian", False), ("long memory 0.3", True)])
def test_a_family_that_wanders_needs_more_evidence(desk, null, slowed):
    search = desk.book.search("s", dataset="d", periods_per_year=252, replicates=999)
    table = pd.DataFrame(NULLS[null].draw(0)[:, :20], pd.bdate_range("2016-01-04", periods=1000))
    search.record_many(table, [{"n": n} for n in range(20)])
    test = desk.post(desk.book.follow(search.select()), returns(300, 4))
    assert (test.wandering > 3, test.verdict == "running") == (slowed, slowed)
    assert [finding.code for finding in test.findings] == ["long_memory"] * slowed


def test_hourly_bars_count_from_the_first_that_begins_after_the_opening(desk):
    hours = pd.date_range("2019-10-01", "2020-01-09", freq="h")
    bars = hours[(hours.hour >= 14) & (hours.hour <= 20) & (hours.day_of_week < 5)]
    series = returns(len(bars), 1).set_axis(bars)
    forward = desk.follow(development=series[:"2019"], periods_per_year=1764)
    test = desk.post(forward, series["2020-01-03":])
    assert (forward.path().dates[0], test.observations, test.next_date) == (
        "2020-01-03T20:00:00Z",
        22,
        "2020-01-09T14:00:00Z",
    )


def test_a_month_under_another_stamp_is_the_same_month(desk):
    forward = desk.follow(development=returns(120, 1, start="2010-01-31", freq="ME"), periods_per_year=12)
    desk.post(forward, pd.Series([0.01], pd.to_datetime(["2020-02-28"])))
    assert desk.post(forward, pd.Series([0.01], pd.to_datetime(["2020-02-29"]))).observations == 1
    with pytest.raises(InvalidError, match="series is monthly"):
        desk.post(forward, pd.Series([0.01], pd.to_datetime(["2020-03-02"])))
