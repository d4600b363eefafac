"""Who has seen a sealed range. Derived from the log, so that no race or later link hides a leak."""

from dataclasses import dataclass

import numpy as np

from trialbook.analysis.holdouts import followed
from trialbook.analysis.holdouts.index import index_of
from trialbook.analysis.holdouts.leaks import Leaks
from trialbook.record import entries, stamps
from trialbook.record.entries import Entry
from trialbook.record.fields import Span
from trialbook.record.history import History, HoldoutLog, upto
from trialbook.schema.holdouts import Exposure, HoldoutStatus

# The leaks that one reply lists, over all its holdouts.
_LISTED = 200


@dataclass(frozen=True)
class _Looked:
    """The holdouts on some data that have a recorded exposure, with their ends."""

    logs: list[HoldoutLog]
    firsts: np.ndarray
    lasts: np.ndarray

    @classmethod
    def of(cls, history: History, dataset: str, position: int) -> "_Looked":
        def read() -> _Looked:
            logs = [log for log in history.sealed(dataset, position) if upto(log.exposures, position)]
            spans = [log.sealing.body for log in logs]
            return cls(logs, np.array([span.first for span in spans]), np.array([span.last for span in spans]))

        return index_of(history).remembered(("looked", dataset), position, read)

    def near(self, span: Span) -> list[HoldoutLog]:
        """Within the day by which time zones can move an edge."""
        close = (self.firsts <= span.last + 2 * stamps.DAY) & (self.lasts >= span.first - 2 * stamps.DAY)
        return [self.logs[number] for number in np.flatnonzero(close)]


def leaks_of(history: History, holdout: entries.Holdout, position: int, excuses: bool = True) -> Leaks:
    footprints = index_of(history).footprints
    tables = (footprints[name] for name in history.linked(holdout.dataset, position) if name in footprints)
    return Leaks(history, holdout, tables, position, excuses)


def range_of(history: History, exposure: entries.Exposure) -> Span:
    holdout = history.holdouts[exposure.holdout].sealing.body
    return holdout.looks[exposure.look - 1] if exposure.selection else holdout


def looks_at(history: History, holdout: entries.Holdout, position: int) -> list[Entry[entries.Exposure]]:
    """The recorded exposures of these dates, under any name. A planned look lays claim to its whole holdout."""
    near = _Looked.of(history, holdout.dataset, position).near(holdout)
    sealed = (log for log in near if log.sealing.body.overlaps(holdout.start, holdout.end))
    return sorted((look for log in sealed for look in upto(log.exposures, position)), key=lambda look: look.position)


def is_exposed(history: History, holdout: entries.Holdout, position: int) -> bool:
    leaked = leaks_of(history, holdout, position).listed(1) or any(followed.backtests(history, holdout, position))
    return bool(looks_at(history, holdout, position) or leaked)


def is_confirmatory(history: History, look: Entry[entries.Exposure], position: int, excuses: bool = True) -> bool:
    """Whether, for all that is known at `position`, nothing had touched the range before this look.

    Planned and shared looks stand or fall with the first of them, since no selection can change after it. A declared
    exposure is about the past, whenever it is made, and so is a trial that claims to have run earlier.
    """
    body, holdout = look.body, history.holdouts[look.body.holdout].sealing.body
    first, *others = looks = looks_at(history, holdout, position)
    sharing = {first.body.selection, *first.body.together}
    if not body.selection or first.body.holdout != body.holdout or body.selection not in sharing:
        return False
    if not all(other.body.selection for other in others) or _is_parted(history, body.selection, holdout, position):
        return False
    for other in looks:
        if (other.body.holdout, other.body.selection) == (body.holdout, body.selection):
            skipped = other is not first and other.position < look.position and other.body.look > body.look
            if skipped or twins_of(history, other, position):
                return False
    backtested = any(leak.id < first.position for leak in followed.backtests(history, holdout, position))
    if backtested or followed.seen_by(history, holdout, body.selection, first.position, position):
        return False
    return not leaks_of(history, holdout, position, excuses).came_before(first.position, first.time)


def _is_parted(history: History, selection: int, holdout: entries.Holdout, position: int) -> bool:
    """Whether a ruling has put the selection on other data, whose trials this holdout does not watch."""
    search = history.searches[history.get(entries.Selection, selection).body.search]
    return search.dataset not in history.linked(holdout.dataset, position)


def was_confirmatory(history: History, look: Entry[entries.Exposure]) -> bool:
    """When it was taken."""
    settled, key = index_of(history).settled, ("confirmatory", look.position)
    if key not in settled:
        settled[key] = is_confirmatory(history, look, look.position)
    return bool(settled[key])


def twins_of(history: History, look: Entry[entries.Exposure], position: int) -> list[int]:
    outcome = history.outcomes.get(look.position)
    return look.body.twins or (outcome.body.twins if outcome and outcome.position <= position else [])


def describe(history: History, look: Entry[entries.Exposure], position: int) -> Exposure:
    body, outcome = look.body, history.outcomes.get(look.position)
    selection = history.get(entries.Selection, body.selection).body if body.selection else None
    twins = (history.get(entries.Trial, id) for id in twins_of(history, look, position))
    return Exposure.model_validate(
        {
            **body.model_dump(include={"holdout", "selection", "together", "look", "reason"}),
            **range_of(history, body).model_dump(include={"start", "end"}),
            "id": look.position,
            "kind": "look" if selection else "declared",
            "time": look.time,
            "author": look.author,
            "search": selection and selection.search,
            "confirmatory": is_confirmatory(history, look, position),
            "forward_test": _seen_by(history, look, position),
            "twins": [{"id": twin.position, "search": twin.body.search, "key": twin.body.key} for twin in twins],
            "test": outcome.body.test if outcome and outcome.position <= position else None,
        }
    )


def _seen_by(history: History, look: Entry[entries.Exposure], position: int) -> int | None:
    if not (look.body.selection and history.forward):
        return None
    holdout = history.holdouts[look.body.holdout].sealing.body
    first = looks_at(history, holdout, position)[0]
    return followed.seen_by(history, holdout, look.body.selection, first.position, position)


def statuses(history: History, dataset: str, position: int, search: str | None = None) -> list[HoldoutStatus]:
    """Every holdout on the same data. Each lists some leaks of `search`, if it has any."""

    def read() -> list[HoldoutStatus]:
        logs = history.sealed(dataset, position)
        return [status(history, log, position, max(_LISTED // len(logs), 1)) for log in logs]

    def with_own_leaks() -> list[HoldoutStatus]:
        shared = index.remembered(("statuses", dataset), position, read)
        return [_with_leak_of(history, holdout, search, position) for holdout in shared] if search else shared

    index = index_of(history)
    return list(index.remembered(("statuses", dataset, search), position, with_own_leaks))


def _with_leak_of(history: History, holdout: HoldoutStatus, search: str, position: int) -> HoldoutStatus:
    of_trials = (seen for seen in holdout.exposures if history.has(entries.Trial, seen.id))
    if not (leakers := {leak.search for leak in of_trials}) or search in leakers:
        return holdout
    own = leaks_of(history, history.holdouts[holdout.name].sealing.body, position).listed(1, search)
    return holdout.model_copy(update={"exposures": sorted([*holdout.exposures, *own], key=lambda seen: seen.id)})


def of_project(history: History, position: int) -> list[HoldoutStatus]:
    """Every holdout, in the order that they were sealed."""
    sealed = (log for log in list(history.holdouts.values()) if log.sealing.position <= position)
    return [status(history, log, position) for log in sealed]


def status(history: History, log: HoldoutLog, position: int, listed: int = _LISTED) -> HoldoutStatus:
    """A holdout with every look and its first leaks."""
    holdout = log.sealing.body
    looks = [describe(history, look, position) for look in looks_at(history, holdout, position)]
    leaked = leaks_of(history, holdout, position).listed(listed)
    leaked += followed.backtests(history, holdout, position)
    return HoldoutStatus(
        **holdout.model_dump(exclude={"kind"}),
        id=log.sealing.position,
        deposited=bool(log.deposit and log.deposit.position <= position),
        exposed=bool(looks or leaked),
        exposures=sorted(looks + leaked, key=lambda exposure: exposure.id),
    )
