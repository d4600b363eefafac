"""The family that a winner is judged against: every trial on the same data, and every candidate promised."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from trialbook.analysis.family.attempts import Attempt, FoldAttempts
from trialbook.analysis.shelf import Shelf
from trialbook.record.entries import Amendment, Entry, Search
from trialbook.record.history import History, SearchLog, count_upto
from trialbook.record.protocol import Protocol, Space
from trialbook.schema.reports import TrialCounts


class Unseen(NamedTuple):
    """Chances that left no entry: candidates declared and not run, and trials from before the ledger."""

    not_run: int
    unrecorded: int


@dataclass(frozen=True, eq=False)
class Member:
    """One search of a family. `places` is each attempt's candidate in the space now in force, if it has one.

    `tally` counts its attempts, without reruns: as "recorded", by status, and as "retracted" or "superseded".
    """

    log: SearchLog
    protocols: list[Entry[Search | Amendment]]
    attempts: list[Attempt]
    places: list[int | None]
    tally: Counter[str]

    @classmethod
    def of(cls, log: SearchLog, position: int, fold: FoldAttempts) -> "Member":
        attempts, space = fold(log, position), log.protocol(position).space
        return cls(log, log.protocols(position), attempts, _places(attempts, space) if space else [], _tally(attempts))

    @property
    def protocol(self) -> Protocol:
        return self.protocols[-1].body.protocol

    def in_force_since(self, position: int) -> list[Entry[Search | Amendment]]:
        return self.protocols[max(count_upto(self.protocols, position) - 1, 0) :]

    def unseen_since(self, position: int) -> Unseen:
        """The most under any protocol in force since `position`, so that an amendment lowers neither count."""
        protocols = [entry.body.protocol for entry in self.in_force_since(position)]
        not_run = [self._not_run(protocol.space) for protocol in protocols if protocol.space]
        return Unseen(max(not_run, default=0), max(protocol.unrecorded_trials for protocol in protocols))

    def _not_run(self, space: Space) -> int:
        places = self.places if space is self.protocol.space else _places(self.attempts, space)
        return space.size - len(set(places) - {None})


def _tally(attempts: list[Attempt]) -> Counter[str]:
    counted = [attempt for attempt in attempts if not attempt.rerun]
    tally = Counter[str]([attempt.trial.status for attempt in counted])
    tally["recorded"] = len(counted)
    tally["retracted"] = sum([attempt.retracted for attempt in counted])
    tally["superseded"] = sum([attempt.superseded and not attempt.retracted for attempt in counted])
    return tally


def _places(attempts: list[Attempt], space: Space) -> list[int | None]:
    return [space.index(attempt.trial.params) for attempt in attempts]


# From the members, the judged search first, and the position of their first result: what each adds to the count.
CountUnseen: TypeAlias = Callable[[Sequence[Member], int], list[Unseen]]


@dataclass(frozen=True, eq=False)
class Family:
    """`members` and `attempts` begin with the search that is judged.

    `first_result` is the position of the family's first result, or past the end if it has none. `alone` is the count
    of the judged search by itself, and `seed` fixes the replicates.
    """

    history: History
    position: int
    members: list[Member]
    protocols: dict[str, Protocol]
    attempts: list[Attempt]
    first_result: int
    counts: TrialCounts
    alone: int
    seed: int

    @classmethod
    def of(
        cls,
        history: History,
        search: SearchLog,
        position: int,
        fold: FoldAttempts,
        count_unseen: CountUnseen,
        seed: Callable[[Sequence[Member]], int],
        shelf: Shelf,
    ) -> "Family":
        others = (log for log in history.family(search.dataset, position) if log is not search)
        members = [
            shelf.get((fold, log, log.changed(position)), partial(Member.of, log, position, fold))
            for log in (search, *others)
        ]
        first_result = min([position + 1, *(member.log.first_result for member in members if member.log.first_result)])
        unseen = count_unseen(members, first_result)
        counts = _counts(members, unseen)
        return cls(
            history=history,
            position=position,
            members=members,
            protocols={member.log.name: member.protocol for member in members},
            attempts=[attempt for member in members for attempt in member.attempts],
            first_result=first_result,
            counts=counts,
            alone=counts.in_search + sum(unseen[0]),
            seed=seed(members),
        )

    @property
    def search(self) -> SearchLog:
        return self.members[0].log

    @property
    def protocol(self) -> Protocol:
        return self.members[0].protocol

    @property
    def own(self) -> list[Attempt]:
        return self.members[0].attempts


def own_seed(members: Sequence[Member]) -> int:
    return members[0].log.seed


def founders_seed(members: Sequence[Member]) -> int:
    """That of the family's first search, so that all of them share replicates, and a new one draws no others."""
    return min(members, key=lambda member: member.log.opening.position).log.seed


def _counts(members: Sequence[Member], unseen: Sequence[Unseen]) -> TrialCounts:
    def total(name: str) -> int:
        return sum([member.tally.get(name, 0) for member in members])

    not_run, unrecorded = map(sum, zip(*unseen, strict=True))
    return TrialCounts(
        **{name: total(name) for name in ("recorded", "completed", "failed", "pruned", "retracted", "superseded")},
        counted=total("recorded") + not_run + unrecorded,
        in_search=members[0].tally["recorded"],
        not_run=not_run,
        unrecorded=unrecorded,
        unfinished=total("started"),
    )


def changed(history: History, search: SearchLog, position: int) -> int:
    """The last position at which the family's trials, protocols or membership changed."""
    return max(dataset.changed(position) for dataset in history.same_data(search.dataset, position))


def others_counted(family: Family, position: int) -> int:
    """About how many trials the project's other searches hold, without walking them."""
    total, history = 0, family.history
    elsewhere = set(history.datasets) - set(history.linked(family.search.dataset, position))
    for log in (log for name in elsewhere for log in history.datasets[name].searches):
        if log.opening.position <= position:
            protocol, entries = log.protocol(position), count_upto(log.trials, position)
            total += max(log.attempts[entries], protocol.space.size if protocol.space else 0)
            total += protocol.unrecorded_trials
    return total
