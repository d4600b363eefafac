"""A failure at every step of a write."""

import itertools
from contextlib import contextmanager

import psycopg
import pytest

from tests.ledgers import days, noise, trial
from trialbook.record import encoding, entries
from trialbook.record.history import History
from trialbook.record.tree import Tree
from trialbook.server import drafts
from trialbook.server import project as projects
from trialbook.server.store.log import Log
from trialbook.server.writes.trials import Recording

STEPS = [
    (Recording, "decide"),
    (encoding, "body_bytes"),
    (Log, "copying"),
    (Log, "lock"),
    (Log, "head"),
    (Log, "entries"),
    (encoding, "parse_checked"),
    (encoding, "envelope"),
    (Log, "append"),
    (Tree, "append"),
    (History, "add"),
]
BATCH = 2


class Saboteur:
    """Strikes at the nth moment of a write, where each call of a step has one moment before it and one after."""

    def __init__(self, served, monkeypatch):
        self.served, self.strike, self.left, self.struck, self.writing = served, None, -1, set(), False
        for owner, name in STEPS:
            monkeypatch.setattr(owner, name, self._watched(f"{owner.__name__}.{name}", getattr(owner, name)))
        monkeypatch.setattr(projects, "transaction", self._watched_block(projects.transaction))
        self._write = projects.Project.write

    def _moment(self, step):
        if self.writing:
            self.left -= 1
            if self.left == 0:
                self.struck.add(step)
                self.strike(self)

    def _watched(self, step, function):
        def watched(*arguments):
            self._moment(step)
            returned = function(*arguments)
            self._moment(step)
            return returned

        return watched

    def _watched_block(self, block):
        @contextmanager
        def watched(connection):
            with block(connection):
                yield
                self._moment("commit")
            self._moment("committed")

        return watched

    def behind(self, before):
        """`Project.write`, after `before` has let another process get ahead."""

        def write(project, *arguments):
            before()
            self.writing = True
            try:
                return self._write(project, *arguments)
            finally:
                self.writing = False

        return write

    def fail(self):
        raise MemoryError

    def disconnect(self):
        others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_database()"
        with psycopg.connect(self.served.owner_url) as owner:
            owner.execute(others)


def note(text):
    return lambda history: drafts.Plan([entries.Note(search="s", text=text)])


@pytest.mark.parametrize(("strike", "status"), [(Saboteur.fail, 500), (Saboteur.disconnect, 503)])
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_write_is_whole_or_absent_and_its_retry_adds_it_once(
    served, api, book, monkeypatch, strike, status, large, overtaken
):
    if large:
        monkeypatch.setattr(drafts, "_INLINE_BYTES", 0)
    api.open()
    mine = served.ledger.project(api.project)
    other, write = projects.Project(mine.name, mine.log, mine.signer), projects.Project.write
    other.refresh()
    saboteur, outcomes = Saboteur(served, monkeypatch), set()
    ahead = saboteur.behind(lambda: overtaken and write(other, "other", note("ahead")))
    monkeypatch.setattr(projects.Project, "write", ahead)
    for moment in itertools.count(1):
        values, before = noise(BATCH, 5, seed=moment), api.size()
        body = {"dates": days(5), "trials": [trial(BATCH * moment + n, row) for n, row in enumerate(values)]}
        saboteur.strike, saboteur.left = strike, moment
        reply = api.post("/searches/s/trials", json=body)
        if saboteur.left > 0:
            break
        while api.get("/checkpoint").status_code == 503:
            pass
        outcomes.add((reply.status_code, stored := api.size() - before - overtaken))
        assert api.write("/searches/s/trials", body)["added"] == BATCH - stored
        book.checkpoint()
    assert {(status, 0)} <= outcomes <= {(status, 0), (status, BATCH), (201, BATCH)}
    steps = {"commit", "committed", *(f"{owner.__name__}.{name}" for owner, name in STEPS)}
    assert saboteur.struck == steps if large and overtaken else "Log.append" in saboteur.struck
    assert book.verify().size == api.size()
    assert len(api.rows()) == BATCH * moment


def test_a_failure_in_one_request_is_not_reported_as_a_rollback_to_another(served, api, book, monkeypatch):
    """While a request is at work, a second one loses the database as it reads what another process wrote."""
    api.open()
    book.checkpoint()
    mine, published = served.ledger.project(api.project), projects.Project.published
    read = Log.entries

    def lost(log, after, last, connection=None):
        if last > mine.state.size:
            raise psycopg.OperationalError
        yield from read(log, after, last, connection)

    def meanwhile(project, state):
        monkeypatch.setattr(projects.Project, "published", published)
        projects.Project(mine.name, mine.log, mine.signer).write("other", note("ahead"))
        with monkeypatch.context() as patch:
            patch.setattr(Log, "entries", lost)
            assert api.get("/entries").status_code == 503
        return published(project, state)

    monkeypatch.setattr(projects.Project, "published", meanwhile)
    book.checkpoint()
    assert book.verify().size == 3
