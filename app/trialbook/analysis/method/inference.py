"""The tests of one family in the primary test's window. Each is computed once, when first asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from pydantic import ValidationError

from trialbook import stats
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.funnel import Funnel, on_panel
from trialbook.analysis.series.evidence import Evidence, Group, subset
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record.protocol import Protocol
from trialbook.record.series import Floats
from trialbook.schema import statistics as results
from trialbook.schema.replies import Unavailable
from trialbook.stats.panel import Mask

T = TypeVar("T")
ADJUSTMENTS = {
    "bonferroni": stats.bonferroni,
    "sidak": stats.sidak,
    "holm": stats.holm,
    "benjamini_hochberg": stats.benjamini_hochberg,
    "benjamini_yekutieli": stats.benjamini_yekutieli,
}


def attempt(compute: Callable[[], T]) -> T | Unavailable:
    try:
        return compute()
    except UnavailableError as error:
        return Unavailable(reason=str(error))
    except ValidationError as error:
        if any(fault["type"] != "finite_number" for fault in error.errors()):
            raise
        return Unavailable(reason="It is not a finite number on this input.")


def need(result: T | Unavailable) -> T:
    if isinstance(result, Unavailable):
        raise UnavailableError(result.reason)
    return result


@dataclass(eq=False)
class Inference:
    """`tested` marks the attempts that count. Arrays have an element for each of the family's attempts."""

    funnel: Funnel
    evidence: Evidence
    tested: Mask

    @property
    def family(self) -> Family:
        return self.funnel.family

    @property
    def protocol(self) -> Protocol:
        return self.family.protocol

    @property
    def two_sided(self) -> bool:
        return self.protocol.direction == "two_sided"

    @cached_property
    def count(self) -> int:
        counts = self.family.counts
        return int(self.tested.sum()) + counts.not_run + counts.unrecorded

    @property
    def winner(self) -> int | None:
        return int(self.funnel.selected[0]) if len(self.funnel.selected) else None

    def of_winner(self, column: str) -> float:
        """Raises `UnavailableError`, with the reason, if the winner has no Sharpe ratio to test."""
        if self.winner is None:
            raise UnavailableError("There is no winner: no trial survives the selection rule.")
        if np.isnan(self.evidence.columns["sharpe"][self.winner]):
            raise UnavailableError(f"The winner cannot be tested: {self.why_unavailable(self.winner)}.")
        return float(self.evidence.columns[column][self.winner])

    def why_unavailable(self, index: int) -> str | None:
        columns, trial = self.evidence.columns, self.family.attempts[index].trial
        if not np.isnan(columns["sharpe"][index]):
            return None
        if self.evidence.prices[index]:
            return "its values look like prices or an equity curve, not returns for each period"
        if columns["observations"][index] > 0:
            return "its series does not vary"
        if trial.series or trial.summary:
            return "it has no observations in the tested window"
        return "it has no result" if trial.score is None else "a bare score has no sampling distribution"

    @cached_property
    def sign(self) -> float:
        """Turns the winner to the side on which a two-sided search found it."""
        return -1.0 if self.two_sided and self.of_winner("sharpe") < 0 else 1.0

    @cached_property
    def p_values(self) -> Floats:
        columns = self.evidence.columns
        plain, robust = (
            stats.student_p(columns[name], columns["observations"], self.two_sided) for name in ("t", "newey_west_t")
        )
        return np.fmax(plain, robust)

    @cached_property
    def adjusted(self) -> dict[str, Floats]:
        """Each adjustment of the p-values, and the stepdown's where the trial is in the resample."""
        known = ~np.isnan(self.p_values)
        adjusted = {name: np.full(len(known), np.nan) for name in (*ADJUSTMENTS, "romano_wolf")}
        for name, adjust in ADJUSTMENTS.items() if known.any() else ():
            adjusted[name][known] = adjust(self.p_values[known], self.count)
        if not isinstance(joint := self.joint, Unavailable):
            adjusted["romano_wolf"][self.sample[0].members[joint.resampled]] = joint.adjusted_p[joint.resampled]
        return adjusted

    @cached_property
    def sample(self) -> tuple[Group, stats.Moments]:
        """The series at the winner's frequency, or if it has none, at the most common one.

        A search that is judged on other dates had chances that this window does not show, so its trials
        stay out of the resample and are counted.
        """
        windows = [(it.rule.stages[-1].window, it.rule.walk_forward) for it in self.family.protocols.values()]
        alike = self.evidence.per_search(window == windows[0] for window in windows) > 0
        described = [(group, moments, alike[group.members]) for group, moments in self.evidence.described]
        samples = [(group.only(keep), subset(moments, keep)) for group, moments, keep in described if keep.any()]
        if not samples:
            raise UnavailableError("No trial has a usable series in the tested window.")
        return max(samples, key=lambda it: (self.winner in it[0].members, len(it[0].members)))

    @cached_property
    def row(self) -> int | None:
        """The winner's row in the sample."""
        if isinstance(sample := attempt(lambda: self.sample), Unavailable):
            return None
        return next(map(int, np.flatnonzero(sample[0].members == self.winner)), None)

    @cached_property
    def joint(self) -> stats.JointTest | Unavailable:
        protocol = self.protocol
        return attempt(
            lambda: stats.joint_test(
                self.sample[0].panel.named("resampling"),
                self.sample[1],
                self.row,
                self.count,
                reps=protocol.replicates,
                seed=self.family.search.seed,
                min_block_length=protocol.min_block_length,
                two_sided=self.two_sided,
                alpha=protocol.alpha,
            )
        )

    @cached_property
    def overfitting(self) -> stats.Overfitting | Unavailable:
        return attempt(self._overfitting)

    def _overfitting(self) -> stats.Overfitting:
        """Ranks mean something only among trials that were measured against the same benchmark."""
        group, excess = self.sample[0], Excess.of(self.protocol)
        peers = group.only(np.array([row.excess == excess for row in group.panel.rows]))
        return stats.cscv(peers.panel.named("cross-validating"), two_sided=self.two_sided)

    @cached_property
    def procedure(self) -> stats.ProcedureTest | Unavailable:
        return attempt(self._procedure)

    def _procedure(self) -> stats.ProcedureTest:
        self.of_winner("sharpe")
        members, protocol = self.sample[0].members, self.protocol
        whole = next(group for group in self.funnel.groups if members[0] in group.members)
        whole = whole.only(np.isin(whole.members, members))
        return stats.procedure_test(
            whole.panel.named("repeating the rule"),
            on_panel(self.funnel, whole),
            self.row,
            self.count,
            periods_per_year=protocol.periods_per_year,
            reps=protocol.replicates,
            seed=self.family.search.seed,
            min_block_length=protocol.min_block_length,
            alpha=protocol.alpha,
        )

    def probabilistic_sharpe(self, benchmark: float) -> float:
        sharpe, count, skewness, kurtosis = map(self.of_winner, ("sharpe", "observations", "skewness", "kurtosis"))
        probability = stats.probabilistic_sharpe(self.sign * sharpe, count, self.sign * skewness, kurtosis, benchmark)
        if np.isnan(probability):
            raise UnavailableError("The winner's skewness and kurtosis give its Sharpe ratio no positive variance.")
        return float(probability)

    @cached_property
    def deflated(self) -> results.DeflatedSharpe | Unavailable:
        return attempt(self._deflated)

    def _deflated(self) -> results.DeflatedSharpe:
        error = self.of_winner("observations") ** -0.5
        luck = stats.expected_maximum(self.count, self.two_sided) * error
        if not isinstance(self.joint, Unavailable) and self.joint.expected_sharpe is not None:
            luck = self.joint.expected_sharpe
        benchmark = attempt(lambda: stats.deflation_benchmark(self._comparable_sharpes(), self.count))
        stated = None if isinstance(benchmark, Unavailable) else benchmark
        published = None if stated is None else self.probabilistic_sharpe(stated)
        resampled = self.probabilistic_sharpe(luck)
        return results.DeflatedSharpe(
            probability=resampled if published is None else min(published, resampled),
            published=published,
            resampled=resampled,
            published_benchmark=stated,
            resampled_benchmark=luck,
            trials=self.count,
        )

    def _comparable_sharpes(self) -> Floats:
        """Per period of the winner's frequency."""
        sharpes: Floats = self.evidence.annual_sharpe / self.protocol.periods_per_year**0.5
        if self.row is not None:
            sharpes[self.sample[0].members] = self.sample[1].sharpe
        return sharpes
