"""The null calibration and positive control of a test, on a family's own centred series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.blocking import choose_blocks
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, block_edges, block_sums, block_t
from trialbook.stats.bootstrap.joint import joint_test
from trialbook.stats.bootstrap.replicates import Design, draw
from trialbook.stats.moments import Moments, centre, describe
from trialbook.stats.multiplicity import as_count, check_level
from trialbook.stats.panel import ArrayPanel, Floats, Index, Panel, gather, spaced

# Given a simulated panel, the original index of each of its trials and a seed: the winner, if it passes.
Decision: TypeAlias = Callable[[Panel, Index, int], int | None]

MAX_CELLS = 250_000
MAX_TRIALS = 250
MAX_PERIODS = 5000
LARGEST_EFFECT = 32.0


@dataclass(frozen=True)
class Calibration:
    """Rates over `repetitions` simulated histories of `trials` trials. Effects are in standard errors.

    An effect is detected if any winner passes, and located if the shifted trial does. `detectable_effect` is
    the smallest located 80% of the time, and None if none is. `sharpe_per_error` turns an effect into a
    per-period Sharpe ratio, and `mean_per_error` into a mean, for the median trial.
    """

    null_rate: float
    detection_rate: float
    location_rate: float
    effect: float
    detectable_effect: float | None
    sharpe_per_error: float
    mean_per_error: float
    repetitions: int
    trials: int


@dataclass(frozen=True)
class _World:
    """Centred series, redrawn in whole blocks so that skew, gaps and dependence of both kinds survive."""

    values: Floats
    trials: Index
    errors: Floats
    edges: Index
    orders: Index
    decide: Decision

    def rates(self, effect: float, repetitions: int) -> tuple[float, float]:
        outcomes = [self._run(effect, repetition) for repetition in range(repetitions)]
        detected, located = np.mean(outcomes, axis=0)
        return float(detected), float(located)

    def _run(self, effect: float, repetition: int) -> tuple[bool, bool]:
        target, *order = self.orders[repetition]
        values = self.values[:, np.concatenate([np.arange(*self.edges[block : block + 2]) for block in order])]
        values[target] += effect * self.errors[target]
        try:
            winner = self.decide(ArrayPanel(values), self.trials, repetition)
        except UnavailableError:
            return False, False
        return winner is not None, winner == target


def calibrate(
    panel: Panel,
    moments: Moments,
    counted: int,
    seed: int = 0,
    alpha: float = 0.05,
    two_sided: bool = False,
    repetitions: int = 200,
    effect: float = 3.0,
    decide: Decision | None = None,
) -> Calibration:
    """Measure `decide` (default: the joint test of the best Sharpe ratio, with no blocking doubt).

    To bound the cost, a large family is stood in for by evenly spaced trials, with the rest only counted,
    which understates power if they are correlated. A long one is first summed over short runs of periods.
    """
    check_level(alpha)
    as_count(counted, panel.trials)
    if not 0 < effect < np.inf:
        raise InvalidError("The planted effect must be a positive number of standard errors.", field="effect")
    bits = Design(seed, repetitions).bits(purpose=3)
    periods = min(panel.periods, MAX_PERIODS)
    usable = np.flatnonzero(moments.varies & (moments.nonzero >= MIN_BLOCKS))
    if not len(usable):
        raise UnavailableError(f"Calibration needs a varying series with {MIN_BLOCKS} non-zero observations.")
    trials = spaced(usable, min(MAX_TRIALS, MAX_CELLS // periods))
    values = gather(panel, block_sums, periods, trials=trials)
    count, mean, _ = centre(values)
    sample = ArrayPanel(values - mean[:, None])
    # Twice the test's own block length, so that the test meets dependence that it could miss.
    blocks = max(MIN_BLOCKS, choose_blocks(sample, describe(sample), None, 1).blocks // 2)
    errors = np.nan_to_num(block_t(block_sums(sample.values, blocks))[1]) / count
    orders = draw(bits, repetitions, blocks + 1, np.array([len(trials)] + [blocks] * blocks))
    decide = decide or partial(_joint_decision, counted, alpha, two_sided)
    world = _World(sample.values, trials, errors, block_edges(periods, blocks), orders, decide)
    detection, location = world.rates(effect, repetitions)
    per_period = errors * count / moments.observations[trials]
    return Calibration(
        null_rate=world.rates(0, repetitions)[0],
        detection_rate=detection,
        location_rate=location,
        effect=effect,
        detectable_effect=_detectable(world, (repetitions + 1) // 2),
        sharpe_per_error=float(np.median(per_period / moments.sd[trials])),
        mean_per_error=float(np.median(per_period)),
        repetitions=repetitions,
        trials=len(trials),
    )


def _joint_decision(counted: int, alpha: float, two_sided: bool, panel: Panel, _: Index, seed: int) -> int | None:
    moments = describe(panel)
    winner = int(np.argmax(np.nan_to_num(np.abs(moments.sharpe) if two_sided else moments.sharpe, nan=-np.inf)))
    reps = min(9999, max(399, round(20 / alpha) - 1))
    test = joint_test(panel, moments, winner, counted, reps, seed, None, two_sided, alpha)
    return winner if test.adjusted_p[winner] <= alpha and not test.blocked else None


def _detectable(world: _World, repetitions: int) -> float | None:
    """Bisect on a log scale, over the same histories each time, then interpolate."""
    low, high = (1.0, 0.0), (LARGEST_EFFECT, np.nan)
    for _ in range(5):
        middle = float(np.sqrt(low[0] * high[0]))
        rate = world.rates(middle, repetitions)[1]
        low, high = (low, (middle, rate)) if rate >= 0.8 else ((middle, rate), high)
    return None if np.isnan(high[1]) else float(np.interp(0.8, (low[1], high[1]), (low[0], high[0])))
