"""Combinatorially symmetric cross-validation (Bailey, Borwein, Lopez de Prado and Zhu, 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.overfitting.splits import cross_validate
from trialbook.stats.overfitting.totals import summarise
from trialbook.stats.panel import Floats, Panel, as_panel, scan

# Twenty blocks already make 184,756 splits.
MAX_BLOCKS = 20
# Up to this many trials, double precision costs too little to matter.
SMALL_FAMILY = 256
# In-sample Sharpe ratios that differ by less than this differ by rounding alone, and give no slope.
SAME_SHARPE = 1e-9
TIES = "average ranks; the earliest of tied in-sample winners"


@dataclass(frozen=True)
class Overfitting:
    """`probability` is the share of splits whose in-sample winner is at or below the median out of sample.

    The arrays have an entry for each split; splits overlap and are not independent histories. Sharpe ratios
    are per period. `degradation` is the slope of out-of-sample on in-sample Sharpe, and `sensitivity` pairs
    other block counts with their probability. `trials` counts those ranked.
    """

    probability: float
    logits: Floats
    in_sample: Floats
    out_of_sample: Floats
    degradation: float | None
    probability_of_loss: float
    trials: int
    blocks: int
    block_length: int
    splits: int
    sensitivity: tuple[tuple[int, float], ...]
    ties: str = TIES


def pbo(returns: ArrayLike, blocks: int = 16) -> Overfitting:
    """The probability of backtest overfitting for `returns`: periods x trials, NaN if missing."""
    return cscv(as_panel(returns), blocks)


def cscv(panel: Panel, blocks: int = 16, sensitivity: Sequence[int] = (8, 10), two_sided: bool = False) -> Overfitting:
    """Rank trials by Sharpe ratio in every split of the blocks into two halves, in one pass over the panel.

    Constant trials are left out. A ragged trial is measured on the observations that it has, and takes part
    in a split if each half holds two of them and a tenth of them. If `two_sided`, the in-sample half also
    picks each winner's sign, and it is ranked against the others in that direction.
    """
    for count in (blocks, *sensitivity):
        if not isinstance(count, int | np.integer) or count % 2 or not 2 <= count <= MAX_BLOCKS:
            raise InvalidError(f"blocks must be an even number from 2 to {MAX_BLOCKS}.", field="blocks")
    if panel.periods < 2 * blocks:
        raise UnavailableError(f"{blocks} blocks need {2 * blocks} periods; there are {panel.periods}.")
    partitions = [blocks, *(count for count in sensitivity if count != blocks and 2 * count <= panel.periods)]
    dtype = np.float64 if panel.trials <= SMALL_FAMILY else np.float32
    parts = list(scan(panel, summarise, partitions, dtype))
    trials = sum(part[0].shape[2] for part in parts)
    if trials < 2:
        raise UnavailableError("Ranking needs at least two trials whose series vary.")
    ranking, *others = (cross_validate([part.pop(0) for part in parts], panel, two_sided) for _ in partitions)
    rank, inside, outside = ranking
    if not len(rank):
        raise UnavailableError("No split can rank the trials: they are identical, or do not overlap in time.")
    other_ranks = {count: other.rank for count, other in zip(partitions[1:], others, strict=True) if len(other.rank)}
    return Overfitting(
        probability=_below_median(rank),
        logits=np.log(rank / (1 - rank)),
        in_sample=inside,
        out_of_sample=outside,
        degradation=_slope(inside, outside),
        probability_of_loss=float(np.mean(outside < 0)),
        trials=trials,
        blocks=blocks,
        block_length=panel.periods // blocks,
        splits=len(rank),
        sensitivity=tuple((count, _below_median(ranks)) for count, ranks in other_ranks.items()),
    )


def _below_median(ranks: Floats) -> float:
    return float(np.mean(ranks <= 0.5))


def _slope(inside: Floats, outside: Floats) -> float | None:
    spread = inside - inside.mean()
    return float((spread * outside).sum() / (spread**2).sum()) if np.ptp(inside) > SAME_SHARPE else None
