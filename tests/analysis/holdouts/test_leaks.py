"""The index finds just the leaks that reading every trial would."""

import numpy as np
import pytest

from trialbook.analysis.holdouts import exposures, index, leaks
from trialbook.record import entries
from trialbook.record.fields import Span
from trialbook.record.history import History
from trialbook.record.protocol import Protocol

TIMES = ("", "", "T00:00:00Z", "T21:00:00Z", "T00:00:00+09:00", "T00:00:00-05:00")


class Log:
    def __init__(self, searches="abc"):
        self.history = History()
        for dataset in "de":
            self.add(entries.Dataset(name=dataset))
        for name in searches:
            self.add(
                entries.Search(name=name, dataset="e" if name == "c" else "d", protocol=Protocol(periods_per_year=252))
            )

    def add(self, body, time="2020-01-15T12:00:00Z"):
        self.history.add(entries.Entry(position=self.history.size + 1, time=time, author="a", body=body), b"leaf")
        return self.history.size

    def trial(self, search, time="2020-01-15T12:00:00Z", **facts):
        key = str(self.history.size)
        return self.add(
            entries.Trial(kind="trial", search=search, key=key, attempt=1, status="completed", **facts), time
        )

    def seal(self, span, name="h"):
        self.add(entries.Holdout(name=name, dataset="d", start=span.start, end=span.end))

    def listed(self, position=None, search=None):
        return exposures.statuses(self.history, "d", position or self.history.size, search)


def some_span(random):
    first = random.integers(1, 20)
    start, end = (f"2020-01-{day:02}{random.choice(TIMES)}" for day in (first, first + random.integers(2, 5)))
    return Span(start=start, end=end)


@pytest.mark.parametrize("seed", range(10))
def test_at_every_position_whether_or_not_the_index_is_dropped(seed):
    random, log, answers = np.random.default_rng(seed), Log(), {}
    for step in range(60):
        if step % 20 == 3:
            log.seal(some_span(random), f"h{step}")
        elif step == 30:
            log.add(entries.Link(dataset="e", to="d", reason="r"))
        else:
            time = f"2020-01-{random.integers(1, 25):02}T{random.integers(24):02}:00:00Z"
            log.trial(random.choice(["a", "b", "c"]), time, score=1.0, span=some_span(random) if step % 4 else None)
        answers[log.history.size] = log.listed()
    index.drop(log.history)
    for position, statuses in answers.items():
        assert log.listed(position) == statuses
        trials = [entry for search in log.history.family("d", position) for entry in search.trials]
        for status in statuses:
            holdout = log.history.holdouts[status.name].sealing.body
            plain = [(entry.position, leaks.leak(entry.body, entry.time, holdout)) for entry in trials]
            expected = sorted((id, kind) for id, kind in plain if kind and id <= position)
            assert [(exposure.id, exposure.kind) for exposure in status.exposures] == expected


def test_one_searchs_many_leaks_hide_no_others():
    names = ["a", "b", *(f"s{number}" for number in range(250))]
    log, span = Log(names), Span(start="2020-01-01", end="2020-01-10")
    log.seal(span)
    for name in ["a"] * 250 + ["b"]:
        log.trial(name, span=span)
    assert [exposure.search for exposure in log.listed()[0].exposures] == ["a"] * 199 + ["b"]
    for name in names[2:]:
        log.trial(name, span=span)
    assert [exposure.search for exposure in log.listed(search="s249")[0].exposures] == [*names[:200], "s249"]


def test_a_status_reads_no_trial_that_is_clear_of_the_range(monkeypatch):
    log, read = Log(), []
    log.seal(Span(start="2020-01-11", end="2020-01-20"))
    for _ in range(100):
        log.trial("a", span=Span(start="2020-01-01", end="2020-01-10"))
    monkeypatch.setattr(leaks, "leak", lambda *arguments: read.append(arguments))
    assert (log.listed()[0].exposed, read) == (False, [])


@pytest.mark.parametrize(("end", "exposed"), [("2016-12-31", False), ("2017-01-01", True), (None, True)])
def test_an_undated_result_is_bounded_by_its_revision(end, exposed):
    log = Log()
    revision = log.add(entries.Revision(dataset="d", content_sha256="a" * 64, end=end))
    log.trial("a", score=1.0, revision=revision)
    log.seal(Span(start="2017-01-01", end="2017-12-31"))
    assert log.listed()[0].exposed == exposed
