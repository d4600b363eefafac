"""A holdout beside its development series, and summed over blocks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.blocking import inflation, wanted_length
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, active_blocks, block_edges, block_sums, block_t, fewest_blocks
from trialbook.stats.bootstrap.borrowing import borrowed_t
from trialbook.stats.bootstrap.doubts import CRASH_RATE, SMOOTH, days_per_period
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.moments import Moments, describe
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import ArrayPanel, Floats, Index, as_panel

# With four, even all gains would be as likely as 1 in 16 under a fair coin.
MIN_NONZERO = 5
# The chance of having missed a rare loss altogether that a smooth holdout with nothing beside it may carry. At
# CRASH_RATE that takes 194 days.
MISSED = 0.02


def one_series(values: ArrayLike | None) -> Floats:
    """The observations that are present."""
    rows = as_panel(values).values if values is not None and np.size(values) else np.empty((1, 0))
    if len(rows) != 1:
        raise InvalidError("A holdout test takes one series at a time.", field="values")
    return np.asarray(rows[0, ~np.isnan(rows[0])])


@dataclass(frozen=True)
class Sample:
    """A holdout, and the development series if it is long enough to use: otherwise `past` is empty.

    `autocorrelations` are at the first lag: the holdout's, then the development series'.
    """

    values: Floats
    past: Floats
    moments: Moments
    autocorrelations: list[float]

    @classmethod
    def of(cls, holdout_values: ArrayLike, development_values: ArrayLike | None) -> "Sample":
        values, past = one_series(holdout_values), one_series(development_values)
        moments, before = describe(ArrayPanel(values[None])), describe(ArrayPanel(past[None]))
        if not moments.varies[0] or moments.nonzero[0] < MIN_NONZERO:
            raise UnavailableError(f"A holdout needs {MIN_NONZERO} non-zero observations that are not all equal.")
        if moments.looks_like_prices[0]:
            raise UnavailableError("The holdout looks like prices or an equity curve. Post each period's return.")
        if not before.varies[0] or len(past) < MIN_BLOCKS:
            return cls(values, past[:0], moments, [float(moments.autocorrelation[0])])
        return cls(values, past, moments, [float(moments.autocorrelation[0]), float(before.autocorrelation[0])])

    @property
    def whole(self) -> Floats:
        return np.concatenate([self.past, self.values])

    @property
    def record(self) -> Floats:
        """What was known of the trial before the holdout, or if nothing was, the holdout itself."""
        return self.past if len(self.past) else self.values

    @property
    def persistence(self) -> float:
        """The autocorrelation of both parts together, unless the holdout's is more than two standard errors higher."""
        lengths = [len(self.values), len(self.past)][: len(self.autocorrelations)]
        together = float(np.average(self.autocorrelations, weights=lengths))
        return max(together, self.autocorrelations[0] - 2 / len(self.values) ** 0.5)

    def is_calm(self, periods_per_year: float) -> bool:
        """Whether the holdout is smooth, and short enough to have missed a rare loss."""
        days = days_per_period(periods_per_year)
        smooth = self.moments.sharpe[0] > SMOOTH * days**0.5
        return bool(smooth and (1 - CRASH_RATE) ** (len(self.values) * days) > MISSED)

    def require_development(self, calm: bool) -> None:
        if calm and not len(self.past):
            raise UnavailableError(
                "The holdout is short and smooth, and there is no development series to show its rare losses. "
                "Record the trial's series, or seal a longer range."
            )


@dataclass(frozen=True)
class Blocked:
    """A holdout's block sums, and their t net of the dependence between blocks. `error` is that of their total."""

    sample: Sample
    persistence: float
    edges: Index
    sums: Floats
    active: int
    statistic: float
    error: float

    @classmethod
    def of(cls, sample: Sample, persistence: float, autocorrelation: float) -> "Blocked":
        """Blocks are long enough for `persistence`, and the statistic allows for `autocorrelation`."""
        values, size = sample.values[None], len(sample.values)
        blocks = max(size // wanted_length(persistence, size), fewest_blocks(values))
        sums = block_sums(values, blocks)
        t, error = (float(figure[0]) for figure in block_t(sums))
        if np.isnan(t):
            raise UnavailableError("The holdout's blocks all have the same sum, so it has no standard error.")
        shrink = float(np.sqrt(inflation([autocorrelation], size, size / blocks))[0])
        active = max(2, int(active_blocks(values, sums)[0]))
        return cls(sample, persistence, block_edges(size, blocks), sums, active, t / shrink, error * shrink)

    def student_p(self, t: ArrayLike) -> Floats:
        return student_p(t, self.active)

    def borrow(self, series: Floats, design: Design) -> Floats:
        return borrowed_t(series, self.edges, self.persistence, design)
