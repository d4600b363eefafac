"""What a reviewer must know about a family and its data, in plain words with stable codes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from trialbook.analysis.availability import need
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.judgement import Judgement
from trialbook.record import stamps
from trialbook.record.entries import Manual
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples, plural
from trialbook.stats.panel import Mask

# Holidays and a few missing dates move the count of periods in a year by less than this factor.
_FREQUENCY_SLACK = 1.25


def of_judgement(judgement: Judgement) -> list[Finding]:
    doubts = [Finding(code=doubt.code, message=doubt.message) for doubt in judgement.doubts]
    of_family = _of_family(judgement.family, judgement.inference.funnel.manual)
    return [*_of_data(judgement.inference), *_of_choice(judgement), *judgement.open, *doubts, *of_family]


def _of_data(inference: Inference) -> Iterator[Finding]:
    """Signs that the posted numbers are not what the protocol says."""
    columns, attempts, protocol = inference.evidence.columns, inference.family.attempts, inference.protocol

    def these(mask: Mask) -> str:
        keys = (attempts[index].trial.key for index in np.flatnonzero(mask))
        return f"{plural(int(mask.sum()), 'trial')} ({examples(keys)})"

    if (prices := inference.evidence.prices).any():
        yield Finding(
            code="looks_like_prices",
            message=f"The values of {these(prices)} look like prices or an equity curve, not returns. "
            "They count, but have no statistics and cannot win.",
            remedy="Post each period's return, or import the file with --prices.",
        )
    if protocol.measure == "returns" and (ruin := columns["minimum"][: len(inference.family.own)] < -1).any():
        yield Finding(
            code="looks_like_percent",
            message=f"{these(ruin)} lost more than 100% in a period, so the values may be percent or money. "
            "Sharpe ratios and tests are the same either way; drawdowns and a benchmark are not.",
            remedy="Post fractions: 0.01 for 1%.",
        )
    if protocol.benchmark and inference.evidence.window is None:
        posted = np.array([sum(part.observations for part in attempt.series) for attempt in inference.family.own])
        if (short := columns["observations"][: len(posted)] < posted).any():
            yield Finding(
                code="benchmark_gaps",
                message=f"{these(short)} had observations on dates that the benchmark lacks. They are left out.",
                remedy="Amend the benchmark to cover every date.",
            )
    if (
        inference.row is not None
        and need(inference.sample).group.dated
        and len(times := need(inference.sample).group.panel.times) >= 20
    ):
        seen = (len(times) - 1) * stamps.YEAR / float(times[-1] - times[0])
        if not 1 / _FREQUENCY_SLACK < seen / protocol.periods_per_year < _FREQUENCY_SLACK:
            yield Finding(
                code="frequency_mismatch",
                message=f"The protocol says {protocol.periods_per_year:g} periods a year, but the dates show "
                f"about {seen:,.0f}. Annual figures follow the protocol.",
                remedy="Amend periods_per_year.",
            )


def _of_choice(judgement: Judgement) -> Iterator[Finding]:
    family = judgement.family
    revisions = Counter(family.own[index].trial.revision for index in judgement.inference.funnel.choosable.tolist())
    if len(revisions) > 1:
        used = (f"{count:,} on {f'revision {id}' if id else 'none stated'}" for id, count in revisions.most_common(3))
        yield Finding(
            code="mixed_revisions",
            message=f"The candidates ran on {len(revisions)} revisions of the data ({', '.join(used)}), so they may "
            "not be comparable.",
            remedy="Rerun them all on one revision.",
        )
    if judgement.reliably_loses:
        yield Finding(
            code="reliably_loses",
            message="The search is two-sided, and its winner stands out for losing.",
            remedy="Costs do not change sign with a position, so test the reversed strategy as a trial of its own.",
        )


def _of_family(family: Family, manual: Manual | None) -> Iterator[Finding]:
    counts = family.counts
    if others := list(family.protocols)[1:]:
        yield Finding(
            code="shared_family",
            message=f"The adjustment also covers {plural(len(others), 'other search')} on the same data "
            f"({examples(others)}), with {plural(counts.recorded - counts.in_search, 'recorded trial')}.",
        )
    for code, count, what, remedy in (
        ("unfinished_trials", counts.unfinished, "started and never finished", "Finish or rerun them."),
        ("not_run", counts.not_run, "declared and not run", "Running them with series gives a sharper test."),
        ("retracted_trials", counts.retracted, "retracted", None),
        ("superseded_attempts", counts.superseded, "superseded by a later attempt", None),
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
