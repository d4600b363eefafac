"""Analyses of searches, in progress and done. Identical requests share one computation; the cache may be dropped."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from trialbook.analysis.family import members
from trialbook.analysis.method import versions
from trialbook.analysis.report.description import Description, analyse
from trialbook.analysis.series.panel import Source
from trialbook.analysis.shelf import Shelf
from trialbook.errors import NotFoundError, UnreachableError
from trialbook.record.entries import Manual
from trialbook.record.history import SearchLog, count_upto, find
from trialbook.runners import Runner, in_process
from trialbook.schema.replies import Progress
from trialbook.schema.reports import Extra
from trialbook.server.drafts import State
from trialbook.server.project import Project

_LARGE_FAMILY = 5_000
_KEPT_TRIALS = 1_200_000
_KEPT_JOBS = 512


@dataclass
class Job:
    """`weight` is the family's trial entries, which is what the result holds memory for."""

    weight: int
    future: Future[Description] = field(init=False)
    progress: Progress = field(default_factory=lambda: Progress(step="waiting", done=0, total=0))


def search_at(state: State, name: str, position: int) -> SearchLog:
    log = find("search", name, state.history.searches)
    if log.opening.position > position:
        raise NotFoundError(f"Search {name!r} opened at position {log.opening.position}, after {position}.", "position")
    return log


class ReportCache:
    """Large families take turns, to bound memory, and small ones never wait behind them."""

    def __init__(self, runner: Runner = in_process) -> None:
        self._runner = runner
        self._jobs: OrderedDict[Hashable, Job] = OrderedDict()
        self._lock = threading.Lock()
        self._small, self._large = ThreadPoolExecutor(2, "judge"), ThreadPoolExecutor(1, "judge-large")
        self._closed = False
        self.workings = Shelf(512 * 2**20)

    def start(
        self,
        project: Project,
        state: State,
        name: str,
        position: int,
        include: Collection[Extra] = (),
        manual: Manual | None = None,
    ) -> Job:
        """The job for this search at this position, which may be running or done already."""
        history, log = state.history, search_at(state, name, position)
        changed = members.changed(history, log, position)
        key = (history, name, changed, frozenset(include), manual)
        with self._lock:
            job = self._jobs.get(key)
            if job is None or (job.future.done() and job.future.exception()):
                weight = sum(count_upto(member.trials, changed) for member in history.family(log.dataset, changed))
                job = self._jobs[key] = Job(weight)
                pool = self._large if weight > _LARGE_FAMILY or include else self._small
                source = Source(project.log, self._runner, partial(self._note, job), self.workings, history)
                job.future = pool.submit(analyse, versions.newest(), history, log, changed, source, include, manual)
            self._jobs.move_to_end(key)
            self._evict()
            return job

    def _note(self, job: Job, step: str, done: int, total: int) -> None:
        if self._closed:
            raise UnreachableError("The server is stopping. It is safe to retry.")
        job.progress = Progress(step=step, done=done, total=total)

    def _evict(self) -> None:
        weight = sum(job.weight for job in self._jobs.values())
        for key, job in list(self._jobs.items())[:-1]:
            if weight <= _KEPT_TRIALS and len(self._jobs) <= _KEPT_JOBS:
                break
            if job.future.done():
                weight -= self._jobs.pop(key).weight

    def close(self) -> None:
        """Work that no request waits for stops at its next tile, or when its runner closes."""
        self._closed = True
        for pool in (self._small, self._large):
            pool.shutdown(wait=False, cancel_futures=True)
