"""Searches whose true Sharpe ratios are known: each draws returns, and says what its pick is really worth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal

from trialbook.stats.panel import Floats

Random = np.random.Generator
YEARS = 5


@dataclass(frozen=True)
class Drawn:
    """`returns` is periods x trials, with unit variance. `truth` is the winner's annual Sharpe ratio."""

    returns: Floats
    winner: int
    truth: float
    periods_per_year: int
    adaptive: bool = False
    counted: int | None = None


def sharpes(returns: Floats) -> Floats:
    return np.nanmean(returns, axis=0) / np.nanstd(returns, axis=0, ddof=1)


def _best(noise: Floats, truths: Floats, per_year: int, adaptive: bool = False) -> Drawn:
    returns = noise + truths / per_year**0.5
    winner = int(np.argmax(sharpes(returns)))
    return Drawn(returns, winner, float(truths[winner]), per_year, adaptive)


def grid(random: Random, per_year: int, edge=0.0, having=None, spread=0.0, correlation=0.0, trials=100) -> Drawn:
    """So many trials (by default all), in random places, have the edge."""
    shape = (YEARS * per_year, trials)
    noise = correlation**0.5 * random.standard_normal((shape[0], 1))
    noise = noise + (1 - correlation) ** 0.5 * random.standard_normal(shape)
    truths = edge * (random.permutation(trials) < (having or trials)) + spread * random.standard_normal(trials)
    return _best(noise, truths, per_year)


def hill_climb(random: Random, per_year: int, steps=60) -> Drawn:
    """Flip the sign of one noise feature at a time, and keep each flip that raises the Sharpe ratio."""
    features = random.standard_normal((steps, YEARS * per_year)) / steps**0.5
    tried = [best := features.sum(axis=0)]
    for feature in features[1:]:
        tried.append(best - 2 * feature)
        best = max(best, tried[-1], key=sharpes)
    return _best(np.column_stack(tried), np.zeros(steps), per_year, adaptive=True)


def ensemble(random: Random, per_year: int, trials=200) -> Drawn:
    """The mean of the best five of many worthless trials, recorded as one more."""
    noise = random.standard_normal((YEARS * per_year, trials))
    blend = noise[:, np.argsort(sharpes(noise))[-5:]].sum(axis=1) / 5**0.5
    return Drawn(np.column_stack([noise, blend]), trials, 0.0, per_year, adaptive=True)


def late_idea(random: Random, per_year: int) -> Drawn:
    """After 900 worthless trials come 20 variants of an idea that is worth 3."""
    noise, variants = grid(random, per_year, trials=900), grid(random, per_year, correlation=0.9, trials=20)
    return _best(np.hstack([noise.returns, variants.returns]), np.repeat([0.0, 3.0], [900, 20]), per_year, True)


def clusters(random: Random, per_year: int) -> Drawn:
    """Ten ideas with true Sharpe ratios of deviation 0.5, and ten close variants of each."""
    noise = np.hstack([grid(random, per_year, correlation=0.9, trials=10).returns for _ in range(10)])
    return _best(noise, np.repeat(0.5 * random.standard_normal(10), 10), per_year)


def persistent(random: Random, per_year: int, rho=0.6) -> Drawn:
    noise = signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], grid(random, per_year).returns, axis=0)
    return _best(noise, np.zeros(100), per_year)


def skewed(random: Random, per_year: int) -> Drawn:
    return _best(1 - random.exponential(size=(YEARS * per_year, 100)), np.zeros(100), per_year)


def ragged(random: Random, per_year: int) -> Drawn:
    """Each trial has a random stretch of two to five years, and a true 0.8."""
    noise = grid(random, per_year).returns
    length = random.integers(2 * per_year, len(noise), 100)
    place = np.arange(len(noise))[:, None] - random.integers(0, len(noise) - length)
    return _best(np.where((place >= 0) & (place < length), noise, np.nan), np.full(100, 0.8), per_year)


def with_losers(random: Random, per_year: int, losers=25) -> Drawn:
    """Some trials lose heavily, as those that trade too much do."""
    truths = -random.uniform(1, 6, 100) * (random.permutation(100) < losers)
    return _best(grid(random, per_year).returns, truths, per_year)


def winner_only(random: Random, per_year: int, **world) -> Drawn:
    whole = grid(random, per_year, trials=200, **world)
    return Drawn(whole.returns[:, [whole.winner]], 0, whole.truth, per_year, counted=200)


World = Callable[[Random, int], Drawn]
SEVEN: dict[str, World] = {
    "All 0": grid,
    "One 1.5": partial(grid, edge=1.5, having=1),
    "Ten 1.0": partial(grid, edge=1.0, having=10),
    "Normal, deviation 0.5": partial(grid, spread=0.5),
    "All 0.8": partial(grid, edge=0.8),
    "All 0, correlation 0.9": partial(grid, correlation=0.9),
    "All 0.8, correlation 0.9": partial(grid, edge=0.8, correlation=0.9),
}
OTHERS: dict[str, World] = {
    "A 60-step hill climb on noise": hill_climb,
    "The mean of the best 5 of 200, all 0": ensemble,
    "One 3": partial(grid, edge=3.0, having=1),
    "One 1.5, correlation 0.9": partial(grid, edge=1.5, having=1, correlation=0.9),
    "Ten ideas, deviation 0.5, with ten variants each": clusters,
    "All 0, but 25 that lose 1 to 6": with_losers,
    "All 0, AR(1) 0.6": persistent,
    "All 0, skew -2": skewed,
    "All 0.8, ragged": ragged,
    "All 0, only the best of 200 kept": winner_only,
    "One 3, only the best of 200 kept": partial(winner_only, edge=3.0, having=1),
}
LARGE: dict[str, World] = {
    "All 0, 2,000 trials": partial(grid, trials=2000),
    "All 0.8, 2,000 trials": partial(grid, edge=0.8, trials=2000),
    "One 3, 2,000 trials": partial(grid, edge=3.0, having=1, trials=2000),
    "A 1,000-step hill climb on noise": partial(hill_climb, steps=1000),
    "The mean of the best 5 of 2,000, all 0": partial(ensemble, trials=2000),
    "20 variants of a true 3, after 900 worthless": late_idea,
}
