"""The in-sample verdict on a family. This is the costly part of a report, and depends on the family alone."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trialbook import stats
from trialbook.analysis.family.members import Family
from trialbook.analysis.family.openness import reasons_open
from trialbook.analysis.method.funnel import apply_rule, tested
from trialbook.analysis.method.inference import Inference, attempt, need
from trialbook.analysis.report import findings
from trialbook.analysis.report.statistics import statistics_of
from trialbook.analysis.series.evidence import groups_of
from trialbook.analysis.series.panel import Remembering, Source
from trialbook.record.entries import Manual
from trialbook.record.history import History, SearchLog
from trialbook.record.series import Floats
from trialbook.schema import statistics as results
from trialbook.schema.replies import Finding, Unavailable, Verdict
from trialbook.schema.reports import Extra, StageReport, TrialCounts
from trialbook.stats.bootstrap.doubts import NOT_RESAMPLED

# Raise it with any change to a recorded number, and keep the earlier method for replay.
METHOD_VERSION = 1


@dataclass(eq=False)
class Judgement:
    """`primary` is the winner's p under the protocol's test, or why there is none."""

    inference: Inference
    manual: Manual | None
    include: Collection[Extra]

    @property
    def family(self) -> Family:
        return self.inference.family

    @property
    def stages(self) -> list[StageReport]:
        return self.inference.funnel.stages

    @property
    def test(self) -> str:
        """A person's choice follows no rule that a replicate could repeat."""
        test = self.family.protocol.test
        return "romano_wolf" if self.manual and test == "procedure" else test

    @cached_property
    def statistics(self) -> results.Statistics:
        return statistics_of(self.inference, self.include)

    @cached_property
    def counts(self) -> TrialCounts:
        joint = self.inference.joint
        resampled = 0 if isinstance(joint, Unavailable) else int(joint.resampled.sum())
        return self.family.counts.model_copy(update={"resampled": resampled, "tested": self.inference.count})

    @cached_property
    def alone(self) -> int:
        return self.family.count([self.family.search.name]).counted

    @cached_property
    def stepdown(self) -> Floats:
        """A trial outside the resample has Bonferroni's p."""
        adjusted = self.inference.adjusted
        return np.where(np.isnan(adjusted["romano_wolf"]), adjusted["bonferroni"], adjusted["romano_wolf"])

    @cached_property
    def primary(self) -> float | Unavailable:
        return attempt(self._primary)

    def _primary(self) -> float:
        it = self.inference
        it.of_winner("sharpe")
        if self.test == "deflated_sharpe":
            return 1 - need(it.deflated).probability
        if self.test == "procedure" and not np.isnan(it.adjusted["romano_wolf"][it.winner]):
            return need(it.procedure).p_value
        return float((it.adjusted["holm"] if self.test == "holm" else self.stepdown)[it.winner])

    @cached_property
    def adjusted_p(self) -> Floats:
        """Every attempt's p under the primary test. Two of the tests speak of the winner alone."""
        per_trial = {"romano_wolf": self.stepdown, "holm": self.inference.adjusted["holm"]}
        column = per_trial.get(self.test, np.full(len(self.stepdown), np.nan)).copy()
        if isinstance(self.primary, float):
            column[self.inference.winner] = self.primary
        return column

    @cached_property
    def open(self) -> list[Finding]:
        return reasons_open(self.family)

    @cached_property
    def doubts(self) -> list[stats.Doubt]:
        return list(self._doubts(self.primary)) if isinstance(self.primary, float) else []

    def _doubts(self, p: float) -> Iterator[stats.Doubt]:
        it, alpha = self.inference, self.family.protocol.alpha
        yield from ((NOT_RESAMPLED,) if isinstance(it.joint, Unavailable) else it.joint.doubts)
        if p > alpha or it.winner is None:
            return
        if self.test in ("holm", "deflated_sharpe") and self.stepdown[it.winner] > alpha:
            yield findings.CONTRADICTED
        window, parts = it.evidence.window, self.family.own[it.winner].series
        if p * sum(not window or window.overlaps(part.start or "", part.end or "") for part in parts) > alpha:
            yield findings.EXTENDED

    @property
    def verdict(self) -> Verdict:
        if isinstance(self.primary, Unavailable):
            return "unavailable"
        if self.primary > self.family.protocol.alpha:
            return "not_significant"
        return "needs_holdout" if self.open or any(it.blocking for it in self.doubts) else "significant"

    @cached_property
    def findings(self) -> list[Finding]:
        doubts = [Finding(code=doubt.code, message=doubt.message) for doubt in self.doubts]
        return [*findings.of_data(self.inference), *self.open, *doubts, *findings.of_family(self.family, self.manual)]


def weigh(
    history: History,
    search: SearchLog,
    position: int,
    source: Source,
    include: Collection[Extra] = (),
    manual: Manual | None = None,
) -> Judgement:
    """Apply the rule. Everything else is computed when it is first read."""
    family = Family.of(history, search, position)
    funnel, evidence = apply_rule(family, groups_of(family, source), manual)
    return Judgement(Inference(funnel, evidence, tested(funnel, evidence, manual)), manual, include)


def judge(
    history: History,
    search: SearchLog,
    position: int,
    source: Source,
    include: Collection[Extra] = (),
    manual: Manual | None = None,
) -> Judgement:
    """A judgement with all its work done, and holding no series."""
    memory = Remembering(source.blobs)
    judgement = weigh(history, search, position, replace(source, blobs=memory), include, manual)
    for part in ("statistics", "counts", "alone", "adjusted_p", "findings"):
        getattr(judgement, part)
    memory.forget()
    return judgement
