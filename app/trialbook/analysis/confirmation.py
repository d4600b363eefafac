"""What looks and leaks mean for a verdict."""

from collections.abc import Iterator, Sequence

from trialbook.analysis import exposures
from trialbook.analysis.looks import Look
from trialbook.analysis.models import Confirmation, Exposure, Finding, HoldoutStatus, LookTest, Verdict
from trialbook.analysis.panel import Excess
from trialbook.analysis.wording import examples
from trialbook.record import entries
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.record.protocol import Protocol


def _unique(holdouts: Sequence[HoldoutStatus]) -> list[Exposure]:
    return list({it.id: it for holdout in holdouts for it in holdout.exposures}.values())


def verdict(
    history: History,
    search: SearchLog,
    protocol: Protocol,
    pick: Pick | None,
    holdouts: Sequence[HoldoutStatus],
) -> Verdict | None:
    """What valid looks say of this very trial against this benchmark. It must pass every holdout it met."""
    passed: dict[str, bool] = {}
    for exposure in _unique(holdouts):
        if pick and exposure.confirmatory and exposure.test and exposure.search == search.name:
            look = Look.of(history, exposure.id)
            if pick in look.selection.selected and Excess.of(look.protocol) == Excess.of(protocol):
                result = exposure.test.trials[look.selection.selected.index(pick)]
                passed[exposure.holdout] = passed.get(exposure.holdout, False) or result.passed
    return None if not passed else "confirmed" if all(passed.values()) else "not_confirmed"


def findings(holdouts: Sequence[HoldoutStatus]) -> Iterator[Finding]:
    fresh = "Seal later dates for a fresh test."
    for holdout in holdouts:
        for kind, what in (("leak", "reached into"), ("possible_leak", "have no dates, and may have used")):
            if keys := dict.fromkeys(it.key for it in holdout.exposures if it.kind == kind):
                message = f"Trials ({examples(keys)}) {what} the range of holdout {holdout.name!r}."
                yield Finding(code=kind, message=message, remedy=fresh)
    for it in _unique(holdouts):
        if problem := _problem(it):
            yield Finding(code=problem[0], message=f"Exposure {it.id} of holdout {it.holdout!r} {problem[1]}")


def _problem(it: Exposure) -> tuple[str, str] | None:
    if it.kind != "look":
        return ("declared_exposure", f"was declared: {it.reason}") if it.kind == "declared" else None
    if not it.confirmatory:
        return "spent_holdout", "confirms nothing: the range had already been seen."
    if not it.test:
        return (
            "look_without_result",
            f"was a look for selection {it.selection} that has no result. It stays spent.",
        )
    if not it.test.trials[0].passed:
        return "failed_look", f"tested {it.test.trials[0].key!r} of search {it.search!r}, which failed."
    return None


def of_look(history: History, exposure: int, position: int) -> Confirmation:
    """The reply to a look's results. One that is not confirmatory leaves the in-sample verdict."""
    look, test = Look.of(history, exposure), LookTest.model_validate(history.outcomes[exposure].body.test)
    valid = exposures.is_confirmatory(history, history.get(entries.Exposure, exposure), position)
    holdout = exposures.status(history, history.holdouts[look.holdout.name], position)
    outcome: Verdict = "confirmed" if test.trials[0].passed else "not_confirmed"
    return Confirmation(
        exposure=exposure,
        verdict=outcome if valid else look.selection.report["in_sample_verdict"],
        confirmatory=valid,
        test=test,
        findings=list(findings([holdout])),
    )
