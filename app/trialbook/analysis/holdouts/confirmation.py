"""What looks and leaks mean for a verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.looks import Look
from trialbook.analysis.series.panel import Excess
from trialbook.record import entries
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.record.protocol import Protocol
from trialbook.schema.holdouts import Confirmation, Exposure, HoldoutStatus, LookTest
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples

# From a pick's search, protocol and in-sample verdict: its verdict with what is known out of sample at a position.
Standing: TypeAlias = Callable[[History, SearchLog, Protocol, Pick | None, int, Verdict], Verdict]


def _unique(holdouts: Sequence[HoldoutStatus]) -> list[Exposure]:
    return list({it.id: it for holdout in holdouts for it in holdout.exposures}.values())


def must_pass_every_holdout(
    history: History,
    search: SearchLog,
    protocol: Protocol,
    pick: Pick | None,
    position: int,
    in_sample: Verdict,
) -> Verdict:
    """What valid looks say of this very trial against this benchmark. It must pass every holdout that it met."""
    results: defaultdict[str, list[bool | None]] = defaultdict(list)
    for exposure in _unique(exposures.statuses(history, search.dataset, position)):
        if not (pick and exposure.confirmatory and exposure.search == search.name):
            continue
        look = Look.of(history, exposure.id)
        for number, tested in enumerate(look.selection.selected):
            passed = exposure.test.trials[number].passed if exposure.test else None
            if tested == pick and Excess.of(look.protocol) == Excess.of(protocol):
                results[exposure.holdout].append(passed)
            elif tested.key == pick.key and passed is False and in_sample == "significant":
                in_sample = "needs_holdout"  # A new revision does not wipe out its failure.
    unpassed = [looks for looks in results.values() if True not in looks]
    if any(False in looks for looks in unpassed):
        return "not_confirmed"
    return "confirmed" if results and not unpassed else in_sample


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
        return ("look_without_result", f"was a look for selection {it.selection} that has no result. It stays spent.")
    if not it.test.trials[0].passed:
        return "failed_look", f"tested {it.test.trials[0].key!r} of search {it.search!r}, which failed."
    return None


def of_look(history: History, exposure: int, position: int, standing: Standing) -> Confirmation:
    """The reply to a look's results. One that is not confirmatory never says `confirmed`."""
    look, test = Look.of(history, exposure), LookTest.model_validate(history.outcomes[exposure].body.test)
    valid = exposures.is_confirmatory(history, history.get(entries.Exposure, exposure), position)
    holdouts = exposures.statuses(history, look.holdout.dataset, position)
    in_sample = look.selection.report["in_sample_verdict"]
    verdict = standing(history, look.search, look.protocol, look.selection.selected[0], position, in_sample)
    return Confirmation(
        exposure=exposure,
        verdict=in_sample if verdict == "confirmed" and not valid else verdict,
        confirmatory=valid,
        test=test,
        findings=list(findings(holdouts)),
    )
