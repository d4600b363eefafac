"""Forward tests beside holdouts, the verdict and the gate."""

import pytest

from tests.following import Desk, returns
from tests.ledgers import codes


@pytest.fixture
def desk(served, book):
    return Desk.at(served, book)


def gate(api, forward):
    found = api.read(f"/selections/{forward.known.selection}/gate")
    return found["passed"], found["verdict"], codes(found["reasons"])


def test_the_gate_passes_a_confirmed_pick_until_it_has_a_gap_goes_stale_or_decays(desk, api):
    forward, later = desk.follow(), returns(303, 4)
    assert gate(api, forward) == (False, "needs_holdout", {"verdict_too_low"})
    desk.post(forward, later[:300])
    assert gate(api, forward) == (True, "confirmed", set())
    desk.post(forward, later[301:])
    assert gate(api, forward) == (False, "confirmed", {"forward_gap"})
    desk.post(forward, later)
    desk.clock.set("2021-04-01")
    assert gate(api, forward) == (False, "confirmed", {"forward_stale"})
    desk.post(forward, returns(500, -3, start=forward.known.next_date))
    assert gate(api, forward) == (False, "not_confirmed", {"verdict_too_low"})


def test_ending_a_test_does_not_excuse_its_gap(desk, api):
    forward, later = desk.follow(), returns(303, 4)
    desk.post(forward, later.drop(later.index[300]))
    forward.end("enough")
    assert gate(api, forward)[2] == {"forward_gap"}
    forward.record(later)
    assert gate(api, forward)[0]


def looked(desk, sharpe):
    selection = desk.select(development=returns(520, 2, start="2016-01-04"))
    sealed = returns(500, sharpe, seed=1, start="2018-01-02")
    desk.book.seal("h", dataset="d", start=sealed.index[0], end=sealed.index[-1])
    return selection, desk.book.look("h", selection).record(sealed).verdict


def test_following_a_confirmed_pick_is_no_new_claim_and_its_budget_has_the_holdout(desk):
    selection, verdict = looked(desk, 4)
    test = desk.book.follow(selection).known
    assert (verdict, test.counts) == ("confirmed", False)
    assert selection.report.statistics.winners_curse.estimate + 0.5 < test.budget < 4
    assert desk.follow("other", returns(520, seed=2, start="2016-01-04")).known.threshold == 20


def test_a_failed_look_raises_the_threshold(desk):
    selection, _ = looked(desk, 0)
    test = desk.book.follow(selection).known
    assert (test.counts, test.threshold) == (True, 40)


@pytest.mark.parametrize("late", [False, True])
def test_forward_returns_in_a_sealed_range_spoil_only_a_selection_made_after_it_began(desk, late):
    forward, later = desk.follow(), returns(200, 4)
    rival = desk.select("rival", returns(1040, 1, seed=5, start="2016-01-04"))
    desk.book.seal("h", dataset="d", start=later.index[0], end=later.index[-1])
    desk.post(forward, later)
    assert not desk.book.holdouts()[0].exposed
    look = desk.book.look("h", desk.book.search("rival").select() if late else rival)
    result = look.record(returns(200, 4, seed=6))
    assert (look.confirmatory, look.exposure.forward_test) == (not late, forward.id if late else None)
    assert ("leak" in {finding.code for finding in result.findings}) == late


def test_a_backtest_of_sealed_dates_is_a_leak_wherever_it_is_posted(desk, caplog):
    forward = desk.follow(development=returns(520, 2, start="2016-01-04"))
    desk.book.seal("h", dataset="d", start="2019-01-01", end="2019-12-31")
    assert not desk.book.holdouts()[0].exposed
    desk.post(forward, returns(300, start="2019-06-03"))
    assert "reached into holdout 'h'" in caplog.text
    assert desk.book.holdouts()[0].exposed
    assert not desk.book.look("h", forward.known.selection).confirmatory
