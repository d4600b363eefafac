"""Why a family is open: each way in which the search may have responded to results."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from trialbook.analysis.family.attempts import Attempt
from trialbook.analysis.family.members import Family
from trialbook.record import stamps
from trialbook.record.protocol import Protocol
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples, plural

REMEDY = "No in-sample correction is valid for it. A holdout settles the matter, and may be dates still to come."


def reasons_open(family: Family) -> list[Finding]:
    """Empty if the family is closed."""
    return [Finding(code=code, message=f"The family is open: {why}.", remedy=REMEDY) for code, why in _why(family)]


def _why(family: Family) -> Iterator[tuple[str, str]]:
    own = [attempt for attempt in family.own if not attempt.trial.baseline]
    if family.first_result < family.search.opening.position:
        yield "opened_after_results", "this search opened when the same data already had results"
    if family.protocol.space is None:
        yield "no_space", "the search did not commit to a space of candidates before its results"
    else:
        placed = list(zip(family.own, family.members[0].places, strict=True))
        if outside := [attempt for attempt, place in placed if place is None and not attempt.trial.baseline]:
            yield "outside_space", f"{_these(outside)} ran outside the committed space"
        if repeated := _repeated(placed):
            yield ("repeated_candidate", f"{_these(repeated)} gave a candidate a second result for the same dates")
    for before, after in pairwise(family.members[0].in_force_since(family.first_result)):
        if fields := _material(before.body.protocol, after.body.protocol):
            yield ("late_amendment", f"entry {after.position} changed {', '.join(fields)} after there were results")
    if derived := [attempt for attempt in own if attempt.trial.parents]:
        yield "derived_trials", f"{_these(derived)} came from earlier trials"
    if backfilled := [attempt for attempt in own if attempt.trial.backfilled]:
        yield "backfilled", f"{_these(backfilled)} came into the ledger after the fact"


def _these(attempts: list[Attempt]) -> str:
    return f"{plural(len(attempts), 'trial')} ({examples(attempt.trial.key for attempt in attempts)})"


def _repeated(placed: list[tuple[Attempt, int | None]]) -> list[Attempt]:
    candidates: defaultdict[int, list[Attempt]] = defaultdict(list)
    for attempt, place in placed:
        if place is not None and attempt.trial.has_result and not attempt.rerun:
            candidates[place].append(attempt)
    return [later for group in candidates.values() if len(group) > 1 and not _disjoint(group) for later in group[1:]]


def _disjoint(attempts: list[Attempt]) -> bool:
    """The very same series under another key is not a second result."""
    attempts = list({attempt.series or attempt.position: attempt for attempt in attempts}.values())
    if len(attempts) == 1:
        return True
    ranges = sorted((stamps.first(start), stamps.last(end)) for attempt in attempts for start, end in attempt.ranges)
    return all(attempt.ranges for attempt in attempts) and all(one[1] < other[0] for one, other in pairwise(ranges))


def _material(before: Protocol, after: Protocol) -> list[str]:
    """The changed fields that could favour a winner."""
    harmless = {"unrecorded_trials"} if after.unrecorded_trials >= before.unrecorded_trials else set()
    # Annualisation is only a label, unless it scales a benchmark rate or a filter's bound.
    bounded = {item.metric for stage in after.rule.stages for item in stage.filters}
    if not (after.benchmark and after.benchmark.annual_rate) and not bounded & {"sharpe", "sortino", "calmar"}:
        harmless.add("periods_per_year")
    return [name for name in before.differences(after) if name not in harmless]
