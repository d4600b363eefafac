"""The test of one selected trial on data that it has never seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.blocks import (
    MIN_BLOCKS,
    active_blocks,
    block_edges,
    block_sums,
    block_t,
    inflation,
    wanted_length,
)
from trialbook.stats.moments import describe
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import ArrayPanel, Floats, as_panel, strips
from trialbook.stats.replicates import Design, draw
from trialbook.stats.tails import resampled_p

MIN_NONZERO = 5


@dataclass(frozen=True)
class HoldoutTest:
    """`p_value` is the larger of `own_p`, from the holdout alone, and `development_p`."""

    p_value: float
    own_p: float
    development_p: float | None
    statistic: float
    mean: float
    sharpe: float
    observations: int
    block_length: int
    replicates: int


def holdout_test(
    holdout_values: ArrayLike, development_values: ArrayLike | None = None, seed: int = 0, reps: int = 9999
) -> HoldoutTest:
    """One-sided test that the holdout's mean is at most zero. NaN is a missing observation.

    A short holdout may miss the rare losses or persistence that the development series shows, so that
    series, centred, is also resampled at the holdout's length.
    """
    design, values = Design(seed, reps), _series(holdout_values)
    size = values.shape[1]
    moments = describe(ArrayPanel(values))
    if not moments.varies[0] or moments.nonzero[0] < MIN_NONZERO:
        raise UnavailableError(f"A holdout needs {MIN_NONZERO} non-zero observations that are not all equal.")
    if moments.looks_like_prices[0]:
        raise UnavailableError("The holdout looks like prices or an equity curve. Post each period's return.")
    past = (
        _series(development_values)
        if development_values is not None and np.size(development_values)
        else values[:, :0]
    )
    before = describe(ArrayPanel(past))
    usable = before.varies[0] and past.shape[1] >= MIN_BLOCKS
    rho = max(float(moments.autocorrelation[0]), float(before.autocorrelation[0]) if usable else -1.0)
    blocks = max(size // wanted_length(rho, size), min(size, MIN_BLOCKS))
    sums = block_sums(values, blocks)
    t = float(block_t(sums)[0][0])
    if np.isnan(t):
        raise UnavailableError("The holdout's blocks all have the same sum, so it has no standard error.")
    statistic = t / float(np.sqrt(inflation(moments.autocorrelation, size, size / blocks))[0])
    exceedances = np.count_nonzero(design.replicate_t(sums) >= statistic)
    student = student_p(statistic, max(2, active_blocks(values, sums)[0]))
    own = max(float(resampled_p(exceedances, reps)), float(student))
    borrowed = _development_p(past[0], size, blocks, rho, t, design) if usable else None
    mean, sharpe = float(moments.mean[0]), float(moments.sharpe[0])
    return HoldoutTest(
        max(own, borrowed or 0), own, borrowed, statistic, mean, sharpe, size, size // blocks, reps
    )


def _series(values: ArrayLike) -> Floats:
    rows = as_panel(values).values
    if len(rows) != 1:
        raise InvalidError("A holdout test takes one series at a time.", field="values")
    return np.asarray(rows[:, ~np.isnan(rows[0])])


def _development_p(past: Floats, size: int, blocks: int, rho: float, t: float, design: Design) -> float:
    """Fill the holdout's blocks with runs of the centred development series, taken around a circle."""
    edges = block_edges(size, blocks)
    # Neighbouring blocks come from one run, which keeps the dependence between them.
    per_run = max(1, min(2 * wanted_length(rho, len(past)), len(past) // 4) * blocks // size)
    run = np.arange(blocks) // per_run
    offset = edges[:-1] - edges[run * per_run]
    running = np.concatenate([[0], np.cumsum(past - past.mean())])[:-1]
    bits, reps, exceedances = design.bits(purpose=2), design.reps, 0
    for strip in strips(reps, blocks):
        first = draw(bits, len(range(reps)[strip]), run[-1] + 1, len(past))[:, run] + offset
        sums = running.take(first + np.diff(edges), mode="wrap") - running.take(first, mode="wrap")
        replicate = block_t(sums)[0]
        exceedances += np.count_nonzero(np.where(np.isnan(replicate), sums[:, 0] > 0, replicate >= t))
    return float(resampled_p(exceedances, reps))
