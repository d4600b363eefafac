"""The queue of long work."""

import threading
from concurrent.futures import wait

import pytest

from tests.ledgers import noise
from trialbook.errors import BusyError, UnreachableError
from trialbook.server import jobs, report_cache
from trialbook.server.jobs import Job, Kind, Queue, Ticket

KIND = Kind(in_project=2, in_all=3)


class Desk:
    """Jobs that take steps until they are let go."""

    def __init__(self):
        self.queue, self.go, self.jobs = Queue(), {}, {}

    def ask(self, name, project="p", lane=None, kind=KIND, urgent=False):
        go = self.go.setdefault(name, threading.Event())

        def work(step):
            while not go.wait(0.005):
                step("working", 0, 0)
            return name

        self.jobs[name] = self.queue.join(name, Ticket(project, kind, lane or name, urgent), work, Job())
        return self.jobs[name]

    def finish(self, name):
        self.go[name].set()
        assert self.jobs[name].result() == name

    @property
    def running(self):
        return {name for name, job in self.jobs.items() if job.future.running()}


@pytest.fixture
def desk():
    desk = Desk()
    yield desk
    desk.queue.close()
    assert not wait([job.future for job in desk.jobs.values()], 30).not_done


def test_identical_requests_share_a_job(desk):
    assert desk.ask("a") is desk.ask("a")


def test_one_lane_project_or_kind_cannot_take_every_place(desk):
    for number in range(5):
        desk.ask(f"flood {number}", lane="flood")
    for name in ("colleague", "third"):
        desk.ask(name)
    desk.ask("other project", project="q")
    desk.ask("other kind", kind=Kind(1, 1))
    assert desk.running == {"flood 0", "colleague", "other project", "other kind"}
    desk.finish("flood 0")
    assert "third" in desk.running


def test_the_newest_position_goes_first_in_its_lane_and_is_never_refused_for_it(desk):
    for number in range(32):
        desk.ask(number, lane="search")
    with pytest.raises(BusyError):
        desk.ask("one too many", lane="search")
    desk.ask("newest", lane="search", urgent=True)
    desk.finish(0)
    assert desk.running == {"newest"}


def test_abandoned_work_stops_and_work_that_is_asked_for_goes_on(desk):
    running, waiting, wanted = (desk.ask(name, lane="one") for name in ("running", "waiting", "wanted"))
    for job in (waiting, running):
        job.asked -= 2 * jobs.ABANDONED_SECONDS
    assert isinstance(running.future.exception(30), UnreachableError)
    assert isinstance(waiting.future.exception(30), UnreachableError)
    desk.finish("wanted")
    assert wanted.future.done()
    assert desk.ask("running") is not running


def test_an_old_job_pauses_while_a_young_one_runs(desk, monkeypatch):
    monkeypatch.setattr(jobs, "_YOUNG_SECONDS", 60)
    desk.ask("young")
    stepping, events = threading.Event(), []

    def old(step):
        desk.queue._jobs["old"].began = desk.queue._jobs["old"].resumed = -1_000
        stepping.set()
        step("working", 0, 0)
        events.append("old went on")

    job = desk.queue.join("old", Ticket("p", KIND, "old"), old, Job())
    stepping.wait(30)
    assert wait([job.future], 0.1).not_done
    desk.finish("young")
    job.future.result(30)
    assert events == ["old went on"]


@pytest.fixture
def held(monkeypatch):
    """Analyses take steps, and no more, until the event is set."""
    release, analyse = threading.Event(), report_cache.analyse

    def waiting(method, history, log, position, source, *rest):
        while not release.wait(0.01):
            source.progress("held", 0, 0)
        return analyse(method, history, log, position, source, *rest)

    monkeypatch.setattr(report_cache, "analyse", waiting)
    yield release
    release.set()


def test_a_full_queue_gives_429_with_retry_after(api, held, monkeypatch):
    monkeypatch.setattr(jobs, "_QUEUED_IN_LANE", 2)
    api.open(replicates=999)
    head = api.record_all(noise(4, 50))["position"]
    polling = {"Prefer": "respond-async"}
    replies = [
        api.get("/searches/s/report", params={"position": head - back}, headers=polling) for back in (1, 2, 3, 0)
    ]
    assert [reply.status_code for reply in replies] == [202, 202, 429, 202]
    assert (replies[2].json()["code"], replies[2].headers["Retry-After"]) == ("busy", "2")
    held.set()
    assert api.report()["trials"]["counted"] == 4


def test_a_caller_who_hangs_up_stops_asking(api, served, held, monkeypatch):
    monkeypatch.setattr(jobs, "ABANDONED_SECONDS", 1.5)
    api.open(replicates=999)
    project = served.ledger.project(api.project)
    job = served.ledger.reports.start(project, project.refresh(), "s", api.size())
    with pytest.raises(Exception, match="timed out"):
        api.get("/searches/s/report", timeout=0.2)
    assert "No one was waiting" in str(job.future.exception(30))
