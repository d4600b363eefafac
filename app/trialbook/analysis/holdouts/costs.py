"""What a write costs that no later entry gives back: datasets that merge, and holdouts that it voids."""

from collections.abc import Iterable, Iterator, Sequence

from trialbook.analysis.holdouts import exposures
from trialbook.record import stamps
from trialbook.record.entries import Entry, Exposure, Holdout, Trial
from trialbook.record.history import DECLARED, IDENTICAL_SERIES, PARENT, History, upto
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples


def of_trials(history: History, dataset: str, trials: Sequence[Entry[Trial]], hashes: Iterable[str]) -> list[Finding]:
    """Of trials that are not yet recorded, whose series' values have these hashes. The dataset may be new."""
    position, own = history.size, [dataset] if dataset in history.datasets else []
    parts = _apart(history, [*own, *filter(None, map(history.holders.get, hashes))], position)
    merges = [_merge(dataset, other, IDENTICAL_SERIES) for other in parts if other != dataset]
    return [*merges, *_voided(history, parts, trials, position)]


def of_links(history: History, dataset: str, before: int, position: int) -> list[Finding]:
    """Of the links that a dataset gained after position `before`. One that a person asked for is no news."""
    edges = [edge for edge in history.datasets[dataset].edges if before < edge.position <= position]
    if not edges:
        return []
    parts = _apart(history, [dataset, *(edge.to for edge in edges)], before)
    inferred = (edge for edge in edges if edge.to in parts and edge.reason not in (DECLARED, PARENT))
    return [*(_merge(dataset, edge.to, edge.reason) for edge in inferred), *_voided(history, parts, (), before)]


def of_look(history: History, holdout: Holdout) -> list[str]:
    """The unspent holdouts that a look at this one would spend too, and that reach beyond it."""
    others = (log.sealing.body for log in history.sealed(holdout.dataset, history.size))
    beyond = (other for other in others if other.first < holdout.first or other.last > holdout.last)
    touched = (other for other in beyond if other.overlaps(holdout.start, holdout.end))
    return [other.name for other in touched if not exposures.is_exposed(history, other, history.size)]


def _apart(history: History, datasets: Iterable[str], position: int) -> list[str]:
    """The first of each set of them that is the same data."""
    parts, seen = [], set[str]()
    for dataset in datasets:
        if dataset not in seen:
            parts.append(dataset)
            seen.update(history.linked(dataset, position))
    return parts


def _merge(dataset: str, other: str, reason: str) -> Finding:
    undo = "If that is a mistake, retract the series on both sides, and ask a steward for a ruling."
    return Finding(
        code="merges_datasets",
        message=f"{reason.capitalize()} makes datasets {dataset!r} and {other!r} the same data: their searches "
        "become one family, and their holdouts are shared.",
        remedy=undo if reason == IDENTICAL_SERIES else None,
    )


def _voided(history: History, parts: list[str], trials: Sequence[Entry[Trial]], position: int) -> Iterator[Finding]:
    for part in parts:
        for holdout in (log.sealing.body for log in history.sealed(part, position)):
            look = next(iter(exposures.looks_at(history, holdout, position)), None)
            if _is_sound(history, holdout, look, position):
                others = [other for other in parts if other != part]
                yield from _spoiling(history, holdout, look, others, trials, position)


def _is_sound(history: History, holdout: Holdout, look: Entry[Exposure] | None, position: int) -> bool:
    """Whether it is untouched, or its own first look still stands."""
    if look is None:
        return not exposures.is_exposed(history, holdout, position)
    return look.body.holdout == holdout.name and exposures.is_confirmatory(history, look, position)


def _spoiling(
    history: History,
    holdout: Holdout,
    look: Entry[Exposure] | None,
    others: list[str],
    trials: Sequence[Entry[Trial]],
    position: int,
) -> Iterator[Finding]:
    leaks = exposures.leaks_of(history, holdout, position)
    kinds = {leaks.kind(trial) for trial in trials if look is None or _ran_before(trial.body, look)}
    seen = [name for name in others if _had_seen(history, holdout.model_copy(update={"dataset": name}), look, position)]
    remedy = None
    if "leak" in kinds:
        cause, remedy = "trials reach into it", "Leave the sealed dates out."
    elif "possible_leak" in kinds:
        cause, remedy = "results with no dates may have used it", "State their span."
    elif seen:
        cause = f"work on {examples(seen)} has seen it"
    else:
        return
    message = f"This voids holdout {holdout.name!r}, {holdout.start} to {holdout.end}: {cause}."
    yield Finding(code="voids_holdout", message=message, remedy=remedy)


def _ran_before(trial: Trial, look: Entry[Exposure]) -> bool:
    return trial.claimed_time is not None and stamps.last(trial.claimed_time) < stamps.first(look.time)


def _had_seen(history: History, holdout: Holdout, look: Entry[Exposure] | None, position: int) -> bool:
    """Whether work on the holdout's dataset touched its range, and did so before `look` if there is one."""
    if look is None:
        return exposures.is_exposed(history, holdout, position)
    looked = upto(exposures.looks_at(history, holdout, position), look.position)
    return bool(looked) or exposures.leaks_of(history, holdout, position).came_before(look.position, look.time)
