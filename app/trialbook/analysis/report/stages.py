"""A rule's stages and folds as a report shows them."""

from collections.abc import Sequence

from trialbook.analysis.method.funnel import Funnel
from trialbook.schema.replies import finite
from trialbook.schema.reports import StageReport

# A walk-forward rule may have 1,000 folds that each keep every trial, so a report shows only this much.
_FOLDS_SHOWN = 12
_SURVIVORS_SHOWN = 10


def stage_report(funnel: Funnel, index: int) -> StageReport:
    run = funnel.runs[index]
    return StageReport(
        start=run.window.start if run.window else None,
        end=run.window.end if run.window else None,
        metric=run.step.metric,
        entrants=len(run.entrants),
        survivors=[funnel.family.own[survivor].pick for survivor in run.survivors],
        values=list(map(finite, run.values)),
        fell=run.fell,
    )


def shown_stages(funnel: Funnel) -> list[StageReport]:
    indices = range(len(funnel.runs))
    if not funnel.family.protocol.rule.walk_forward:
        return [stage_report(funnel, index) for index in indices]
    return abridged([stage_report(funnel, index) for index in indices[-_FOLDS_SHOWN:]])


def abridged(folds: Sequence[StageReport]) -> list[StageReport]:
    """The last folds, each with its best survivors."""
    best = slice(_SURVIVORS_SHOWN)
    return [
        fold.model_copy(update={"survivors": fold.survivors[best], "values": fold.values[best]})
        for fold in folds[-_FOLDS_SHOWN:]
    ]
