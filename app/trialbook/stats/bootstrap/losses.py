"""What a winner's rivals show of rare losses, which it may have won by not meeting.

Series are compared in units of their ordinary periods, which the quartiles measure and no rare loss moves.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trialbook.stats.panel import Floats

# The interquartile range of a standard normal.
NORMAL_RANGE = 1.349
# Quartiles of fewer non-zero values than this are the extremes that they are meant to ignore.
MIN_VALUES = 8
# A rival whose ordinary periods earn this many times the winner's is another kind of strategy. Its losses say
# nothing of the winner's, and borrowing them would leave a holdout no power.
UNLIKE = 3
# A holdout that missed every loss must not pass for being a little smoother than was thought, or for losses
# being a little rarer. So a rival lends its ordinary periods with these shares of their noise and their level.
# Each is about three standard errors from 1, for a year's block t and for three years' level.
NOISE_KEPT = 0.6
LEVEL_KEPT = 0.85
# A period is ordinary within this many units of the level. Student's t on 4 degrees passes it once in 1,000.
REACH = 8


@dataclass(frozen=True)
class Ordinary:
    """A series in units of the spread of its ordinary periods, whose Sharpe ratio is `level`."""

    values: Floats
    level: float

    @classmethod
    def of(cls, series: Floats) -> "Ordinary | None":
        """Periods without a trade are not ordinary. None if too few others differ."""
        present = series[~np.isnan(series)]
        traded = present[present != 0]
        if len(traded) < MIN_VALUES:
            return None
        lower, upper = np.quantile(traded, [0.25, 0.75])
        unit = (upper - lower) / NORMAL_RANGE
        return cls(present / unit, float((lower + upper) / 2 / unit)) if unit > 0 else None

    def as_smooth_as(self, level: float) -> Floats:
        """The series with its rare losses as they are, and ordinary periods that earn at least `level`, calmly."""
        noise = self.values - self.level
        calmed = noise - (1 - NOISE_KEPT) * np.clip(noise, -REACH, REACH)
        return np.where(self.values == 0, 0, LEVEL_KEPT * max(level, self.level) + calmed)


def with_rivals_losses(winner: Floats, rivals: Iterable[Floats]) -> Floats:
    """The rivals that are like the winner, end to end, each as smooth as the winner between its losses."""
    own = Ordinary.of(winner)
    if own is None:
        return np.empty(0)
    # A level is known to about one over the root of the record, so none counts as smaller.
    highest = UNLIKE * max(own.level, len(own.values) ** -0.5)
    alike = (rival for rival in map(Ordinary.of, rivals) if rival and rival.level <= highest)
    return np.concatenate([[], *(rival.as_smooth_as(own.level) for rival in alike)])


def worst_losses(tile: Floats, side: float) -> Floats:
    """Each trial's largest loss, for one who takes this side of it, in its ordinary units. 0 if it has none."""
    series = (Ordinary.of(side * row) for row in tile)
    return np.array([max(0.0, -float(trial.values.min())) if trial else 0.0 for trial in series])


def chance_of_missing(winner: Floats, loss: float) -> float:
    """How often losses of this size, frequent enough to cancel the winner's gains, would all miss its record.

    That takes one loss for each `loss` that it gained, and a Poisson count with that mean is seldom zero.
    """
    own = Ordinary.of(winner)
    return float(np.exp(-max(0.0, own.values.sum()) / loss)) if own and loss > 0 else 0.0
