"""Who has seen a sealed range. Derived from the log each time, so that no race or later link hides a leak."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import islice
from typing import Literal

from trialbook.record import entries, stamps
from trialbook.record.entries import Entry, Trial
from trialbook.record.fields import Span
from trialbook.record.history import History, HoldoutLog, upto
from trialbook.schema.holdouts import Exposure, HoldoutStatus

_LISTED = 200


def leak(trial: Trial, time: str, sealed: Span) -> Literal["leak", "possible_leak"] | None:
    """An undated result may have used any dates but those that were still to come when it was posted."""
    if ranges := trial.ranges:
        return "leak" if any(sealed.overlaps(*dates) for dates in ranges) else None
    return "possible_leak" if trial.has_result and stamps.first(time) >= sealed.first else None


def leaks(holdout: entries.Holdout, trials: Iterable[Entry[Trial]]) -> Iterator[Exposure]:
    for entry in trials:
        if kind := leak(trial := entry.body, entry.time, holdout):
            yield Exposure(
                id=entry.position,
                kind=kind,
                holdout=holdout.name,
                time=entry.time,
                author=entry.author,
                search=trial.search,
                key=trial.key,
            )


def range_of(history: History, exposure: entries.Exposure) -> Span:
    holdout = history.holdouts[exposure.holdout].sealing.body
    return holdout.looks[exposure.look - 1] if exposure.selection else holdout


def _looks(history: History, holdout: entries.Holdout, position: int) -> list[Entry[entries.Exposure]]:
    """The recorded exposures of these dates, under any name. A planned look lays claim to its whole holdout."""
    sealed = (
        it for it in history.sealed(holdout.dataset, position) if it.sealing.body.overlaps(holdout.start, holdout.end)
    )
    return sorted((it for log in sealed for it in upto(log.exposures, position)), key=lambda entry: entry.position)


def _leaks(history: History, holdout: entries.Holdout, position: int) -> Iterator[Exposure]:
    searches = history.family(holdout.dataset, position)
    return merge(*(leaks(holdout, upto(log.trials, position)) for log in searches), key=lambda it: it.id)


def is_confirmatory(history: History, look: Entry[entries.Exposure], position: int) -> bool:
    """Whether, for all that is known at `position`, nothing had touched the range before this look.

    Planned looks stand or fall with the first of them, since the selection cannot change after it. A declared
    exposure is about the past, whenever it is made, and so is a trial that claims to have run earlier.
    """
    body, holdout = look.body, history.holdouts[look.body.holdout].sealing.body
    first, *others = _looks(history, holdout, position)
    if not body.selection or (first.body.holdout, first.body.selection) != (body.holdout, body.selection):
        return False
    for other in others:
        planned = (other.body.holdout, other.body.selection) == (body.holdout, body.selection)
        if not other.body.selection or (planned and other.position < look.position and other.body.look > body.look):
            return False

    def is_earlier(entry: Entry[Trial]) -> bool:
        claimed = entry.body.claimed_time
        return entry.position < first.position or bool(claimed and stamps.last(claimed) < stamps.first(first.time))

    trials = (it for log in history.family(holdout.dataset, position) for it in upto(log.trials, position))
    return not any(leaks(holdout, filter(is_earlier, trials)))


def describe(history: History, look: Entry[entries.Exposure], position: int) -> Exposure:
    body, outcome = look.body, history.outcomes.get(look.position)
    selection = history.get(entries.Selection, body.selection).body if body.selection else None
    return Exposure.model_validate(
        {
            **body.model_dump(include={"holdout", "selection", "look", "reason"}),
            **range_of(history, body).model_dump(include={"start", "end"}),
            "id": look.position,
            "kind": "look" if selection else "declared",
            "time": look.time,
            "author": look.author,
            "search": selection and selection.search,
            "confirmatory": is_confirmatory(history, look, position),
            "test": outcome.body.test if outcome and outcome.position <= position else None,
        }
    )


def statuses(history: History, dataset: str, position: int) -> list[HoldoutStatus]:
    """Every holdout on the same data."""
    return [status(history, log, position) for log in history.sealed(dataset, position)]


def status(history: History, log: HoldoutLog, position: int) -> HoldoutStatus:
    """A holdout with every look and its first leaks."""
    holdout = log.sealing.body
    looks = [describe(history, look, position) for look in _looks(history, holdout, position)]
    leaked = list(islice(_leaks(history, holdout, position), _LISTED))
    return HoldoutStatus(
        **holdout.model_dump(exclude={"kind"}),
        id=log.sealing.position,
        deposited=bool(log.deposit and log.deposit.position <= position),
        exposed=bool(looks or leaked),
        exposures=sorted(looks + leaked, key=lambda it: it.id),
    )
