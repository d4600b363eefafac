"""The null calibration and positive control of a test, on a family's own centred series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.blocking import choose_blocks
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, block_edges, block_sums, block_t
from trialbook.stats.bootstrap.doubts import TRADING_DAYS
from trialbook.stats.bootstrap.joint import joint_test
from trialbook.stats.bootstrap.replicates import Design, draw
from trialbook.stats.moments import Moments, centre, describe
from trialbook.stats.multiplicity import as_count, check_level
from trialbook.stats.panel import ArrayPanel, Floats, Index, Panel, gather, spaced

# Given a simulated panel, the original index of each of its trials and a seed: the winner, if it passes.
Decision: TypeAlias = Callable[[ArrayPanel, Index, int], int | None]

# These hold a calibration's thousand decisions to about a minute.
MAX_CELLS = 250_000
MAX_TRIALS = 250
MAX_PERIODS = 5000
# The smallest effect that is located this often is sought, in so many halvings, between these standard errors.
WANTED_POWER = 0.8
HALVINGS = 5
# These give a rate of 5% a standard error of 1.5 points.
REPETITIONS = 200
# With no edge, with the planted one, and half as many at each halving.
HISTORIES = 2 * REPETITIONS + HALVINGS * REPETITIONS // 2
SMALLEST_EFFECT, LARGEST_EFFECT = 1.0, 32.0
# A simulated test has enough replicates for about this many to reach its cutoff, within these bounds.
EXCEEDANCES = 20
FEWEST_REPLICATES, MOST_REPLICATES = 399, 9999


@dataclass(frozen=True)
class Calibration:
    """Rates over `repetitions` simulated histories of `trials` trials, each with its Monte Carlo standard error.

    One trial is given an edge of `annual_sharpe`, which is `effect` standard errors for the median trial. The edge
    is detected if any winner passes, and located if that trial does. `detectable_annual_sharpe`, or in standard
    errors `detectable_effect`, is the smallest that is located 80% of the time, and None if none is.
    """

    null_rate: float
    null_error: float
    detection_rate: float
    detection_error: float
    location_rate: float
    location_error: float
    annual_sharpe: float
    effect: float
    detectable_annual_sharpe: float | None
    detectable_effect: float | None
    repetitions: int
    trials: int


@dataclass(frozen=True)
class _World:
    """Centred series, redrawn in whole blocks so that skew, gaps and dependence of both kinds survive.

    `shifts` is what gives each an annual Sharpe ratio of 1. A row of `orders` is a trial to shift, then the blocks.
    """

    values: Floats
    trials: Index
    shifts: Floats
    edges: Index
    orders: Index
    decide: Decision

    def rates(self, annual_sharpe: float, repetitions: int) -> tuple[float, float]:
        outcomes = [self._run(annual_sharpe, repetition) for repetition in range(repetitions)]
        detected, located = np.mean(outcomes, axis=0)
        return float(detected), float(located)

    def _run(self, annual_sharpe: float, repetition: int) -> tuple[bool, bool]:
        target, *order = self.orders[repetition]
        drawn = np.concatenate([np.arange(*self.edges[block : block + 2]) for block in order])
        # Blocks differ in length by a period, so the draw is cut or continued to fit the calendar.
        values = self.values[:, np.resize(drawn, self.values.shape[1])]
        values[target] += annual_sharpe * self.shifts[target]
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
    repetitions: int = REPETITIONS,
    *,
    annual_sharpe: float = 1.0,
    periods_per_year: float = TRADING_DAYS,
    decide: Decision | None = None,
) -> Calibration:
    """Measure `decide` (default: the joint test of the best Sharpe ratio, with no blocking doubt).

    To bound the cost, a large family is stood in for by evenly spaced trials, with the rest only counted,
    which understates power if they are correlated. A long one is first summed over short runs of periods.
    """
    check_level(alpha)
    as_count(counted, panel.trials)
    for name, value in (("annual_sharpe", annual_sharpe), ("periods_per_year", periods_per_year)):
        if not 0 < value < np.inf:
            raise InvalidError(f"{name} must be a positive number, not {value}.", field=name)
    periods = min(panel.periods, MAX_PERIODS)
    trials = spaced(usable_trials(moments), min(MAX_TRIALS, MAX_CELLS // periods))
    values = gather(panel, block_sums, periods, trials=trials)
    count, mean, _ = centre(values)
    sample = ArrayPanel(values - mean[:, None])
    # Twice the test's own block length, so that the test meets dependence that it could miss.
    blocks = max(MIN_BLOCKS, choose_blocks(sample, describe(sample), None, 1).blocks // 2)
    shifts = moments.sd[trials] / periods_per_year**0.5 * moments.observations[trials] / count
    errors = np.nan_to_num(block_t(block_sums(sample.values, blocks))[1]) / count
    sharpe_per_error = float(np.median(errors / shifts))
    bits = Design(seed, repetitions).bits(purpose=3)
    orders = draw(bits, repetitions, blocks + 1, np.array([len(trials)] + [blocks] * blocks))
    decide = decide or partial(_joint_decision, counted, alpha, two_sided, periods_per_year * periods / panel.periods)
    world = _World(sample.values, trials, shifts, block_edges(periods, blocks), orders, decide)
    return _measure(world, annual_sharpe, sharpe_per_error)


def usable_trials(moments: Moments) -> Index:
    if not len(usable := np.flatnonzero(moments.varies & (moments.nonzero >= MIN_BLOCKS))):
        raise UnavailableError(f"Calibration needs a varying series with {MIN_BLOCKS} non-zero observations.")
    return usable


def replicates_for(alpha: float) -> int:
    return min(MOST_REPLICATES, max(FEWEST_REPLICATES, round(EXCEEDANCES / alpha) - 1))


def _measure(world: _World, annual_sharpe: float, sharpe_per_error: float) -> Calibration:
    repetitions = len(world.orders)
    if not sharpe_per_error > 0:
        raise UnavailableError("Most series have the same sum in every block, so they have no standard error.")
    null, (detection, location) = world.rates(0, repetitions)[0], world.rates(annual_sharpe, repetitions)
    detectable = _detectable(world, sharpe_per_error, (repetitions + 1) // 2)
    return Calibration(
        null_rate=null,
        null_error=_error(null, repetitions),
        detection_rate=detection,
        detection_error=_error(detection, repetitions),
        location_rate=location,
        location_error=_error(location, repetitions),
        annual_sharpe=annual_sharpe,
        effect=annual_sharpe / sharpe_per_error,
        detectable_annual_sharpe=None if detectable is None else detectable * sharpe_per_error,
        detectable_effect=detectable,
        repetitions=repetitions,
        trials=len(world.trials),
    )


def _error(rate: float, repetitions: int) -> float:
    """With one pass and one failure added (Laplace), so that a rate of 0 or 1 is not shown as exact."""
    smoothed = (rate * repetitions + 1) / (repetitions + 2)
    return float(np.sqrt(smoothed * (1 - smoothed) / repetitions))


def _joint_decision(
    counted: int, alpha: float, two_sided: bool, periods_per_year: float, panel: Panel, _: Index, seed: int
) -> int | None:
    moments = describe(panel)
    winner = int(np.argmax(np.nan_to_num(np.abs(moments.sharpe) if two_sided else moments.sharpe, nan=-np.inf)))
    test = joint_test(
        panel, moments, winner, counted, replicates_for(alpha), seed, None, two_sided, alpha, periods_per_year
    )
    return winner if test.adjusted_p[winner] <= alpha and not test.blocked else None


def _detectable(world: _World, sharpe_per_error: float, repetitions: int) -> float | None:
    """In standard errors. Bisect on a log scale, over the same histories each time, then interpolate."""
    missed, missed_rate, found, found_rate = SMALLEST_EFFECT, 0.0, LARGEST_EFFECT, None
    for _ in range(HALVINGS):
        effect = float(np.sqrt(missed * found))
        rate = world.rates(effect * sharpe_per_error, repetitions)[1]
        if rate >= WANTED_POWER:
            found, found_rate = effect, rate
        else:
            missed, missed_rate = effect, rate
    return None if found_rate is None else float(np.interp(WANTED_POWER, (missed_rate, found_rate), (missed, found)))
