"""The rules of method 1 that method 2 replaced. They are kept so that what was recorded with them replays.

They measure a record in periods, whatever its frequency, and look for missed losses only beside a smooth winner.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap import doubts
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.doubts import CRASH_RATE, SMOOTH, SMOOTH_CRASH_RATE, WITNESSES, Doubt, Grounds
from trialbook.stats.bootstrap.holdout import HoldoutTest
from trialbook.stats.bootstrap.replicates import Design, Reals
from trialbook.stats.bootstrap.samples import Blocked, Sample, one_series
from trialbook.stats.bootstrap.tails import resampled_p
from trialbook.stats.panel import Floats

# A lone series this short has a one-in-four chance of holding no loss at CRASH_RATE, whatever its Sharpe ratio.
SHORT_RECORD = 72


def doubts_by_periods(grounds: Grounds) -> dict[Doubt, bool]:
    return {
        doubts.SHORT: _short_record(grounds),
        doubts.UNSEEN_TAILS: doubts.unseen_tails(grounds),
        doubts.LONG_MEMORY: doubts.clear_memory(grounds),
    }


def holdout_test(
    holdout_values: ArrayLike,
    development_values: ArrayLike | None = None,
    seed: int = 0,
    reps: int = 9999,
    rivals: Iterable[ArrayLike] = (),
    periods_per_year: float = doubts.TRADING_DAYS,
) -> HoldoutTest:
    """The larger p from the holdout alone, the whole series and, if the holdout is calm, the rivals."""
    del periods_per_year  # Every period counts as a day.
    design, sample = Design(seed, reps), Sample.of(holdout_values, development_values)
    calm = sample.is_calm(doubts.TRADING_DAYS)
    sample.require_development(calm)
    blocked = Blocked.of(sample, max(sample.autocorrelations), sample.autocorrelations[0])
    lenders = [sample.whole] if len(sample.past) else []
    if calm and len(pooled := _pooled(rivals)) >= MIN_BLOCKS:
        lenders.append(pooled)
    own = max(_share(design.replicate_t(blocked.sums), blocked.statistic), float(blocked.student_p(blocked.statistic)))
    borrowed = max((_share(blocked.borrow(series, design), blocked.statistic) for series in lenders), default=None)
    return HoldoutTest.of(blocked, design, own, borrowed, memory=0.0)


def _short_record(grounds: Grounds) -> bool:
    """Whether the winner could be the one among the independent series that has yet to meet its rare loss."""
    moments, independent, heavy = grounds.moments, grounds.memory.independent, grounds.heavy
    observations, smooth = int(moments.observations[grounds.winner]), abs(moments.sharpe[grounds.winner]) > SMOOTH
    alone = independent < WITNESSES and (heavy or smooth or observations < SHORT_RECORD)
    rate = SMOOTH_CRASH_RATE if heavy and smooth else CRASH_RATE
    return bool(alone or (heavy and smooth)) and independent * (1 - rate) ** observations > grounds.alpha


def _share(replicates: Reals, statistic: float) -> float:
    return float(resampled_p(np.count_nonzero(replicates >= statistic), replicates.size))


def _pooled(rivals: Iterable[ArrayLike]) -> Floats:
    """End to end, each in units of its ordinary period. One that mostly does not trade has no such unit."""
    varying = [values for values in map(one_series, rivals) if len(values) and np.ptp(values)]
    return np.concatenate([[], *(values / unit for values in varying if (unit := np.median(np.abs(values))))])
