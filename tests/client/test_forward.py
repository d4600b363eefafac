"""Forward tests as a daily job meets them."""

import json

import httpx
import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.following import Desk, returns
from trialbook import stats
from trialbook.errors import ConflictError, InvalidError, UnreachableError


@pytest.fixture
def desk(served, book):
    return Desk.at(served, book)


def codes(test):
    return {finding.code for finding in test.findings}


def test_a_real_edge_is_confirmed_by_the_same_test_as_the_function(desk):
    development, later = returns(1040, 2, seed=99, start="2016-01-04"), returns(500, 3)
    forward = desk.follow(development=development)
    assert (forward.known.verdict, forward.known.first_date, forward.known.threshold) == ("running", "2020-01-06", 20)
    assert 1 < forward.known.years_to_confirm < 5
    for day in range(1, 6):
        assert desk.post(forward, later[:day]).observations == day
    test = desk.post(forward, later)
    expected = stats.forward_test(later, development, budget=test.budget)
    assert (test.verdict, test.p_value, test.adjusted_p) == ("confirmed", expected.p_values[-1], test.p_value)
    assert test.low < test.annual_sharpe == pytest.approx(3, abs=0.01)
    path = forward.path()
    assert (path.evidence, path.budgeted) == (expected.evidence.tolist(), expected.budgeted.tolist())
    assert (path.dates[0], len(path.dates), set(path.threshold)) == ("2020-01-06", 500, {20})


def test_following_again_finds_the_test_even_from_a_new_selection(desk, api):
    selection = desk.select()
    forward = desk.book.follow(selection)
    desk.post(forward, returns(3))
    again = desk.book.search("s").select()
    size = api.size()
    assert desk.book.follow(selection.id).id == desk.book.follow(again).id == forward.id
    assert (api.size(), len(desk.book.forward_tests())) == (size, 1)


def test_a_retry_and_a_reruns_rounding_change_nothing(desk, api):
    forward, later = desk.follow(), returns(30)
    first, size = desk.post(forward, later), api.size()
    for same in (later, later[5:9], later * (1 + 1e-14)):
        assert forward.record(same) == first
    assert api.size() == size


def test_dates_before_the_opening_are_kept_and_do_not_count(desk, api):
    forward = desk.follow()
    whole = pd.concat([returns(100, 12, start="2019-08-19"), returns(10)])
    test = desk.post(forward, whole)
    assert (test.observations, test.earlier.end, codes(test)) == (10, "2020-01-03", {"before_opening"})
    assert test.p_value > 0.3
    size = api.size()
    assert (forward.record(whole).observations, api.size()) == (10, size)


def test_the_future_is_refused_and_nothing_is_written(desk, api):
    forward, later = desk.follow(), returns(10)
    desk.reach(later[:9])
    size = api.size()
    with pytest.raises(InvalidError, match="2020-01-17 is in the future"):
        forward.record(later)
    assert api.size() == size


def test_leaving_out_bad_days_stops_the_evidence_until_they_are_filled(desk):
    forward, later = desk.follow(), returns(400)
    bad = later < -0.015
    test = desk.post(forward, later[~bad])
    first_bad = int(np.argmax(bad))
    assert (test.verdict, test.observations, test.next_date) == (
        "running",
        first_bad,
        str(later.index[first_bad].date()),
    )
    assert (test.uncounted, codes(test)) == ((~bad).sum() - first_bad, {"forward_gap", "forward_stale"})
    desk.reach(later)
    filled = forward.record(later[bad])
    assert (filled.observations, filled.findings) == (400, [])
    assert filled.p_value == stats.forward_test(later, returns(1040, 2, seed=99)).p_values[-1]


def test_a_silent_test_goes_stale(desk):
    forward = desk.follow()
    desk.post(forward, returns(5))
    desk.clock.set("2020-01-20")
    assert not forward.status().stale
    desk.clock.set("2020-01-22")
    assert codes(forward.status()) == {"forward_stale"}
    assert not forward.end("the desk closed").stale


def test_restating_losses_away_confirms_nothing(desk):
    forward, later = desk.follow(), returns(300)
    before = desk.post(forward, later)
    after = forward.record(later.abs())
    assert (after.verdict, after.p_value, after.restated) == ("running", before.p_value, (later < 0).sum())
    restated = forward.path().restatements[0]
    assert (restated.first, restated.latest) == (later[later < 0].iloc[0], -restated.first)


def test_a_restatement_can_undo_a_confirmation_and_a_late_retry_does_not_restore_it(desk):
    forward, gross = desk.follow(), returns(300, 4)
    assert desk.post(forward, gross).verdict == "confirmed"
    assert forward.record(gross - 0.002).verdict == "running"
    retried = forward.record(gross)
    assert (retried.verdict, codes(retried)) == ("running", {"forward_restated", "already_restated"})
    restored = forward.record(gross, force=True)
    assert (restored.verdict, restored.restated) == ("confirmed", 0)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2020-01-06", periods=30, freq="h"),
        pd.date_range("2020-01-06", periods=30, freq="D"),
        pd.date_range("2020-01-10", periods=30, freq="W-FRI"),
        pd.date_range("2020-01-31", periods=30, freq="BME"),
    ],
)
def test_another_frequency_is_refused(desk, dates):
    with pytest.raises(InvalidError, match="series is daily"):
        desk.post(desk.follow(), returns(30).set_axis(dates))


def test_prices_and_percentages_are_stopped_before_they_become_permanent(desk):
    forward, later = desk.follow(), desk.reach(returns(30))
    for mistaken in ((1 + later).cumprod(), 100 * later):
        with pytest.raises(InvalidError, match="not prices or percentages"):
            forward.record(mistaken)
    assert forward.record(pd.Series([-1.0], later.index[:1]), force=True).verdict == "decayed"


def test_decay_can_follow_a_confirmation_and_stays(desk):
    forward = desk.follow()
    assert desk.post(forward, returns(300, 4)).verdict == "confirmed"
    assert desk.post(forward, returns(500, -3, start=forward.known.next_date)).verdict == "decayed"
    assert desk.post(forward, returns(500, 6, start=forward.known.next_date)).verdict == "decayed"


def test_an_ended_test_takes_corrections_but_no_later_date(desk):
    forward, later = desk.follow(), returns(20)
    desk.post(forward, later[:10])
    assert (forward.end("costs too high").verdict, forward.end("again").ended) == ("ended", "costs too high")
    assert forward.record(later[:1] - 0.001).restated == 1
    with pytest.raises(ConflictError, match="has ended"):
        desk.post(forward, later)
    assert desk.book.follow(desk.book.search("s").select()).id != forward.id


def test_tests_side_by_side_share_the_error_budget_and_a_confirmation_outlasts_new_ones(desk):
    first, later = desk.follow(), returns(260, 3)
    alone = desk.post(first, later)
    assert 0.05 / 9 < alone.adjusted_p <= 0.05
    others = [desk.follow(f"s{n}", returns(1040, 1, seed=n, start="2016-01-04")) for n in range(8)]
    assert others[-1].known.threshold == pytest.approx(9 / 0.05 / (1 + (alone.p_value <= 0.1 / 9)))
    assert desk.post(first, returns(1, start=alone.next_date) * 0).verdict == "confirmed"


@pytest.mark.parametrize("direction", ["less", "two_sided"])
def test_an_edge_below_zero(desk, direction):
    forward = desk.follow(development=-returns(1040, 2, start="2016-01-04"), direction=direction)
    test = desk.post(forward, -returns(300, 4, seed=1))
    assert (test.verdict, test.side) == ("confirmed", "less")
    assert test.low < test.annual_sharpe < test.high < 0 > test.budget
    assert forward.path().total[-1] < forward.path().budgeted[-1] < 0


def test_an_information_coefficient(desk):
    forward = desk.follow(development=10 * returns(1040, 3, start="2016-01-04"), measure="ic")
    test = desk.post(forward, ics := 10 * returns(300, 4, seed=1))
    assert (test.verdict, test.ic) == ("confirmed", pytest.approx(ics.mean()))
    assert 2 < test.budget <= 3


def test_a_rate_is_taken_from_every_return(desk):
    test = desk.post(desk.follow(benchmark=0.252), returns(100) + 0.001)
    assert test.annual_sharpe == pytest.approx(0, abs=1e-9)


def test_a_monthly_pick_meets_a_daily_benchmark(desk):
    market = returns(3300, 3, start="2010-01-01")
    monthly = (1 + market).resample("ME").prod()[:-1] - 1
    series = monthly + returns(len(monthly), seed=1, start="2010-01-31", freq="ME")
    forward = desk.follow(development=series[:"2019"], periods_per_year=12, benchmark=market[:"2019"])
    assert (forward.known.first_date, forward.known.benchmark) == ("2020-02-29", True)
    later = desk.reach(series["2020-02":])
    with pytest.raises(InvalidError, match="Post it as benchmark"):
        forward.record(later)
    with pytest.raises(InvalidError, match="has no value for 2021-01-31"):
        forward.record(later, benchmark=market[:"2020"])
    forward.record(later[:1], benchmark=market)
    test, excess = forward.record(later, benchmark=market), later - monthly["2020-02":]
    assert (test.restated, test.annual_sharpe) == (0, pytest.approx(excess.mean() / excess.std() * 12**0.5))


class Wire(httpx.HTTPTransport):
    """The real ledger, behind a line that can be cut and that keeps what was posted."""

    cut = False

    def __init__(self):
        super().__init__()
        self.posted = []

    def handle_request(self, request):
        if self.cut:
            raise httpx.ConnectError("cut")
        if request.url.path.endswith("/returns"):
            self.posted.append(json.loads(request.content))
        return super().handle_request(request)


def test_a_job_that_posts_its_whole_series_sends_only_the_new_day(desk):
    market = returns(1600, start="2016-01-04", seed=3)
    whole = returns(1600, 2, start="2016-01-04") + market
    selection, wire = desk.select(development=whole[:"2019"], benchmark=market[:"2019"]), Wire()
    with trialbook.connect(transport=wire) as book:
        desk.post(book.follow(selection), whole[:-1], benchmark=market)
        assert desk.post(book.follow(selection), whole, benchmark=market).observations == len(whole["2020-01-06":])
    assert (len(wire.posted[-1]["dates"]), len(wire.posted[-1]["benchmark"]["dates"])) == (1, 1)


def test_returns_wait_in_the_outbox_while_the_ledger_is_away(desk, monkeypatch):
    monkeypatch.setattr("trialbook.client.connection._PAUSES", ())
    selection, other, later, wire = desk.select(), desk.select("other"), desk.reach(returns(3)), Wire()
    desk.clock.set("2020-01-03")
    with trialbook.connect(transport=wire) as book:
        desk.post(book.follow(selection), later[:1])
        wire.cut = True
        waiting = desk.post(book.follow(selection), later)
        assert (waiting.observations, codes(waiting)) == (1, {"waiting_in_outbox"})
        with pytest.raises(UnreachableError):
            book.follow(other)
    assert desk.book.follow(selection).status().observations == 3


def test_exposure_to_a_factor_is_no_edge_and_alpha_beside_it_is(desk):
    factors = pd.DataFrame({"market": returns(1500, 4, seed=1, start="2016-01-04"), "RF": 1e-4})
    exposed = 1e-4 + 2 * factors.market + returns(1500, seed=2, start="2016-01-04")
    tests = [desk.follow(name, exposed[:"2019"], factors=factors[:"2019"]) for name in ("beta", "alpha")]
    assert tests[0].known.factors == ["RF", "market"]
    later = exposed["2020-01-06":]
    with pytest.raises(InvalidError, match="the factor 'market'"):
        desk.post(tests[0], later, factors=factors[["RF"]])
    assert stats.forward_test(later, exposed[:"2019"]).p_values[-1] < 0.01
    assert desk.post(tests[0], later, factors=factors).p_value > 0.1
    desk.post(tests[1], later[:-1] + 0.003, factors=factors)
    test = desk.post(tests[1], later + 0.003, factors=factors)
    assert (test.verdict, test.restated) == ("confirmed", 0)
