"""How a report describes a winner that may be the mean of several trials."""

from collections.abc import Iterator

import numpy as np

from trialbook.analysis.method.blend import Blend
from trialbook.analysis.method.combined import p_alone
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.table import Table, estimates
from trialbook.record.fields import identity
from trialbook.schema.replies import Finding, Unavailable, finite
from trialbook.schema.reports import TrialRow
from trialbook.schema.wording import examples, plural

_FIGURES = ("observations", "mean", "sharpe", "t", "newey_west_t", "skewness", "kurtosis")


def winner(table: Table) -> TrialRow | None:
    """A combined winner has its own figures, the parameters that its members share, and its best member's id."""
    judgement, inference = table.judgement, table.judgement.inference
    if inference.winner is None:
        return None
    best, blend = table.row(inference.winner), inference.blend
    if blend is None:
        return best
    members = [inference.family.own[index] for index in inference.funnel.selected.tolist()]
    ranges = [dates for member in members for dates in member.ranges]
    shared = set.intersection(
        *({(name, identity(value)) for name, value in each.trial.params.items()} for each in members)
    )
    return TrialRow.model_validate(
        {
            **best.model_dump(),
            **judgement.picks[0].model_dump(exclude={"members"}),
            **dict.fromkeys(table.columns),
            **({"unavailable": blend.reason} if isinstance(blend, Unavailable) else _figures(judgement, blend)),
            "params": {name: value for name, value in best.params.items() if (name, identity(value)) in shared},
            "code_version": best.code_version if len({each.trial.code_version for each in members}) == 1 else None,
            "start": min((start for start, _ in ranges), default=None),
            "end": max((end for _, end in ranges), default=None),
            "combines": len(members),
        }
    )


def _figures(judgement: Judgement, blend: Blend) -> dict[str, float | None]:
    known = {name: np.array([blend.figure(name)]) for name in _FIGURES}
    figures = {name: finite(column[0]) for name, column in estimates(judgement.family.protocol, known).items()}
    return {**figures, "p_value": p_alone(judgement.inference), "adjusted_p": judgement.p}


def findings(judgement: Judgement) -> Iterator[Finding]:
    if judgement.pick and (members := judgement.pick.members):
        yield Finding(
            code="combined_pick",
            message=f"The winner is the equal-weighted mean of {plural(len(members), 'trial')} "
            f"({examples(member.key for member in members)}). Out of sample, post that mean as one series.",
        )
