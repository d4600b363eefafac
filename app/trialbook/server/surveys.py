"""Surveys of a project's candidates, in progress and done. Identical requests share one; the cache may be dropped."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from trialbook.analysis.overview.candidates import Found, candidates, unjudged
from trialbook.analysis.overview.duplicates import grouped
from trialbook.analysis.report import listings
from trialbook.analysis.report.description import Description
from trialbook.record.entries import Manual
from trialbook.schema.overview import Candidate
from trialbook.schema.replies import Progress
from trialbook.server.drafts import State
from trialbook.server.project import Project
from trialbook.server.report_cache import ReportCache

# A survey holds only its rows. This is enough for each reader of a busy ledger to find theirs again.
_KEPT = 32
# A failure may pass, so a survey that met one is kept only for those who are waiting for it.
_RETRY_SECONDS = 30
logger = logging.getLogger("trialbook.requests")


@dataclass
class Survey:
    """`found` is what it has so far, before near-duplicates are grouped."""

    progress: Progress
    found: list[Found] = field(default_factory=list)
    future: Future[list[Candidate]] = field(init=False)
    failed: bool = False
    ended: float = 0.0

    @property
    def is_spoilt(self) -> bool:
        if not self.future.done():
            return False
        return bool(self.future.exception()) or (self.failed and time.monotonic() > self.ended + _RETRY_SECONDS)


class Surveys:
    """A survey asks for one report at a time and keeps none, so it needs no more memory than its largest search."""

    def __init__(self, reports: ReportCache) -> None:
        self._reports = reports
        self._surveys: OrderedDict[Hashable, Survey] = OrderedDict()
        self._lock = threading.Lock()
        self._pool = ThreadPoolExecutor(4, "survey")
        self._closed = False

    def start(self, project: Project, state: State, position: int) -> Survey:
        key = state.history, position
        with self._lock:
            survey = self._surveys.get(key)
            if survey is None or survey.is_spoilt:
                survey = self._surveys[key] = Survey(Progress(step="waiting", done=0, total=0))
                survey.future = self._pool.submit(self._run, survey, project, state, position)
            self._surveys.move_to_end(key)
            if len(self._surveys) > _KEPT:
                self._surveys.popitem(last=False)
            return survey

    def _run(self, survey: Survey, project: Project, state: State, position: int) -> list[Candidate]:
        def describe(name: str, manual: Manual | None) -> Description:
            return self._reports.start(project, state, name, position, manual=manual).future.result()

        # Those with a selection are quick, and matter most to someone who reads along.
        logs = sorted(listings.searches(state.history, position), key=lambda log: not log.selections)
        for done, log in enumerate(logs):
            survey.progress = Progress(step="judging searches", done=done, total=len(logs))
            try:
                survey.found += candidates(state.history, log, position, partial(describe, log.name))
            except Exception:
                if self._closed:
                    raise
                logger.exception("analysis failed")
                survey.found, survey.failed = [*survey.found, unjudged(state.history, log, position)], True
        rows = grouped(state.history, survey.found, project.log)
        survey.ended = time.monotonic()
        return rows

    def close(self) -> None:
        """A running survey stops when the reports that it waits for do."""
        self._closed = True
        self._pool.shutdown(wait=False, cancel_futures=True)
