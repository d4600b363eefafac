"""Applying a selection rule: who survives each stage, and why the others fall.

Indices are into the family's attempts, which begin with the search's own.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trialbook import stats
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.eligibility import barred
from trialbook.analysis.method.folds import folds
from trialbook.analysis.series.evidence import Evidence, Group
from trialbook.analysis.series.ruin import RUINED
from trialbook.errors import InvalidError
from trialbook.ranking import Metric
from trialbook.record.entries import Manual, Pick
from trialbook.record.fields import Span
from trialbook.record.rules import Stage
from trialbook.record.series import Floats
from trialbook.schema.reports import Fallen
from trialbook.stats.panel import Index

_EXAMPLES = 5
_REASONS = {
    "allowed": "failed a filter on parameters",
    "min_nonzero": "too few non-zero observations",
    "adjusted_p": "failed the filter on adjusted p",
    "no_metric": "no value for the ranking metric",
    "rank": "outranked",
}


@dataclass(frozen=True, eq=False)
class StageRun:
    """One stage or fold. `survivors` come best first, and `values` are their metric."""

    window: Span | None
    step: stats.Step
    entrants: Index
    survivors: Index
    values: Floats
    fell: list[Fallen]


@dataclass(frozen=True, eq=False)
class Funnel:
    """The rule's course. `evidence` is the whole family's in the last window.

    `bars`, `fates` and `lost_at` cover the search's own attempts: why one could never win, what became of each, and
    its value of the metric that it fell on. `lost_on` names that metric for each fate.
    """

    family: Family
    groups: list[Group]
    bars: list[str | None]
    runs: list[StageRun]
    evidence: Evidence
    fates: list[str]
    selected: Index
    manual: Manual | None
    lost_on: dict[str, str]
    lost_at: Floats

    @property
    def combined(self) -> bool:
        """Whether the winner is the mean of those selected."""
        return bool(self.family.protocol.rule.combine and len(self.selected) and not self.manual)

    @property
    def picks(self) -> list[Pick]:
        """Best first."""
        kept = [self.family.own[index].pick for index in self.selected]
        return [Pick.combining(kept)] if self.combined else kept

    @property
    def choosable(self) -> Index:
        """The attempts that the last stage could have chosen, had their results been the best."""
        last = self.runs[-1]
        alive = _screen(self.evidence, last.entrants, last.step.metric, self.bars)[1]
        return alive if last.step.allowed is None else alive[last.step.allowed[alive]]


def apply_rule(family: Family, groups: list[Group], bars: list[str | None], manual: Manual | None) -> Funnel:
    rule, runs = family.protocol.rule, list[StageRun]()
    fates = ["superseded by its rerun"] * len(family.own)
    lost_on, lost_at = dict[str, str](), np.full(len(family.own), np.nan)
    counted = np.array([not attempt.rerun for attempt in family.attempts], np.bool_)
    everyone = np.flatnonzero(counted[: len(family.own)])
    stages = folds(family, rule.walk_forward) if rule.walk_forward else rule.stages
    for number, stage in enumerate(stages, 1):
        follows = number > 1 and not rule.walk_forward
        entrants, continued = _carried(family, runs[-1].survivors, stage.window) if follows else (everyone, [])
        # The primary test needs the whole family's evidence, but only in the last window.
        among = counted & (number == len(stages))
        among[entrants] = True
        evidence = Evidence.of(family, groups, stage.window, among)
        on_fresh_dates = follows and all(earlier.window for earlier in stages[:number])
        step = _step(family, stage, 0 if on_fresh_dates else family.counts.counted)
        run, falls = _run(evidence, step, entrants, bars, "" if len(rule.stages) == 1 else f"stage {number}: ")
        runs.append(run)
        _mark(fates, continued, "continued in another attempt")
        for fall in falls:
            _mark(fates, fall.lost.tolist(), fall.fate)
            if fall.metric:
                lost_on[fall.fate], lost_at[fall.lost] = fall.metric, fall.values
    selected = np.array([_named(family, manual, bars)]) if manual else runs[-1].survivors
    _mark(fates, runs[-1].survivors.tolist(), "passed over for a manual choice")
    _mark(fates, selected.tolist(), "selected")
    return Funnel(family, groups, bars, runs, evidence, fates, selected, manual, lost_on, lost_at)


def _mark(fates: list[str], indices: list[int], fate: str) -> None:
    for index in indices:
        fates[index] = fate


class _Fall(NamedTuple):
    """Those who fell for one reason, with their values of the metric that it tests, if it tests one."""

    reason: str
    fate: str
    lost: Index
    metric: str | None = None
    values: Floats | None = None


def _run(
    evidence: Evidence, step: stats.Step, entrants: Index, bars: list[str | None], stage: str
) -> tuple[StageRun, list[_Fall]]:
    """One stage, and those who fell at it. `stage` begins each of their fates."""
    screened, alive = _screen(evidence, entrants, step.metric, bars)
    falls = [_Fall(reason, stage + reason, lost) for reason, lost in screened.items()]
    metrics = evidence.metrics(step.needs)
    outcome = stats.apply_step(step, metrics, alive)
    for test, lost in outcome.fell.items():
        reason, metric = _reason(test), step.metric if test == "rank" else test.removeprefix("bound:")
        measured = (metric, metrics[metric][lost]) if metric in metrics else (None, None)
        falls.append(_Fall(reason, stage + reason, lost, *measured))
    fallen = [_fallen(evidence.family, fall) for fall in falls]
    values = metrics[step.metric][outcome.survivors]
    return StageRun(evidence.window, step, entrants, outcome.survivors, values, fallen), falls


def _carried(family: Family, survivors: Index, window: Span | None) -> tuple[Index, list[int]]:
    """The next stage's entrants, and the survivors whose result in its window is another attempt of the trial."""
    own, entrants, continued = family.own, set(survivors.tolist()), []
    lacking = {own[index].trial.key: index for index in entrants if window and not own[index].reaches(window)}
    for index, attempt in enumerate(own if lacking else ()):
        earlier = lacking.get(attempt.trial.key)
        if earlier is None or attempt.rerun or attempt.superseded or attempt.trial.params != own[earlier].trial.params:
            continue
        if window and attempt.reaches(window):
            entrants.discard(earlier)
            entrants.add(index)
            continued.append(earlier)
    return np.array(sorted(entrants), np.intp), continued


def _step(family: Family, stage: Stage, counted: int) -> stats.Step:
    allowed = np.ones(len(family.attempts), np.bool_)
    if on_params := [test for test in stage.filters if test.param]:
        allowed[: len(family.own)] = [all(test.admits(own.trial.params) for test in on_params) for own in family.own]
    on_p = (
        stats.AdjustedFilter(test.adjusted_p, test.max or 0.0, counted) for test in stage.filters if test.adjusted_p
    )
    return stats.Step(
        allowed=allowed,
        min_nonzero=stage.min_observations,
        bounds=tuple(stats.Bound(test.metric, test.min, test.max) for test in stage.filters if test.metric),
        adjusted=next(on_p, None),
        metric=stage.metric or _default_metric(family),
        keep=stage.keep,
        ties=stage.ties,
        two_sided=family.protocol.direction == "two_sided",
    )


def _default_metric(family: Family) -> Metric:
    if not any(attempt.series or attempt.trial.summary for attempt in family.own):
        return "score"
    return "mean" if family.protocol.measure == "ic" else "sharpe"


def _screen(evidence: Evidence, entrants: Index, metric: str, bars: list[str | None]) -> tuple[dict[str, Index], Index]:
    """The entrants that cannot win, by reason, and the rest."""
    own = slice(len(bars))
    prices, flat = evidence.prices[own].tolist(), (evidence.degenerate[own] & (metric != "score")).tolist()
    by_reason: defaultdict[str | None, list[int]] = defaultdict(list)
    for index in entrants.tolist():
        of_values = "looks like prices" if prices[index] else "its series does not vary" if flat[index] else None
        by_reason[bars[index] or of_values].append(index)
    fell = {reason: np.array(lost, np.intp) for reason, lost in by_reason.items() if reason}
    return fell, np.array(by_reason[None], np.intp)


def _reason(test: str) -> str:
    return _REASONS.get(test) or f"failed the filter on {test.removeprefix('bound:')}"


def _fallen(family: Family, fall: _Fall) -> Fallen:
    examples = [family.own[index].trial.key for index in fall.lost[:_EXAMPLES]]
    return Fallen(reason=fall.reason, count=len(fall.lost), examples=examples, fate=fall.fate)


def _named(family: Family, manual: Manual, bars: list[str | None]) -> int:
    """The attempt that a person named, or if they named only its trial, the last."""
    numbered = {own.trial.attempt: index for index, own in enumerate(family.own) if own.trial.key == manual.key}
    if (index := numbered.get(manual.attempt or max(numbered, default=0))) is None:
        raise InvalidError(f"This search has no such attempt of trial {manual.key!r}.", "manual.key", manual.key)
    if reason := RUINED if bars[index] == RUINED else barred(family.own[index]):
        raise InvalidError(f"Trial {manual.key!r} cannot win: {reason}.", "manual.key", manual.key)
    return index


def on_panel(funnel: Funnel, group: Group) -> list[stats.Step]:
    """The steps that chose the winner, as rows and trials of a panel over all dates."""
    steps = []
    for run in funnel.runs[-1:] if funnel.family.protocol.rule.walk_forward else funnel.runs:
        rows, allowed = group.rows_in(run.window), run.step.allowed
        on_rows = None if allowed is None else allowed[group.members]
        steps.append(replace(run.step, start=rows.start, stop=rows.stop, allowed=on_rows))
    return steps
