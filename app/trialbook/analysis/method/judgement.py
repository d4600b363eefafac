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
from trialbook.analysis.series.panel import Source
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Manual, Pick
from trialbook.record.history import History, SearchLog
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.statistics import DeflatedSharpe


@dataclass(frozen=True, eq=False)
class Judgement:
    """`open` is why the family is open, and is empty if it is closed."""

    method: Method
    inference: Inference
    deflated: DeflatedSharpe | Unavailable
    primary: Primary | Unavailable
    open: list[Finding]
    doubts: list[stats.Doubt]
    survivors_sha256: str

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
        return self.primary.p if isinstance(self.primary, Primary) else None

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
        return [*(finding.code for finding in self.open), *(doubt.code for doubt in self.doubts if doubt.blocking)]

    @property
    def verdict(self) -> Verdict:
        """Before the rest of the project, and any holdout, have their say."""
        if self.p is None:
            return "unavailable"
        if self.p > self.family.protocol.alpha:
            return "not_significant"
        return "needs_holdout" if self.blocked_by else "significant"


def judge(
    method: Method, history: History, search: SearchLog, position: int, source: Source, manual: Manual | None = None
) -> Judgement:
    family = Family.of(history, search, position, method.attempts, method.count_unseen)
    reasons = zip(method.eligibility(family), method.barred_by_values(family, source), strict=True)
    funnel = apply_rule(family, method.align(family, source), [first or second for first, second in reasons], manual)
    inference = infer(funnel, method.chances(funnel), method.joint_test)
    deflated = or_unavailable(lambda: method.deflated_sharpe(inference))
    primary = or_unavailable(lambda: method.primary_test(inference, deflated))
    doubts = list(method.doubts(inference, primary)) if isinstance(primary, Primary) else []
    return Judgement(method, inference, deflated, primary, method.openness(family), doubts, _survivors(funnel))


def _survivors(funnel: Funnel) -> str:
    stages = ([funnel.family.own[index].trial for index in run.survivors.tolist()] for run in funnel.runs)
    return survivors_digest([(trial.key, trial.attempt) for trial in stage] for stage in stages)
