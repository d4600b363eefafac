"""Surveys of a project's candidates, in progress and done. Identical requests share one; the cache may be dropped."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from trialbook.analysis.overview.candidates import Found, candidates, unjudged
from trialbook.analysis.overview.duplicates import grouped
from trialbook.analysis.report import listings
from trialbook.analysis.report.description import Description
from trialbook.errors import BusyError
from trialbook.record.entries import Manual
from trialbook.schema.overview import Candidate
from trialbook.server import jobs
from trialbook.server.drafts import State
from trialbook.server.project import Project
from trialbook.server.report_cache import ReportCache

# A survey holds only its rows. This is enough for each reader of a busy ledger to find theirs again.
_KEPT = 32
# A failure may pass, so a survey that met one is kept only for those who are waiting for it.
_RETRY_SECONDS = 30
_KIND = jobs.Kind(in_project=1, in_all=4)
logger = logging.getLogger("trialbook.requests")


@dataclass(eq=False)
class Survey(jobs.Job[list[Candidate]]):
    """`found` is what it has so far, before near-duplicates are grouped."""

    found: list[Found] = field(default_factory=list)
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
        self._queue = jobs.Queue()

    def start(self, project: Project, state: State, position: int) -> Survey:
        key = state.history, position
        with self._lock:
            survey = self._surveys.get(key)
            if survey is None or survey.is_spoilt:
                survey, ticket = Survey(), jobs.Ticket(project, _KIND, project, position == state.size)
                self._queue.join(survey, ticket, partial(self._run, survey, project, state, position), survey)
                self._surveys[key] = survey
            survey.ask()
            self._surveys.move_to_end(key)
            if len(self._surveys) > _KEPT:
                self._surveys.popitem(last=False)
            return survey

    def _run(self, survey: Survey, project: Project, state: State, position: int, step: jobs.Step) -> list[Candidate]:
        def go_on() -> None:
            step(survey.progress.step, survey.progress.done, survey.progress.total)

        def describe(name: str, manual: Manual | None) -> Description:
            while True:
                with suppress(BusyError):
                    return self._reports.start(project, state, name, position, manual=manual).result(go_on)
                time.sleep(1)
                go_on()

        # Those with a selection are quick, and matter most to someone who reads along.
        logs = sorted(listings.searches(state.history, position), key=lambda log: not log.selections)
        for done, log in enumerate(logs):
            step("judging searches", done, len(logs))
            try:
                survey.found += candidates(state.history, log, position, partial(describe, log.name))
            except Exception:
                go_on()  # It is no failure if the survey itself is ending.
                logger.exception("analysis failed")
                survey.found, survey.failed = [*survey.found, unjudged(state.history, log, position)], True
        rows = grouped(state.history, survey.found, project.log)
        survey.ended = time.monotonic()
        return rows

    def close(self) -> None:
        self._queue.close()
