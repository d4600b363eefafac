"""A forward test is worth its opening time, which the witness's clock bounds whatever the server's says."""

from datetime import UTC, datetime

import pytest

import trialbook
from tests.following import OPENED, Desk, returns
from trialbook.errors import VerificationError


@pytest.fixture
def desk(pair):
    with trialbook.connect(pair.api.url, pair.api.key) as book:
        yield Desk.at(pair, book)


def true_time(pair, moment):
    pair.now = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()


def audit(pair):
    return trialbook.verify(pair.export(), pair.key, witnesses=pair.witness.key)


def test_a_forward_test_backdated_with_the_servers_clock_is_caught(pair, desk, cli):
    true_time(pair, "2021-06-01")
    forward = desk.follow()
    assert desk.post(forward, returns(240, sharpe=6, start="2020-01-06")).verdict == "confirmed"
    path = pair.export()
    assert cli("replay", path, "--key", pair.key).code == 0, "the ledger's key alone shows nothing"
    for command in ("verify", "replay"):
        run = cli(command, path, "--key", pair.key, "--witness", pair.witness.key)
        assert run.code == 1
        assert (
            f"Forward test {forward.id} counts returns from 2020-01-06, but no witness saw it before 2021-06" in run.err
        )
    forward.end("to hide it")
    with pytest.raises(VerificationError, match="backdated"):
        audit(pair)


DAILY, MONTHLY = returns(5), returns(2, start="2020-02-29", freq="ME")


@pytest.mark.parametrize(
    ("posted", "seen", "holds"),
    [
        (DAILY, OPENED, True),
        (DAILY, "2020-01-06T23:59", True),
        (DAILY, "2020-01-07T00:00", False),
        (MONTHLY, "2020-02-01T23:59", True),
        (MONTHLY, "2020-02-02T00:00", False),
    ],
)
def test_the_witness_may_be_a_day_later_than_the_first_period_begins(pair, desk, posted, seen, holds):
    true_time(pair, seen)
    monthly = {"development": returns(120, 2, start="2010-01-31", freq="ME"), "periods_per_year": 12}
    forward = desk.follow(**(monthly if posted is MONTHLY else {}))
    assert [entry.kind for entry in audit(pair).witnessed] == ["selection", "forward test"]
    true_time(pair, "2020-06-01")
    desk.post(forward, posted)
    if holds:
        opening = audit(pair).witnessed[1]
        assert (opening.id, opening.witnessed, opening.late) == (forward.id, f"{seen}:00Z", False)
    else:
        with pytest.raises(VerificationError, match="backdated"):
            audit(pair)


def test_a_test_that_opened_during_an_outage_can_be_ended_and_followed_again(pair, desk):
    true_time(pair, "2020-01-10T23:00")
    desk.post(first := desk.follow(), DAILY)
    first.end("the witness was away")
    second = desk.book.follow(desk.book.search("s").select())
    pair.deliver()
    true_time(pair, "2020-01-17T23:00")
    assert desk.post(second, returns(5, start="2020-01-13")).observations == 5
    assert [(entry.id, entry.late) for entry in audit(pair).witnessed[1::2]] == [(first.id, True), (second.id, False)]
