"""A search's trial entries, folded into attempts."""

from dataclasses import dataclass

from trialbook.record.entries import Pick, Trial
from trialbook.record.fields import Span, identity
from trialbook.record.history import SearchLog, upto
from trialbook.record.series import Series


@dataclass(slots=True)
class Attempt:
    """`position` is its first entry, `trial` its last, and `series` its result with each extension.

    `rerun` marks one that left no result and shares its count with another attempt at the same candidate.
    """

    position: int
    trial: Trial
    series: tuple[Series, ...] = ()
    retracted: bool = False
    rerun: bool = False

    @property
    def pick(self) -> Pick:
        return Pick(key=self.trial.key, attempt=self.trial.attempt, revision=self.trial.revision)

    @property
    def ranges(self) -> list[tuple[str, str]]:
        """The dates of its result: its series', or else its span. Empty if they are unknown."""
        return [(part.start, part.end) for part in self.series if part.start and part.end] or self.trial.ranges

    def reaches(self, window: Span) -> bool:
        return any(window.overlaps(*dates) for dates in self.ranges)


def attempts_of(log: SearchLog, position: int) -> list[Attempt]:
    """In the order that they began."""
    attempts: list[Attempt] = []
    by_key: dict[str, dict[int, Attempt]] = {}
    for entry in upto(log.trials, position):
        trial = entry.body
        siblings = by_key.setdefault(trial.key, {})
        if (attempt := siblings.get(trial.attempt)) is None:
            attempt = siblings[trial.attempt] = Attempt(entry.position, trial)
            attempts.append(attempt)
        attempt.trial = trial
        if trial.series:
            attempt.series += (trial.series,)
    for siblings in by_key.values():
        if len(siblings) > 1:
            _merge_reruns(list(siblings.values()))
    for retraction in upto(log.retractions, position):
        for number, attempt in by_key[retraction.body.key].items():
            attempt.retracted |= retraction.body.covers(attempt.trial.key, number)
    return attempts


def _merge_reruns(siblings: list[Attempt]) -> None:
    counted = {identity(attempt.trial.params) for attempt in siblings if attempt.trial.has_result}
    for attempt in reversed(siblings):
        if not attempt.trial.has_result:
            candidate = identity(attempt.trial.params)
            attempt.rerun = candidate in counted
            counted.add(candidate)
