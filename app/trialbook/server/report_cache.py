"""Analyses of searches, in progress and done. Identical requests share one computation; the cache may be dropped."""

from collections.abc import Collection

from trialbook.analysis.family import members
from trialbook.analysis.method import versions
from trialbook.analysis.report.description import Description, analyse
from trialbook.analysis.series.panel import Source
from trialbook.analysis.shelf import Shelf
from trialbook.errors import NotFoundError
from trialbook.record.entries import Manual
from trialbook.record.history import History, SearchLog, count_upto, find
from trialbook.runners import Runner, in_process
from trialbook.schema.reports import Extra
from trialbook.server import jobs
from trialbook.server.drafts import State
from trialbook.server.project import Project

Job = jobs.Job[Description]
_LARGE_FAMILY = 5_000  # Trial entries.
# A running job may hold a few hundred megabytes. One project cannot take every place.
_SMALL, _LARGE, _SLOW = jobs.Kind(in_project=3, in_all=6), jobs.Kind(1, 2), jobs.Kind(2, 3)
# Enough for the report of a million trials, and for the tiles of a hundred thousand.
_DESCRIPTION_BYTES, _WORKING_BYTES = 768 * 2**20, 512 * 2**20


def search_at(state: State, name: str, position: int) -> SearchLog:
    log = find("search", name, state.history.searches)
    if log.opening.position > position:
        raise NotFoundError(f"Search {name!r} opened at position {log.opening.position}, after {position}.", "position")
    return log


class ReportCache:
    """`descriptions` are finished analyses, and `workings` the parts that later ones can use again."""

    def __init__(self, runner: Runner = in_process) -> None:
        self._runner, self._queue = runner, jobs.Queue()
        self.descriptions, self.workings = Shelf(_DESCRIPTION_BYTES), Shelf(_WORKING_BYTES)

    def start(
        self,
        project: Project,
        state: State,
        name: str,
        position: int,
        include: Collection[Extra] = (),
        manual: Manual | None = None,
    ) -> Job:
        """The job for this search at this position, which may be running or done already.

        It stops unless someone keeps asking for it: by calling this again, or by waiting in its `result`.
        """
        history, log = state.history, search_at(state, name, position)
        changed = members.changed(history, log, position)
        key = (log, changed, frozenset(include), manual)
        if description := self.descriptions.find(key):
            (done := Job()).future.set_result(description)
            return done

        def work(step: jobs.Step) -> Description:
            source = Source(project.log, self._runner, step, self.workings, history)
            method = versions.newest()
            return self.descriptions.get(key, lambda: analyse(method, history, log, changed, source, include, manual))

        kind, lane = _place(history, log, changed, include)
        return self._queue.join(key, jobs.Ticket(project, kind, (kind, lane), position == state.size), work, Job())

    def drop(self) -> None:
        self.descriptions.clear()
        self.workings.clear()

    def close(self) -> None:
        self._queue.close()


def _place(history: History, log: SearchLog, position: int, include: Collection[Extra]) -> tuple[jobs.Kind, SearchLog]:
    """A job's kind and lane. A large family's searches take turns, since the first does most of the others' work."""
    protocol = log.protocol(position)
    if include or protocol.rule.walk_forward or protocol.test == "procedure":
        return _SLOW, log
    if (
        sum(count_upto(dataset.trials, position) for dataset in history.same_data(log.dataset, position))
        > _LARGE_FAMILY
    ):
        return _LARGE, history.family(log.dataset, position)[0]
    return _SMALL, log
