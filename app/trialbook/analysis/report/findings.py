"""What a reviewer must know about a family and its data, in plain words with stable codes."""

from collections.abc import Iterator

import numpy as np

from trialbook import stats
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.inference import Inference
from trialbook.record import stamps
from trialbook.record.entries import Manual
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples, plural
from trialbook.stats.panel import Mask

CONTRADICTED = stats.Doubt(
    "assumptions_in_doubt",
    "The primary test passes on a formula for the winner's tail, and the resample of the family's own series "
    "does not bear it out. Test the winner on a holdout.",
    blocking=True,
)
EXTENDED = stats.Doubt(
    "extended_until_significant",
    "The winner's series was extended, and each length was a chance to pass. Allowing for that, it does not. "
    "Test it on a holdout.",
    blocking=True,
)
_FREQUENCY_SLACK = 1.25


def of_data(it: Inference) -> Iterator[Finding]:
    """Signs that the posted numbers are not what the protocol says."""
    columns, attempts, protocol = it.evidence.columns, it.family.attempts, it.protocol

    def these(mask: Mask) -> str:
        keys = (attempts[index].trial.key for index in np.flatnonzero(mask))
        return f"{plural(int(mask.sum()), 'trial')} ({examples(keys)})"

    if it.evidence.prices.any():
        yield Finding(
            code="looks_like_prices",
            message=f"The values of {these(it.evidence.prices)} look like prices or an equity curve, not returns. "
            "They count, but have no statistics and cannot win.",
            remedy="Post each period's return, or import the file with --prices.",
        )
    if protocol.measure == "returns" and (ruin := columns["minimum"][: len(it.family.own)] < -1).any():
        yield Finding(
            code="looks_like_percent",
            message=f"{these(ruin)} lost more than 100% in a period, so the values may be percent or money. "
            "Sharpe ratios and tests are the same either way; drawdowns and a benchmark are not.",
            remedy="Post fractions: 0.01 for 1%.",
        )
    if protocol.benchmark and it.evidence.window is None:
        posted = np.array([sum(part.observations for part in attempt.series) for attempt in it.family.own])
        if (short := columns["observations"][: len(posted)] < posted).any():
            yield Finding(
                code="benchmark_gaps",
                message=f"{these(short)} had observations on dates that the benchmark lacks. They are left out.",
                remedy="Amend the benchmark to cover every date.",
            )
    if it.row is not None and it.sample[0].dated and len(times := it.sample[0].panel.times) >= 20:
        seen = (len(times) - 1) * stamps.YEAR / float(times[-1] - times[0])
        if not 1 / _FREQUENCY_SLACK < seen / protocol.periods_per_year < _FREQUENCY_SLACK:
            yield Finding(
                code="frequency_mismatch",
                message=f"The protocol says {protocol.periods_per_year:g} periods a year, but the dates show "
                f"about {seen:,.0f}. Annual figures follow the protocol.",
                remedy="Amend periods_per_year.",
            )


def of_family(family: Family, manual: Manual | None) -> Iterator[Finding]:
    counts = family.counts
    if others := list(family.members)[1:]:
        yield Finding(
            code="shared_family",
            message=f"The adjustment also covers {plural(len(others), 'other search')} on the same data "
            f"({examples(others)}), with {plural(counts.recorded - counts.in_search, 'recorded trial')}.",
        )
    for code, count, what, remedy in (
        ("unfinished_trials", counts.unfinished, "started and never finished", "Finish or rerun them."),
        ("not_run", counts.not_run, "declared and not run", "Running them with series gives a sharper test."),
        ("retracted_trials", counts.retracted, "retracted", None),
        ("unrecorded_trials", counts.unrecorded, "declared from before the ledger", None),
    ):
        if count:
            yield Finding(code=code, message=f"The count includes {plural(count, 'trial')} {what}.", remedy=remedy)
    if family.protocol.benchmark and any(attempt.trial.summary for attempt in family.own):
        yield Finding(
            code="summary_not_adjusted",
            message="The benchmark cannot be taken from a summary, so summaries are read as already in excess of it.",
        )
    if manual:
        yield Finding(code="manual_selection", message=f"A person named the winner: {manual.reason}")
