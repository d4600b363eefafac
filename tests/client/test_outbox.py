import itertools
import time

import httpx
import pytest

import trialbook
from tests.integrations.outages import steps
from tests.ledgers import days, noise
from trialbook.client import outbox
from trialbook.client.outbox import Outbox
from trialbook.errors import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    SealedError,
    UnauthenticatedError,
    UnreachableError,
)

pytest_plugins = ["tests.integrations.outages"]
VALUES = noise(60, 40)


@pytest.fixture
def restless(monkeypatch):
    """Every write tries the ledger, as if the pause after a failure were over."""
    monkeypatch.setattr(Outbox, "_rest_until", property(lambda self: 0.0, lambda self, value: None), raising=False)


def opened(book, **protocol):
    return book.search("s", **{"dataset": "d", "periods_per_year": 252} | protocol)


def run(search, numbers):
    for number in numbers:
        with search.trial({"n": number}) as trial:
            trial.record(VALUES[number])


def in_order(count):
    return [(f"n={number}", status) for number in range(count) for status in ("started", "completed")]


def waiting(book):
    return len(Outbox.of(book.connection, "s").waiting())


def test_a_search_opened_with_the_ledger_away_arrives_by_sync(book, far, line, cli, caplog):
    line.cut()
    search = opened(far, data=VALUES)
    run(search, range(3))
    search.retract("n=1", "a bug")
    assert (book.entries().total, caplog.text.count("The run goes on")) == (0, 1)
    assert [cli("sync", "--json").json() for _ in range(2)] == [{"sent": 6}, {"sent": 0}]
    assert steps(book) == in_order(3)
    revision = book.datasets()[0].revisions[0].id
    assert [(it.retracted, it.revision) for it in book.search("s").trials()] == [(n == 1, revision) for n in range(3)]


def test_later_trials_carry_the_backlog_in_and_never_overtake_it(book, far, line, restless):
    search = opened(far)
    run(search, range(2))
    line.cut()
    run(search, range(2, 32))
    line.mend()
    line.requests = 0
    run(search, [32])
    assert 0 < line.requests < 40, "one trial paid for the whole backlog"
    run(search, range(33, 36))
    assert (waiting(far), steps(book)) == (0, in_order(36))


def test_nothing_is_judged_while_trials_wait(book, far, line):
    search = opened(far)
    run(search, [0])

    def refuse_trials(request):
        if request.method == "POST" and request.url.path.endswith("/trials"):
            raise httpx.ConnectError("cut")

    line.fault = refuse_trials
    run(search, [1])
    for ask in (search.report, search.select, search.trials, opened(far).report, far.sync):
        with pytest.raises(UnreachableError, match="Trials still wait"):
            ask()
    assert (waiting(far), book.searches()[0].selections) == (3, [])
    line.fault = None
    assert search.select().report.trials.completed == 2


def test_lost_replies_record_nothing_twice(book, far, line, restless):
    turns = itertools.count()
    line.fault = lambda request: request.method == "POST" and next(turns) % 2 == 0
    search = opened(far)
    run(search, range(5))
    with search.trial({"n": 0}) as trial:
        trial.record(VALUES[9])
    search.note("seen once")
    line.fault = None
    far.sync()
    assert steps(book) == [*in_order(5), ("n=0", "completed")]
    assert [entry.kind for entry in book.entries().items].count("note") == 1


def test_ctrl_c_during_a_post_keeps_the_result(book, far, line):
    def interrupt(request):
        raise KeyboardInterrupt

    search = opened(far)
    line.fault = interrupt
    with pytest.raises(KeyboardInterrupt):
        search.record_many(VALUES[:3].T)
    assert (book.sync(), len(steps(book))) == (3, 3)


def test_a_clock_set_back_does_not_reorder(book, far, line, monkeypatch):
    line.cut()
    monkeypatch.setattr(outbox.time, "time_ns", itertools.count(time.time_ns(), -(10**9)).__next__)
    for number in range(3):
        run(opened(far), [number])
    book.sync()
    assert steps(book) == in_order(3)


def test_a_write_lists_the_backlog_no_more_as_it_grows(far, line, restless, monkeypatch):
    search, listed, listing = opened(far), [], Outbox.waiting
    monkeypatch.setattr(Outbox, "waiting", lambda self: listed.extend(found := listing(self)) or found)
    line.cut()
    run(search, range(20))
    line.mend()
    run(search, range(20, 24))
    assert len(listed) <= 48, "a parcel was listed more than once"
    assert waiting(far) == 0


def test_a_ledger_that_hangs_is_left_alone_for_longer(far, line, monkeypatch):
    def hang(request):
        time.sleep(0.3)
        raise httpx.ReadTimeout("hung")

    monkeypatch.setattr(outbox, "_REST_SECONDS", 0.0)
    search = opened(far)
    line.fault, line.requests = hang, 0
    run(search, range(3))
    assert (line.requests, waiting(far)) == (1, 6)
    line.fault = None
    assert far.sync() == 6


def test_refused_writes_are_kept_and_block_reports_until_the_cause_is_put_right(book, far, line, cli, restless):
    book.search("first", dataset="d", periods_per_year=252)
    line.cut()
    search = opened(far, dataset="other")
    run(search, [0])
    with pytest.raises(NotFoundError), search.trial({"n": 1}) as trial:  # noqa: PT012
        trial.record(VALUES[1])
        line.mend()
    refused = cli("sync")
    assert (refused.code, "refused 5" in refused.err, "new_dataset" in refused.err) == (2, True, True)
    with pytest.raises(ConflictError, match="sync --retry"):
        opened(book, dataset="other", new_dataset=True).report()
    assert cli("sync", "--retry", "--json").json() == {"sent": 4}
    assert (steps(book), search.report().trials.completed) == (in_order(2), 2)


def test_a_write_refused_at_once_is_not_kept(api, book):
    with pytest.raises(InvalidError), opened(book).trial({"n": 0}, parents=["nobody"]):
        pytest.fail("the trial ran")
    with trialbook.connect(key=api.new_key("reader")["key"]) as reader:
        with pytest.raises(ForbiddenError):
            run(reader.search("s"), [0])
        assert reader.search("s").report().trials.counted == 0
    with trialbook.connect(key="mistyped") as stranger, pytest.raises(UnauthenticatedError):
        opened(stranger)
    assert waiting(stranger) == 0


def test_holdouts_are_remembered_while_the_ledger_is_away(book, far, line):
    opened(book)
    book.seal("h", dataset="d", start=days(40)[30], end=days(40)[-1])
    opened(far)
    line.cut()
    search = opened(far)
    with pytest.raises(SealedError):
        run(search, [0])
    assert len(search.development(VALUES[0], days(40))) == 30
    book.sync()
