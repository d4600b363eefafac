"""Rulings. They set aside only what the ledger inferred: never a definite leak, a look or an equal content hash."""

from collections import defaultdict

from trialbook.analysis.holdouts import exposures
from trialbook.errors import InvalidError
from trialbook.record.entries import Pick, Trial
from trialbook.record.history import IDENTICAL_SERIES, History, find
from trialbook.record.rulings import Ruling, RulingFacts
from trialbook.schema.wording import examples
from trialbook.server.drafts import Plan
from trialbook.server.writes.datasets import require_dataset


def rule(post: RulingFacts, history: History) -> Plan:
    """A repeat adds nothing, unless there is again something to set aside."""
    ruling = Ruling(**dict(post))
    try:
        if ruling.datasets:
            _require_inferred_link(history, *ruling.datasets)
        else:
            _require_possible_leak(history, ruling)
    except InvalidError:
        if any(earlier.body == ruling for earlier in history.rulings) and not _still_linked(history, ruling):
            return Plan()
        raise
    return Plan([ruling])


def _still_linked(history: History, ruling: Ruling) -> bool:
    return bool(ruling.datasets and history.reasons_linked(*ruling.datasets))


def _require_inferred_link(history: History, one: str, other: str) -> None:
    for dataset in (one, other):
        require_dataset(history, dataset, "datasets")
    if not (reasons := history.reasons_linked(one, other)):
        linked = dict.fromkeys(edge.to for edge in history.datasets[one].edges if edge.ended is None)
        hint = f" {one!r} is linked to {examples(linked)}." if linked else ""
        raise InvalidError(f"There is no direct link between {one!r} and {other!r}.{hint}", "datasets")
    if firm := [reason for reason in reasons if reason != IDENTICAL_SERIES]:
        raise InvalidError(f"{one!r} and {other!r} are linked by {firm[0]}, which no ruling sets aside.", "datasets")
    ours, theirs = _held(history, one), _held(history, other)
    for trial in (trial for digest in ours if digest in theirs for trial in ours[digest] + theirs[digest]):
        if not history.searches[trial.search].withdrawals(Pick(key=trial.key, attempt=trial.attempt), history.size):
            raise InvalidError(
                f"Trial {trial.key!r} of search {trial.search!r} has a series that both datasets hold. "
                "Retract it first.",
                "datasets",
                trial.key,
            )


def _held(history: History, dataset: str) -> dict[str, list[Trial]]:
    """A dataset's trials by each hash through which they link it."""
    held = defaultdict(list)
    for trial in (entry.body for log in history.datasets[dataset].searches for entry in log.trials):
        for digest in trial.linking_hashes:
            held[digest].append(trial)
    return held


def _require_possible_leak(history: History, ruling: Ruling) -> None:
    holdout = find("holdout", ruling.holdout or "", history.holdouts).sealing.body
    leaks = exposures.leaks_of(history, holdout, history.size)
    trials = (entry for log in history.family(holdout.dataset, history.size) for entry in log.trials)
    covered = (entry for entry in trials if ruling.covers(holdout.name, entry.body.search, entry.body.key))
    if all(leaks.kind(entry) != "possible_leak" for entry in covered):
        raise InvalidError(
            f"Holdout {holdout.name!r} has no such possible leak. No ruling sets aside a definite leak or a look.",
            "holdout",
        )
