"""Long work that requests share. It takes turns fairly, and stops when no one has asked for it in a while."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from trialbook.errors import BusyError, UnreachableError
from trialbook.schema.replies import Progress

T = TypeVar("T")
# Several times the pause between a page's reloads, or before a client tries again.
ABANDONED_SECONDS = 10.0
# Most reports take less than this. Older jobs wait while a younger one runs, for as long again at most...
_YOUNG_SECONDS = 1.0
# ...and then run at least this long, so that a stream of small reports cannot stop a large one.
_TURN_SECONDS = 0.25
_QUEUED_IN_PROJECT, _QUEUED_IN_LANE = 256, 32


@dataclass(frozen=True, eq=False)
class Kind:
    """How many jobs of a kind may run at once, which bounds memory. None waits for a job of another kind."""

    in_project: int
    in_all: int


@dataclass(frozen=True)
class Ticket:
    """A job's place in the queue. Those of one `lane` run one at a time, the `urgent` ones first."""

    project: Hashable
    kind: Kind
    lane: Hashable
    urgent: bool = False


@dataclass(eq=False)
class Job(Generic[T]):
    future: Future[T] = field(default_factory=Future)
    progress: Progress = field(default_factory=lambda: Progress(step="waiting", done=0, total=0))
    asked: float = field(default_factory=time.monotonic)

    def ask(self) -> None:
        """Someone still wants it."""
        self.asked = time.monotonic()

    @property
    def is_abandoned(self) -> bool:
        return time.monotonic() - self.asked > ABANDONED_SECONDS

    def result(self, meanwhile: Callable[[], None] = lambda: None) -> T:
        """Waits, and keeps asking, until the job ends or `meanwhile` raises."""
        while wait([self.future], ABANDONED_SECONDS / 10).not_done:
            meanwhile()
            self.ask()
        return self.future.result()


# Work calls this often, with (step, done, total). It may pause the work, or raise to end it.
Step = Callable[[str, int, int], None]
Work = Callable[[Step], T]


@dataclass(eq=False)
class _Queued:
    key: Hashable
    ticket: Ticket
    work: Work[Any]
    job: Job[Any]
    began: float = 0.0
    resumed: float = 0.0


class Queue:
    """Unfinished jobs. Requests with the same key share one."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, _Queued] = {}
        self._changed = threading.Condition()
        self._closed = False

    def join(self, key: Hashable, ticket: Ticket, work: Work[T], job: Job[T]) -> Job[T]:
        """The job with this key, or else `job`, newly queued. Raises `BusyError` if too many are waiting."""
        with self._changed:
            if key not in self._jobs:
                self._drop_unwanted()
                self._check_room(ticket)
                self._jobs[key] = _Queued(key, ticket, work, job)
            job = self._jobs[key].job
            job.ask()
            self._start_next()
            return job

    def close(self) -> None:
        """Running jobs stop at their next step, or when their runner closes."""
        with self._changed:
            self._closed = True
            self._drop_unwanted()
            self._changed.notify_all()

    def _check_room(self, ticket: Ticket) -> None:
        lanes = [queued.ticket.lane for queued in self._jobs.values() if queued.ticket.project == ticket.project]
        if len(lanes) >= _QUEUED_IN_PROJECT or (lanes.count(ticket.lane) >= _QUEUED_IN_LANE and not ticket.urgent):
            raise BusyError("Too many reports are waiting in this project. Ask for fewer at once, and try again.")

    def _why_unwanted(self, job: Job[Any]) -> UnreachableError | None:
        if self._closed:
            return UnreachableError("The server is stopping. It is safe to retry.")
        return UnreachableError("No one was waiting for this work. Ask again.") if job.is_abandoned else None

    def _drop_unwanted(self) -> None:
        for queued in list(self._jobs.values()):
            if not queued.began and (error := self._why_unwanted(queued.job)):
                del self._jobs[queued.key]
                queued.job.future.set_exception(error)

    def _start_next(self) -> None:
        while queued := self._next():
            queued.began = queued.resumed = time.monotonic()
            queued.job.future.set_running_or_notify_cancel()
            threading.Thread(target=self._run, args=(queued,), name="job").start()

    def _next(self) -> _Queued | None:
        """The first of those that may start: from the project that runs the fewest, then from the shortest lane."""
        running = [queued.ticket for queued in self._jobs.values() if queued.began]
        kinds = Counter(ticket.kind for ticket in running)
        shares = Counter((ticket.project, ticket.kind) for ticket in running)
        busy = {ticket.lane for ticket in running}
        lengths = Counter(queued.ticket.lane for queued in self._jobs.values())

        def may_start(ticket: Ticket) -> bool:
            kind = ticket.kind
            room = kinds[kind] < kind.in_all and shares[ticket.project, kind] < kind.in_project
            return room and ticket.lane not in busy

        def turn(queued: _Queued) -> tuple[int, int, bool]:
            ticket = queued.ticket
            return shares[ticket.project, ticket.kind], lengths[ticket.lane], not ticket.urgent

        return min((queued for queued in self._jobs.values() if may_start(queued.ticket)), key=turn, default=None)

    def _run(self, queued: _Queued) -> None:
        outcome: Callable[[Any], None] = queued.job.future.set_result
        try:
            result = queued.work(lambda *progress: self._step(queued, *progress))
        except BaseException as error:
            outcome, result = queued.job.future.set_exception, error
        with self._changed:
            del self._jobs[queued.key]
            self._drop_unwanted()
            self._start_next()
            self._changed.notify_all()
        outcome(result)

    def _step(self, queued: _Queued, step: str, done: int, total: int) -> None:
        if error := self._why_unwanted(queued.job):
            raise error
        queued.job.progress = Progress(step=step, done=done, total=total)
        now = time.monotonic()
        if now - queued.began > _YOUNG_SECONDS and now - queued.resumed > _TURN_SECONDS:
            with self._changed:
                if self._any_young():
                    self._changed.wait_for(lambda: self._closed or not self._any_young(), _YOUNG_SECONDS)
                    queued.resumed = time.monotonic()

    def _any_young(self) -> bool:
        now = time.monotonic()
        return any(queued.began and now - queued.began < _YOUNG_SECONDS for queued in self._jobs.values())
