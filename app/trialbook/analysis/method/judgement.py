"""What a family's own entries say of its winner. This is the costly part of a decision."""

from dataclasses import dataclass
from typing import Literal

from trialbook import stats
from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.funnel import Funnel, apply_rule
from trialbook.analysis.method.inference import Inference, infer
from trialbook.analysis.method.primary import Primary, deciding_test
from trialbook.analysis.method.recorded import survivors_digest
from trialbook.analysis.method.versions import Method
from trialbook.analysis.method.walk import Walk
from trialbook.analysis.placebos import peeking
from trialbook.analysis.placebos.closing import Closing, closing
from trialbook.analysis.series.panel import Source
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Manual, Pick
from trialbook.record.history import History, SearchLog
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.statistics import DeflatedSharpe


@dataclass(frozen=True, eq=False)
class Judgement:
    """`adaptive` is each way in which the search may have responded to results, and `closing` what its placebo says.

    `peeking` is what the placebos of the winner's backtest hold against it.
    """

    method: Method
    inference: Inference
    deflated: DeflatedSharpe | Unavailable
    primary: Primary | Unavailable
    adaptive: list[Finding]
    doubts: list[stats.Doubt]
    survivors_sha256: str
    closing: Closing
    peeking: list[Finding]

    @property
    def open(self) -> list[Finding]:
        """Why the family is open. Empty if it is closed."""
        return [reason for reason in self.adaptive if reason.code not in self.closing.excused]

    @property
    def family(self) -> Family:
        return self.inference.family

    @property
    def picks(self) -> list[Pick]:
        """Best first."""
        return self.inference.funnel.picks

    @property
    def pick(self) -> Pick | None:
        return next(iter(self.picks), None)

    @property
    def p(self) -> float | None:
        """A winner must pass its search's placebo as well as the primary test."""
        return max(self.primary.p, self.closing.p or 0.0) if isinstance(self.primary, Primary) else None

    @property
    def side(self) -> Literal["greater", "less"] | None:
        """The side of zero on which the winner was tested."""
        if self.p is None:
            return None
        return "less" if self.family.protocol.direction == "less" or self.inference.sign < 0 else "greater"

    @property
    def reliably_loses(self) -> bool:
        """Whether a two-sided search passed on the losing side."""
        passes = self.p is not None and self.p <= self.family.protocol.alpha
        return passes and self.inference.sign < 0 and self.family.protocol.measure == "returns"

    @property
    def walk(self) -> Walk | None:
        """The joined picks of a walk-forward rule, if they are what decided."""
        return self.primary.walk if isinstance(self.primary, Primary) else None

    @property
    def test(self) -> str:
        return "walk_forward" if self.walk else deciding_test(self.inference)

    @property
    def blocked_by(self) -> list[str]:
        """The codes of what holds a pass at `needs_holdout`."""
        blocking = (doubt.code for doubt in self.doubts if doubt.blocking)
        return [*(finding.code for finding in (*self.open, *self.peeking)), *blocking]

    @property
    def verdict(self) -> Verdict:
        """Before the rest of the project, and any holdout, have their say."""
        if self.p is None:
            return "unavailable"
        if self.p > self.family.protocol.alpha:
            return "not_significant"
        return peeking.withheld("needs_holdout" if self.blocked_by else "significant", self.peeking)


def judge(
    method: Method, history: History, search: SearchLog, position: int, source: Source, manual: Manual | None = None
) -> Judgement:
    family = Family.of(history, search, position, method.attempts, method.count_unseen, method.seed, source.shelf)
    reasons = zip(method.eligibility(family), method.barred_by_values(family, source), strict=True)
    funnel = apply_rule(family, method.align(family, source), [first or second for first, second in reasons], manual)
    inference = infer(funnel, method.chances(funnel), method.joint_test)
    deflated = or_unavailable(lambda: method.deflated_sharpe(inference))
    primary = or_unavailable(lambda: method.primary_test(inference, deflated))
    doubts = list(method.doubts(inference, primary)) if isinstance(primary, Primary) else []
    adaptive, pick = method.openness(family), next(iter(funnel.picks), None)
    placebos = closing(family, pick, adaptive), peeking.objections(history, search, pick, position)
    return Judgement(method, inference, deflated, primary, adaptive, doubts, _survivors(funnel), *placebos)


def _survivors(funnel: Funnel) -> str:
    stages = ([funnel.family.own[index].trial for index in run.survivors.tolist()] for run in funnel.runs)
    return survivors_digest([(trial.key, trial.attempt) for trial in stage] for stage in stages)
