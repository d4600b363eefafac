"""The family that a winner is judged against: every trial on the same data, and every candidate promised."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from trialbook.analysis.family.attempts import Attempt, attempts_of
from trialbook.record.entries import Amendment, Entry, Search
from trialbook.record.history import History, SearchLog, count_upto, upto
from trialbook.record.protocol import Protocol, Space
from trialbook.schema.reports import TrialCounts


@dataclass(frozen=True, eq=False)
class Family:
    """`attempts` begins with the `own` attempts of the search that is judged."""

    history: History
    search: SearchLog
    position: int
    members: dict[str, list[Attempt]]

    @classmethod
    def of(cls, history: History, search: SearchLog, position: int) -> "Family":
        others = (log for log in history.family(search.dataset, position) if log is not search)
        return cls(history, search, position, {log.name: attempts_of(log, position) for log in (search, *others)})

    @cached_property
    def logs(self) -> list[SearchLog]:
        return [self.history.searches[name] for name in self.members]

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        return {log.name: log.protocol(self.position) for log in self.logs}

    @property
    def protocol(self) -> Protocol:
        return self.protocols[self.search.name]

    @property
    def own(self) -> list[Attempt]:
        return self.members[self.search.name]

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [attempt for attempts in self.members.values() for attempt in attempts]

    @cached_property
    def first_result(self) -> int:
        """The position of the family's first result, or past the end if it has none."""
        firsts = (
            next((entry.position for entry in upto(log.trials, self.position) if entry.body.has_result), None)
            for log in self.logs
        )
        return min(filter(None, firsts), default=self.position + 1)

    def binding(self, log: SearchLog) -> list[Entry[Search | Amendment]]:
        """The protocols that have been in force since there was a result to respond to."""
        protocols = log.protocols(self.position)
        return protocols[max(count_upto(protocols, self.first_result) - 1, 0) :]

    def count(self, names: list[str]) -> TrialCounts:
        """The counts over some of the family's searches."""
        counted = [attempt for name in names for attempt in self.members[name] if not attempt.rerun]
        statuses = Counter(attempt.trial.status for attempt in counted)
        not_run, unrecorded = map(sum, zip(*(self._unseen[name] for name in names), strict=True))
        return TrialCounts(
            counted=len(counted) + not_run + unrecorded,
            recorded=len(counted),
            in_search=sum(not attempt.rerun for attempt in self.own),
            not_run=not_run,
            unrecorded=unrecorded,
            completed=statuses["completed"],
            failed=statuses["failed"],
            pruned=statuses["pruned"],
            unfinished=statuses["started"],
            retracted=sum(attempt.retracted for attempt in counted),
        )

    @cached_property
    def counts(self) -> TrialCounts:
        return self.count(list(self.members))

    @cached_property
    def places(self) -> list[int | None]:
        """Each own attempt's candidate in the space now in force."""
        space = self.protocol.space
        return [space.index(attempt.trial.params) for attempt in self.own] if space else []

    @cached_property
    def _unseen(self) -> dict[str, tuple[int, int]]:
        """Each search's candidates not run and trials not recorded. An amendment lowers neither."""
        unseen = {}
        for log in self.logs:
            protocols = [entry.body.protocol for entry in self.binding(log)]
            not_run = [self._not_run(log, protocol.space) for protocol in protocols if protocol.space]
            unseen[log.name] = max(not_run, default=0), max(it.unrecorded_trials for it in protocols)
        return unseen

    def _not_run(self, log: SearchLog, space: Space) -> int:
        places = (space.index(attempt.trial.params) for attempt in self.members[log.name])
        return space.size - len(set(self.places if space is self.protocol.space else places) - {None})


def changed(history: History, search: SearchLog, position: int) -> int:
    """The last position at which the family's trials, protocols or membership changed."""
    linked = history.linked(search.dataset, position)
    edges = (edge.position for name in linked for edge in list(history.datasets[name].edges.values()))
    searches = (log.changed(position) for log in history.family(search.dataset, position))
    return max(*searches, *(at for at in edges if at <= position), 0)


def others_counted(history: History, family: Family, position: int) -> int:
    """About how many trials the project's other searches hold, without walking them."""
    total = 0
    for log in list(history.searches.values()):
        if log.opening.position <= position and log.name not in family.members:
            protocol, entries = log.protocol(position), count_upto(log.trials, position)
            total += max(log.attempts[entries], protocol.space.size if protocol.space else 0)
            total += protocol.unrecorded_trials
    return total
