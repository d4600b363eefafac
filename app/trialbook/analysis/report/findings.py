"""What a reviewer must know about a family and its data, in plain words with stable codes."""

from collections import Counter
from collections.abc import Iterator

from trialbook.analysis.family.members import Family
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.placebos import peeking
from trialbook.analysis.report.data import of_data
from trialbook.record.entries import Manual
from trialbook.schema.replies import Finding
from trialbook.schema.wording import examples, plural


def of_judgement(judgement: Judgement) -> list[Finding]:
    doubts = [Finding(code=doubt.code, message=doubt.message) for doubt in judgement.doubts]
    of_family = _of_family(judgement.family, judgement.inference.funnel.manual)
    family = judgement.family
    suspicions = peeking.suspicions(family.history, family.search, judgement.pick, family.position)
    of_placebos = [*judgement.peeking, *suspicions, *judgement.closing.findings]
    return [*of_placebos, *of_data(judgement.inference), *_of_choice(judgement), *judgement.open, *doubts, *of_family]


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
    if (family.protocol.benchmark or family.protocol.factors) and any(attempt.trial.summary for attempt in family.own):
        yield Finding(
            code="summary_not_adjusted",
            message="No benchmark or factor can be taken from a summary, so summaries are read as already net of them.",
        )
    if manual:
        yield Finding(code="manual_selection", message=f"A person named the winner: {manual.reason}")
