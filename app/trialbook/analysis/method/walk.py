"""The test of a walk-forward rule: each fold's pick on the dates that follow it, joined into one series.

No pick has seen the dates that it is held on, so the joined series is one trial, however many the rule chose from.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trialbook import stats
from trialbook.analysis.family.attempts import Attempt
from trialbook.analysis.method.funnel import Funnel, apply_rule
from trialbook.analysis.series.evidence import Group
from trialbook.analysis.series.pace import periods_per_year
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Floats, Times
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.holdout import RIVALS, holdout_test
from trialbook.stats.panel import Index, spaced
from trialbook.stats.selection.blends import mean_of


@dataclass(frozen=True, eq=False)
class Walk:
    """`times` are the dates on which a pick was held, and `test` is of its results there.

    `p` is the test's, adjusted for the `chances` that the rule's picks do not show.
    """

    folds: int
    times: Times
    test: stats.HoldoutTest
    chances: int
    p: float


@dataclass(frozen=True, eq=False)
class _Held:
    """One fold's pick, turned to the side that it was picked for: its training values, then those that followed."""

    group: Group
    window: Span
    side: float
    trained: Floats
    times: Times
    values: Floats


def walk_of(funnel: Funnel) -> Walk | None:
    """None if the rule does not walk forward, or has not yet held its picks long enough to test them.

    Retracting a trial changes what was picked, with hindsight. So the picks must pass with it, too.
    """
    if not funnel.family.protocol.rule.walk_forward or not (walk := _walk(funnel)):
        return None
    bars = [None if _withdrawn(attempt) else bar for attempt, bar in zip(funnel.family.own, funnel.bars, strict=True)]
    if bars != funnel.bars and (unretracted := _walk(apply_rule(funnel.family, funnel.groups, bars, None))):
        return replace(walk, p=max(walk.p, unretracted.p))
    return walk


def _withdrawn(attempt: Attempt) -> bool:
    return attempt.retracted and bool(attempt.series) and not (attempt.superseded or attempt.trial.baseline)


def _walk(funnel: Funnel) -> Walk | None:
    folds = enumerate(fold for fold in _held(funnel) if len(fold.values))
    # Only the first fold's training is used, and a thousand copies of a long series would not fit in memory.
    held = [replace(fold, trained=np.empty(0)) if number else fold for number, fold in folds]
    if sum(len(fold.values) for fold in held) < MIN_BLOCKS:
        return None
    family, first = funnel.family, held[0]
    own_rows = np.flatnonzero(first.group.members < len(family.own))
    test = holdout_test(
        np.concatenate([fold.values for fold in held]),
        first.trained,
        seed=family.seed,
        reps=family.protocol.replicates,
        rivals=(first.side * first.group.panel.values(row) for row in spaced(own_rows, RIVALS).tolist()),
        periods_per_year=periods_per_year(family, first.group),
    )
    chances = _chances(funnel)
    times = np.sort(np.concatenate([fold.times for fold in held]))
    return Walk(len(held), times, test, chances, min(1.0, chances * test.p_value))


def _held(funnel: Funnel) -> Iterator[_Held]:
    rule = funnel.family.protocol.rule
    limit = rule.stages[0].window.last if rule.stages[0].window else stamps.LATEST
    step_days = rule.walk_forward.step_days if rule.walk_forward else 0
    for run in funnel.runs:
        for group in funnel.groups:
            if run.window and (rows := _picked(run.survivors if rule.combine else run.survivors[:1], group)):
                after = run.window.last + rule.embargo_days * stamps.DAY
                values, times = mean_of(group.panel, np.array(rows)), group.panel.times
                trained = values[group.rows_in(run.window)]
                side = -1.0 if run.step.two_sided and np.nansum(trained) < 0 else 1.0
                later = (times > after) & (times <= min(after + step_days * stamps.DAY, limit)) & ~np.isnan(values)
                yield _Held(group, run.window, side, side * trained, times[later], side * values[later])


def _picked(picks: Index, group: Group) -> list[int]:
    return [int(row) for row in np.flatnonzero(np.isin(group.members, picks))]


def _chances(funnel: Funnel) -> int:
    """One for each search that has run a trial, and as many again for each candidate that the rule never saw.

    Leaving a candidate out, whether it was not run, failed or was retracted, may itself have been a choice.
    """
    family, own = funnel.family, funnel.family.members[0]
    in_space = own.places or [None] * len(own.attempts)
    left_out = sum(
        not attempt.rerun and bool(bar or not attempt.series) and (place is not None or not attempt.trial.baseline)
        for attempt, bar, place in zip(own.attempts, funnel.bars, in_space, strict=True)
    )
    never_run = family.alone - family.counts.in_search
    return sum(bool(member.attempts) for member in family.members) * (1 + left_out + never_run)
