"""Applying a selection rule: who survives each stage, and why the others fall."""

from dataclasses import dataclass, field, replace

import numpy as np

from trialbook import stats
from trialbook.analysis.family.attempts import Attempt
from trialbook.analysis.family.members import Family
from trialbook.analysis.series.evidence import Evidence, Group
from trialbook.errors import InvalidError
from trialbook.record import limits, stamps
from trialbook.record.entries import Manual
from trialbook.record.fields import Span
from trialbook.record.rules import Stage
from trialbook.schema.replies import finite
from trialbook.schema.reports import Fallen, StageReport
from trialbook.stats.panel import Index, Mask

_EXAMPLES = 5
_REASONS = {
    "allowed": "failed a filter on parameters",
    "min_nonzero": "too few non-zero observations",
    "adjusted_p": "failed the filter on adjusted p",
    "no_metric": "no value for the ranking metric",
    "rank": "outranked",
}


@dataclass(eq=False)
class Funnel:
    """The rule's course. Indices are into the family's attempts, and `fates` covers the search's own."""

    family: Family
    groups: list[Group]
    fates: list[str]
    stages: list[StageReport] = field(default_factory=list)
    steps: list[tuple[Span | None, stats.Step]] = field(default_factory=list)
    picks: list[tuple[Span, Index]] = field(default_factory=list)
    entrants: Index = field(default_factory=lambda: np.empty(0, np.intp))
    selected: Index = field(default_factory=lambda: np.empty(0, np.intp))

    def run(self, stage: Stage, entrants: Index, counted: int, whole_family: bool) -> Evidence:
        """Apply one stage. Its evidence covers the whole family if the primary test will need it."""
        family, among = self.family, np.full(len(self.family.attempts), whole_family)
        among[entrants] = True
        evidence = Evidence.of(family, self.groups, stage.window, among)
        step = _step(family, stage, counted)
        fell, alive = _screen(family, evidence, entrants, step.metric)
        metrics = evidence.metrics(step.needs)
        outcome = stats.apply_step(step, metrics, alive)
        fell |= {_reason(test): lost for test, lost in outcome.fell.items()}
        for reason, lost in fell.items():
            fate = reason if len(family.protocol.rule.stages) == 1 else f"stage {len(self.steps) + 1}: {reason}"
            for index in lost.tolist():
                self.fates[index] = fate
        self.entrants, self.selected = entrants, outcome.survivors
        self.steps.append((stage.window, step))
        self.stages.append(
            StageReport(
                start=stage.window.start if stage.window else None,
                end=stage.window.end if stage.window else None,
                metric=step.metric,
                entrants=len(entrants),
                survivors=[family.own[index].pick for index in self.selected],
                values=[finite(value) for value in metrics[step.metric][self.selected]],
                fell=[_fallen(family, reason, lost) for reason, lost in fell.items()],
            )
        )
        return evidence


def apply_rule(family: Family, groups: list[Group], manual: Manual | None) -> tuple[Funnel, Evidence]:
    """The funnel, and the whole family's evidence in its last window."""
    rule, own = family.protocol.rule, family.own
    funnel = Funnel(family, groups, ["superseded by its rerun"] * len(own))
    everyone = np.flatnonzero([not attempt.rerun for attempt in own])
    stages = _folds(family) if rule.walk_forward else rule.stages
    for number, stage in enumerate(stages, 1):
        unseen = number > 1 and not rule.walk_forward and all(it.window for it in stages[:number])
        entrants = everyone if number == 1 or rule.walk_forward else _carried(funnel, stage.window)
        evidence = funnel.run(stage, entrants, 0 if unseen else family.counts.counted, number == len(stages))
        if rule.walk_forward and stage.window:
            funnel.picks.append((stage.window, funnel.selected))
    for index in funnel.selected:
        funnel.fates[index] = "passed over for a manual choice" if manual else "selected"
    if manual:
        funnel.selected = np.array([_named(family, manual)])
        funnel.fates[funnel.selected[0]] = "selected"
    return funnel, evidence


def tested(funnel: Funnel, evidence: Evidence, manual: Manual | None) -> Mask:
    """The attempts that the primary test counts.

    Only a trial that a screen on earlier dates dropped, and that shows no sign of the last window, is let
    off. One that is retracted, undated or without a result might have been tried there.
    """
    family, window = funnel.family, evidence.window
    counted = np.array([not attempt.rerun for attempt in family.attempts], np.bool_)
    stages = family.protocol.rule.stages
    if manual or window is None or len(stages) == 1 or not all(stage.window for stage in stages):
        return counted
    retried = {(it.trial.search, it.trial.key): it.position for it in family.attempts if it.rerun}
    absent = ~(evidence.columns["observations"] > 0)
    absent[funnel.entrants] = False
    for index in np.flatnonzero(absent):
        attempt = family.attempts[index]
        elsewhere = attempt.trial.has_result and attempt.ranges and (attempt.series or not _reaches(attempt, window))
        if (
            elsewhere
            and not attempt.retracted
            and retried.get((attempt.trial.search, attempt.trial.key), 0) < attempt.position
        ):
            counted[index] = False
    return counted


def _reaches(attempt: Attempt, window: Span) -> bool:
    return any(window.overlaps(*dates) for dates in attempt.ranges)


def _carried(funnel: Funnel, window: Span | None) -> Index:
    """The next stage's entrants. A survivor's result in its window may be another attempt of the same trial."""
    own, entrants = funnel.family.own, set(funnel.selected.tolist())
    if window:
        lacking = {own[index].trial.key: index for index in entrants if not _reaches(own[index], window)}
        for index, attempt in enumerate(own):
            earlier = lacking.get(attempt.trial.key)
            if (
                earlier is not None
                and not attempt.rerun
                and _reaches(attempt, window)
                and attempt.trial.params == own[earlier].trial.params
            ):
                entrants = (entrants - {earlier}) | {index}
                funnel.fates[earlier] = "continued in another attempt"
    return np.array(sorted(entrants), np.intp)


def _step(family: Family, stage: Stage, counted: int) -> stats.Step:
    on_params = [item for item in stage.filters if item.param]
    allowed = np.ones(len(family.attempts), np.bool_)
    if on_params:
        allowed[: len(family.own)] = [all(it.admits(a.trial.params) for it in on_params) for a in family.own]
    adjusted = (stats.AdjustedFilter(it.adjusted_p, it.max or 0.0, counted) for it in stage.filters if it.adjusted_p)
    measured = any(attempt.series or attempt.trial.summary for attempt in family.own)
    return stats.Step(
        allowed=allowed,
        min_nonzero=stage.min_observations,
        bounds=tuple(stats.Bound(it.metric, it.min, it.max) for it in stage.filters if it.metric),
        adjusted=next(adjusted, None),
        metric=stage.metric or ("score" if not measured else "mean" if family.protocol.measure == "ic" else "sharpe"),
        keep=stage.keep,
        ties=stage.ties,
        two_sided=family.protocol.direction == "two_sided",
    )


def _barred(attempt: Attempt) -> str | None:
    """Why an attempt can win under no rule, and by no one's choice."""
    trial = attempt.trial
    if trial.status != "completed":
        return "unfinished" if trial.status == "started" else trial.status
    if attempt.retracted or trial.baseline:
        return "retracted" if attempt.retracted else "a baseline"
    return None if trial.has_result else "no result"


def _screen(family: Family, evidence: Evidence, entrants: Index, metric: str) -> tuple[dict[str, Index], Index]:
    """The entrants that cannot win, by reason, and the rest."""
    newest = max(
        (a.trial.revision or 0 for a in family.own if a.trial.has_result and not (a.trial.baseline or a.retracted)),
        default=0,
    )
    prices, degenerate = evidence.prices.tolist(), (evidence.degenerate & (metric != "score")).tolist()
    by_reason: dict[str | None, list[int]] = {None: []}
    for index in entrants.tolist():
        attempt = family.own[index]
        reason = _barred(attempt) or (
            "on a superseded revision" if (attempt.trial.revision or 0) != newest
            else "looks like prices" if prices[index]
            else "its series does not vary" if degenerate[index]
            else None
        )  # fmt: skip
        by_reason.setdefault(reason, []).append(index)
    arrays = {reason: np.array(indices, np.intp) for reason, indices in by_reason.items()}
    return {reason: lost for reason, lost in arrays.items() if reason}, arrays[None]


def _reason(test: str) -> str:
    return _REASONS.get(test) or f"failed the filter on {test.removeprefix('bound:')}"


def _fallen(family: Family, reason: str, lost: Index) -> Fallen:
    return Fallen(reason=reason, count=len(lost), examples=[family.own[it].trial.key for it in lost[:_EXAMPLES]])


def _named(family: Family, manual: Manual) -> int:
    attempts = [(it.trial.attempt, index) for index, it in enumerate(family.own) if it.trial.key == manual.key]
    matching = [pair for pair in attempts if manual.attempt in (None, pair[0])]
    if not matching:
        raise InvalidError(f"This search has no such attempt of trial {manual.key!r}.", "manual.key", manual.key)
    if reason := _barred(family.own[index := max(matching)[1]]):
        raise InvalidError(f"Trial {manual.key!r} cannot win: {reason}.", "manual.key", manual.key)
    return index


def _folds(family: Family) -> list[Stage]:
    """The stage on each training window that the data complete, the latest last."""
    (stage,), walk = family.protocol.rule.stages, family.protocol.rule.walk_forward
    ranges = {dates for attempt in family.own for dates in attempt.ranges}
    if not ranges or not walk:
        return [stage]
    first = stage.window.first if stage.window else min(stamps.first(start) for start, _ in ranges)
    last = min(max(stamps.last(end) for _, end in ranges), stage.window.last if stage.window else stamps.LATEST)
    day, last_day = first // stamps.DAY, last // stamps.DAY
    ends = range(day + walk.train_days - 1, last_day + 1, walk.step_days)[-limits.FOLDS :] or [max(day, last_day)]
    starts = [day if walk.expanding else max(day, end - walk.train_days + 1) for end in ends]
    windows = (
        Span(start=stamps.text(a * stamps.DAY), end=stamps.text(b * stamps.DAY))
        for a, b in zip(starts, ends, strict=True)
    )
    return [stage.model_copy(update={"window": window}) for window in windows]


def on_panel(funnel: Funnel, group: Group) -> list[stats.Step]:
    """The steps that chose the winner, as rows and trials of a panel over all dates."""
    steps = funnel.steps[-1:] if funnel.family.protocol.rule.walk_forward else funnel.steps
    return [
        replace(
            step,
            start=rows.start,
            stop=rows.stop,
            allowed=None if step.allowed is None else step.allowed[group.members],
        )
        for window, step in steps
        for rows in [group.rows_in(window)]
    ]
