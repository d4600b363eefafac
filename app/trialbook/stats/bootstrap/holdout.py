"""The test of one selected trial on data that it has never seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap import doubts
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.company import Company, usable
from trialbook.stats.bootstrap.doubts import TRADING_DAYS, Doubt
from trialbook.stats.bootstrap.losses import with_rivals_losses
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.bootstrap.samples import Blocked, Sample
from trialbook.stats.bootstrap.tails import Tail
from trialbook.stats.bootstrap.wandering import weigh_wandering
from trialbook.stats.panel import Floats

# How many rivals a caller should offer. If each shows a loss half the time, all miss it once in 65,000.
RIVALS = 16


@dataclass(frozen=True)
class HoldoutTest:
    """`p_value` is the largest of `own_p`, from the holdout alone; `development_p`, from the series that came
    before it; and `memory_p`, the chance that the series wander and their luck has carried over."""

    p_value: float
    own_p: float
    development_p: float | None
    statistic: float
    mean: float
    sharpe: float
    observations: int
    block_length: int
    replicates: int
    memory_p: float

    @classmethod
    def of(cls, blocked: Blocked, design: Design, own: float, borrowed: float | None, memory: float) -> "HoldoutTest":
        size = len(blocked.sample.values)
        return cls(
            p_value=max(own, borrowed or 0, memory),
            own_p=own,
            development_p=borrowed,
            statistic=blocked.statistic,
            mean=float(blocked.sample.moments.mean[0]),
            sharpe=float(blocked.sample.moments.sharpe[0]),
            observations=size,
            block_length=size // blocked.sums.shape[1],
            replicates=design.reps,
            memory_p=memory,
        )

    def doubts(self, level: float) -> tuple[Doubt, ...]:
        """Why a holdout that would pass at this level by itself does not. `p_value` already allows for them."""
        reasons = {doubts.MISSED_LOSSES: self.development_p or 0.0, doubts.CARRIED_LUCK: self.memory_p}
        return tuple(doubt for doubt, p in reasons.items() if self.own_p <= level < p / doubts.MATERIAL)


def holdout_test(
    holdout_values: ArrayLike,
    development_values: ArrayLike | None = None,
    seed: int = 0,
    reps: int = 9999,
    rivals: Iterable[ArrayLike] = (),
    periods_per_year: float = TRADING_DAYS,
) -> HoldoutTest:
    """One-sided test that the holdout's mean is at most zero. NaN is a missing observation.

    A short holdout may miss the rare losses or persistence that the development series shows, so the two
    together, with their mean removed, are resampled at the holdout's length. Without the holdout in it, the
    error in that series' own mean would pass for an edge. A winner may have won by meeting no such loss at all,
    so the development series of its `rivals` are resampled too. If those series wander, the luck that chose the
    winner lasts into the holdout, and the p-value allows for that in proportion to the evidence.
    """
    design, sample = Design(seed, reps), Sample.of(holdout_values, development_values)
    sample.require_development(sample.is_calm(periods_per_year))
    blocked = Blocked.of(sample, sample.persistence, sample.persistence)
    others = usable(rivals)
    lenders = [sample.whole] if len(sample.past) else []
    if len(pooled := with_rivals_losses(sample.whole, others)) >= MIN_BLOCKS:
        lenders.append(pooled)
    own = float(blocked.student_p(blocked.statistic))
    if not len(sample.past):
        own = max(own, float(Tail.of(design.replicate_t(blocked.sums))(blocked.statistic)))
    borrowed = (float(Tail.of(blocked.borrow(series, design))(blocked.statistic)) for series in lenders)
    return HoldoutTest.of(blocked, design, own, max(borrowed, default=None), _memory_p(blocked, others))


def _memory_p(blocked: Blocked, rivals: list[Floats]) -> float:
    """The same two kinds of evidence as in sample. The holdout is taken to follow at once, which is the worst case."""
    sample, blocks = blocked.sample, blocked.sums.shape[1]
    if not (company := Company.of(sample.record, [*rivals, *([sample.values] if len(sample.past) else [])])):
        return 0.0
    panel, blocking, memory = company.panel, company.blocking, company.memory
    wandering = weigh_wandering(panel, memory.trials, panel.periods // blocking.finest)
    if len(sample.past):
        lead = max(0.0, float(sample.past.sum()) / blocked.error)
        t = wandering.later_t(blocked.statistic, blocks, len(sample.values) / len(sample.past), lead)
    else:
        t = blocked.statistic / np.sqrt(wandering.understatement(blocks))
    clear = float(blocked.student_p(blocked.statistic / memory.factor**0.5)) if memory.factor > 1 else 0.0
    return max(clear, wandering.explains(blocked.student_p(t)))
