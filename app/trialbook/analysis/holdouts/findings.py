"""What a reviewer must know of the holdouts on a search's data."""

from collections.abc import Iterator, Sequence

from trialbook.schema.holdouts import Exposure, HoldoutStatus
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples

_FRESH = "Seal later dates for a fresh test, or follow a selection forward."
_LEAKS = (("leak", "reached into"), ("possible_leak", "have no dates, and may have used"))


def findings(holdouts: Sequence[HoldoutStatus]) -> Iterator[Finding]:
    for holdout in holdouts:
        for kind, what in _LEAKS:
            if leaks := [exposure for exposure in holdout.exposures if exposure.kind == kind]:
                keys, searches = (dict.fromkeys(getattr(leak, name) for leak in leaks) for name in ("key", "search"))
                trials = f"Trials ({examples(keys)}) of {examples(searches)}"
                yield Finding(
                    code=kind, message=f"{trials} {what} the range of holdout {holdout.name!r}.", remedy=_FRESH
                )
    for exposure in {exposure.id: exposure for holdout in holdouts for exposure in holdout.exposures}.values():
        yield from of_exposure(exposure)


def of_exposure(exposure: Exposure) -> Iterator[Finding]:
    subject = f"Exposure {exposure.id} of holdout {exposure.holdout!r}"
    if exposure.kind == "declared":
        yield Finding(code="declared_exposure", message=f"{subject} was declared: {exposure.reason}")
    if exposure.kind != "look":
        return
    for twin in exposure.twins:
        message = (
            f"{subject} is of a strategy that had already run on those dates, as {twin.key!r} of search "
            f"{twin.search!r}: the same parameters, on other data that moves with this."
        )
        yield Finding(code="leak", message=message, remedy=_FRESH)
    if exposure.forward_test:
        message = (
            f"{subject} is for a selection that was recorded after the range began, and forward test "
            f"{exposure.forward_test} had shown returns from it."
        )
        yield Finding(code="leak", message=message, remedy=_FRESH)
    if not exposure.confirmatory:
        yield Finding(code="spent_holdout", message=f"{subject} confirms nothing: the range had already been seen.")
    elif not exposure.test:
        message = f"{subject} was a look for selection {exposure.selection} that has no result. It stays spent."
        yield Finding(code="look_without_result", message=message, remedy="Post its results.")
    elif failed := [trial.key for trial in exposure.test.trials if trial.verdict == "not_confirmed"]:
        message = f"{subject} tested {examples(failed)} of search {exposure.search!r}, which failed."
        yield Finding(code="failed_look", message=message)
    for trial in exposure.test.trials if exposure.test and exposure.confirmatory else ():
        for doubt in trial.doubts:
            yield Finding(code=doubt.code, message=f"{subject}, trial {trial.key!r}: {doubt.message}")
