"""The tests of every trial of a family, in the primary test's window."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need, or_unavailable
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.blend import Blend
from trialbook.analysis.method.funnel import Funnel
from trialbook.analysis.series.evidence import Evidence, Group, subset
from trialbook.analysis.series.pace import periods_per_year
from trialbook.errors import UnavailableError
from trialbook.record.protocol import Protocol
from trialbook.record.series import Floats
from trialbook.schema.replies import Unavailable
from trialbook.stats.panel import Mask

# Takes the arguments of `stats.joint_test`.
JointTester: TypeAlias = Callable[..., stats.JointTest]
ADJUSTMENTS = {
    "bonferroni": stats.bonferroni,
    "sidak": stats.sidak,
    "holm": stats.holm,
    "benjamini_hochberg": stats.benjamini_hochberg,
    "benjamini_yekutieli": stats.benjamini_yekutieli,
}


class Sample(NamedTuple):
    """The series that are resampled together."""

    group: Group
    moments: stats.Moments


@dataclass(frozen=True, eq=False)
class Inference:
    """Arrays have an element for each of the family's attempts.

    `tested` marks those that count, and `count` adds the chances that left no entry. `winner` is the winner's place
    among the attempts, and `row` its place in the sample. `adjusted` has each adjustment of `p_values`, and the
    stepdown's for the trials in the resample. If the rule combines its picks, the winner is the `blend`, and `winner`
    and `row` are those of its best member.
    """

    funnel: Funnel
    tested: Mask
    count: int
    winner: int | None
    sample: Sample | Unavailable
    row: int | None
    joint: stats.JointTest | Unavailable
    p_values: Floats
    adjusted: dict[str, Floats]
    blend: Blend | Unavailable | None

    @property
    def family(self) -> Family:
        return self.funnel.family

    @property
    def evidence(self) -> Evidence:
        return self.funnel.evidence

    @property
    def protocol(self) -> Protocol:
        return self.family.protocol

    @property
    def two_sided(self) -> bool:
        return self.protocol.direction == "two_sided"

    @property
    def sign(self) -> float:
        """Turns the winner to the side on which a two-sided search found it."""
        return -1.0 if self.two_sided and self.of_winner("sharpe") < 0 else 1.0

    @property
    def stepdown(self) -> Floats:
        """Romano and Wolf's adjusted p, and for a trial outside the resample, Bonferroni's."""
        resampled = self.adjusted["romano_wolf"]
        return np.where(np.isnan(resampled), self.adjusted["bonferroni"], resampled)

    def over_all_dates(self) -> Group:
        """The sample's series, beyond the primary test's window."""
        members = need(self.sample).group.members
        whole = next(group for group in self.funnel.groups if members[0] in group.members)
        return whole.only(np.isin(whole.members, members))

    def of_winner(self, column: str) -> float:
        """Raises `UnavailableError`, with the reason, if the winner has no Sharpe ratio to test."""
        if self.winner is None:
            raise UnavailableError("There is no winner: no trial survives the selection rule.")
        if self.blend:
            return need(self.blend).figure(column)
        if reason := self.why_unavailable(self.winner):
            raise UnavailableError(f"The winner cannot be tested: {reason}.")
        return float(self.evidence.columns[column][self.winner])

    def require_one_trial(self) -> None:
        if self.blend:
            raise UnavailableError("It is for the best of many trials, and the winner combines several.")

    def why_unavailable(self, index: int) -> str | None:
        columns, trial = self.evidence.columns, self.family.attempts[index].trial
        if not np.isnan(columns["sharpe"][index]):
            return None
        if self.family.attempts[index].rerun and trial.has_result:
            return "a later attempt repeats its result, and has its statistics"
        if self.evidence.prices[index]:
            return "its values look like prices or an equity curve, not returns for each period"
        if columns["observations"][index] > 0:
            return "its series does not vary"
        if trial.series or trial.summary:
            return "it has no observations in the tested window"
        return "it has no result" if trial.score is None else "a bare score has no sampling distribution"


def infer(funnel: Funnel, tested: Mask, joint_test: JointTester) -> Inference:
    family = funnel.family
    count = int(tested.sum()) + family.counts.not_run + family.counts.unrecorded
    winner = int(funnel.selected[0]) if len(funnel.selected) else None
    sample = or_unavailable(lambda: _sample(funnel.evidence, winner))
    rows = np.flatnonzero(sample.group.members == winner).tolist() if isinstance(sample, Sample) else []
    row = rows[0] if rows else None
    joint = or_unavailable(lambda: _resample(joint_test, family, need(sample), row, count))
    p_values = _p_values(funnel.evidence)
    adjusted = _adjusted(p_values, count)
    if isinstance(sample, Sample) and not isinstance(joint, Unavailable):
        adjusted["romano_wolf"][sample.group.members[joint.resampled]] = joint.adjusted_p[joint.resampled]
    blend = or_unavailable(lambda: Blend.of(funnel, need(sample).group)) if funnel.combined else None
    return Inference(funnel, tested, count, winner, sample, row, joint, p_values, adjusted, blend)


def _sample(evidence: Evidence, winner: int | None) -> Sample:
    """The series at the winner's frequency, or if it has none, at the most common one.

    A search that is judged on other dates had chances that this window does not show, so its trials stay out of the
    resample and are counted.
    """
    rules = [protocol.rule for protocol in evidence.family.protocols.values()]
    windows = [(rule.stages[-1].window, rule.walk_forward) for rule in rules]
    alike = evidence.per_search(window == windows[0] for window in windows) > 0
    described = [(group, moments, alike[group.members]) for group, moments in evidence.described]
    samples = [Sample(group.only(keep), subset(moments, keep)) for group, moments, keep in described if keep.any()]
    if not samples:
        raise UnavailableError("No trial has a usable series in the tested window.")
    return max(samples, key=lambda sample: (winner in sample.group.members, len(sample.group.members)))


def _resample(joint_test: JointTester, family: Family, sample: Sample, row: int | None, count: int) -> stats.JointTest:
    protocol = family.protocol
    return joint_test(
        sample.group.panel.named("resampling"),
        sample.moments,
        row,
        count,
        reps=protocol.replicates,
        seed=family.seed,
        min_block_length=protocol.min_block_length,
        two_sided=protocol.direction == "two_sided",
        alpha=protocol.alpha,
        periods_per_year=periods_per_year(family, sample.group),
    )


def _p_values(evidence: Evidence) -> Floats:
    """Of each trial as if it had been tried alone: the larger of Student's and Newey and West's."""
    columns, two_sided = evidence.columns, evidence.family.protocol.direction == "two_sided"
    plain = stats.student_p(columns["t"], columns["observations"], two_sided)
    robust = stats.student_p(columns["newey_west_t"], columns["observations"], two_sided)
    return np.fmax(plain, robust)


def _adjusted(p_values: Floats, count: int) -> dict[str, Floats]:
    known = ~np.isnan(p_values)
    adjusted = {name: np.full(len(known), np.nan) for name in (*ADJUSTMENTS, "romano_wolf")}
    if known.any():
        for name, adjust in ADJUSTMENTS.items():
            adjusted[name][known] = adjust(p_values[known], count)
    return adjusted
