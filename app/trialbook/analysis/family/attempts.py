"""A search's trial entries, folded into attempts."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from trialbook.record import stamps
from trialbook.record.entries import Pick, Trial
from trialbook.record.fields import Span, identity
from trialbook.record.history import SearchLog, upto
from trialbook.record.protocol import Protocol
from trialbook.record.series import Series


@dataclass(slots=True)
class Attempt:
    """`position` is its first entry, `trial` its last, and `series` its result with each extension.

    `resulted` is the position of its first result, or 0. A `rerun` shares its count with another attempt: it left no
    result, or one that a later attempt repeats exactly. One that is `superseded` still counts, but cannot win.
    """

    position: int
    trial: Trial
    series: tuple[Series, ...] = ()
    resulted: int = 0
    retracted: bool = False
    rerun: bool = False
    superseded: bool = False

    @property
    def pick(self) -> Pick:
        return Pick(key=self.trial.key, attempt=self.trial.attempt, revision=self.trial.revision)

    @property
    def ranges(self) -> list[tuple[str, str]]:
        """The dates of its result: its series', or else its span. Empty if they are unknown."""
        return [(part.start, part.end) for part in self.series if part.start and part.end] or self.trial.ranges

    def reaches(self, window: Span) -> bool:
        return any(window.overlaps(*dates) for dates in self.ranges)


# A search's attempts at a position, in the order that they began.
FoldAttempts: TypeAlias = Callable[[SearchLog, int], list[Attempt]]
ByKey: TypeAlias = dict[str, dict[int, Attempt]]


def all_standing(log: SearchLog, position: int) -> list[Attempt]:
    """No attempt takes the place of another."""
    return _fold(log, position)[0]


def latest_standing(log: SearchLog, position: int) -> list[Attempt]:
    """A trial's latest attempt with a result takes the place of the earlier ones."""
    attempts, by_key = _fold(log, position)
    protocol = log.protocol(position)
    for numbered in by_key.values():
        if len(numbered) > 1:
            supersede(numbered.values(), protocol)
    return attempts


def is_superseded(log: SearchLog, key: str, attempt: int, position: int) -> bool:
    """Whether a later attempt has given the trial another result."""
    attempts, by_key = gather((entry.position, entry.body) for entry in upto(log.by_key[key], position))
    supersede(attempts, log.protocol(position))
    return by_key[key][attempt].superseded and not by_key[key][attempt].rerun


def gather(steps: Iterable[tuple[int, Trial]]) -> tuple[list[Attempt], ByKey]:
    """The attempts that these entries, each with its position, belong to."""
    attempts: list[Attempt] = []
    by_key: ByKey = {}
    for position, trial in steps:
        numbered = by_key.setdefault(trial.key, {})
        if (attempt := numbered.get(trial.attempt)) is None:
            attempt = numbered[trial.attempt] = Attempt(position, trial)
            attempts.append(attempt)
        attempt.trial = trial
        if trial.series:
            attempt.series += (trial.series,)
        if not attempt.resulted and trial.has_result:
            attempt.resulted = position
    return attempts, by_key


def _fold(log: SearchLog, position: int) -> tuple[list[Attempt], ByKey]:
    attempts, by_key = gather((entry.position, entry.body) for entry in upto(log.trials, position))
    for numbered in by_key.values():
        if len(numbered) > 1:
            _merge_empty(list(numbered.values()))
    for retraction in upto(log.retractions, position):
        for number, attempt in by_key[retraction.body.key].items():
            attempt.retracted |= retraction.body.covers(attempt.trial.key, number)
    if voided := log.voided(position):
        for attempt in attempts:
            attempt.retracted |= attempt.position < voided
    return attempts, by_key


def _merge_empty(siblings: list[Attempt]) -> None:
    counted = {identity(attempt.trial.params) for attempt in siblings if attempt.trial.has_result}
    for attempt in reversed(siblings):
        if not attempt.trial.has_result:
            candidate = identity(attempt.trial.params)
            attempt.rerun = candidate in counted
            counted.add(candidate)


def supersede(siblings: Iterable[Attempt], protocol: Protocol) -> None:
    """Mark those of one trial's attempts whose place a later one has taken.

    In a rule of several stages, an attempt on other dates may be the trial's result for another stage.
    """
    staged = len(protocol.rule.stages) > 1
    later: list[Attempt] = []
    results: set[Hashable] = set()
    for attempt in sorted((sibling for sibling in siblings if sibling.resulted), key=lambda each: -each.resulted):
        attempt.rerun = _result(attempt, attempt.series) in results
        attempt.superseded = attempt.rerun or any(not (staged and _apart(attempt, other)) for other in later)
        later.append(attempt)
        # As it was first posted, so that extending an attempt never merges it with another and lowers the count.
        results.add(_result(attempt, attempt.series[:1]))


def _result(attempt: Attempt, parts: Sequence[Series]) -> Hashable:
    """Equal for equal results, whether a series was posted whole or in parts."""
    trial = attempt.trial
    if not parts:
        return identity(trial.params), trial.summary, trial.score, trial.span
    values = parts[0].values if len(parts) == 1 else trial.joined or attempt.position
    return identity(trial.params), values, parts[0].start, parts[-1].end


def _apart(one: Attempt, other: Attempt) -> bool:
    """Whether both are dated, and one ends before the other starts."""
    if not (one.ranges and other.ranges):
        return False
    return any(stamps.first(a.ranges[-1][1]) < stamps.first(b.ranges[0][0]) for a, b in ((one, other), (other, one)))
