"""Seeded families with no edge, on which every discovery is false."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from trialbook.stats.panel import Floats

Shape: TypeAlias = tuple[int, int]
Process: TypeAlias = Callable[[Generator, Shape], Floats]

PREDICTORS = Path(__file__).resolve().parents[2] / "shared" / "data" / "cz_returns.csv"
# Draws are in units of about one standard deviation; this makes them the size of daily returns.
SCALE = 0.01


@dataclass(frozen=True)
class Null:
    """`shape` is periods x trials run, and `declared` the size of the space if larger.

    If `winner_only`, every trial is run but only the best by Sharpe ratio records its series. `in_days`
    marks a process whose rates are daily, so that a month of it is the sum of its days.
    """

    process: Process
    shape: Shape = (1000, 100)
    declared: int = 0
    winner_only: bool = False
    in_days: bool = False

    @property
    def counted(self) -> int:
        return max(self.declared, self.shape[1])

    def draw(self, seed: int) -> Floats:
        """Periods x trials of returns, NaN if missing."""
        return SCALE * self.process(np.random.default_rng(seed), self.shape)


def gaussian(random: Generator, shape: Shape, correlation: float = 0.0) -> Floats:
    shared = random.standard_normal((shape[0], 1))
    return math.sqrt(correlation) * shared + math.sqrt(1 - correlation) * random.standard_normal(shape)


def student(random: Generator, shape: Shape) -> Floats:
    return random.standard_t(4, shape) / math.sqrt(2)


def skewed(random: Generator, shape: Shape) -> Floats:
    """A mirrored exponential: skewness -2."""
    return 1 - random.standard_exponential(shape)


def crashes(random: Generator, shape: Shape, rate: float = 0.02) -> Floats:
    """Small steady gains, all given back in rare crashes."""
    return 0.1 * (1 - (random.random(shape) < rate) / rate) + 0.1 * random.standard_normal(shape)


def autoregressive(random: Generator, shape: Shape, rho: float | Floats) -> Floats:
    values = random.standard_normal(shape)
    values[1:] *= np.sqrt(1 - np.square(rho))
    # Each pass adds in the shocks of twice as many earlier periods.
    for lag in 2 ** np.arange((shape[0] - 1).bit_length()):
        values[lag:] += np.power(rho, lag) * values[:-lag]
    return values


def some_autoregressive(random: Generator, shape: Shape) -> Floats:
    return autoregressive(random, shape, np.where(np.arange(shape[1]) % 10 == 0, 0.6, 0))


def overlapping(random: Generator, shape: Shape, horizon: int) -> Floats:
    running = random.standard_normal((shape[0] + horizon, shape[1])).cumsum(axis=0)
    return np.asarray((running[horizon:] - running[:-horizon]) / math.sqrt(horizon))


def stochastic_volatility(random: Generator, shape: Shape) -> Floats:
    return np.exp(0.5 * autoregressive(random, (shape[0], 1), 0.98)) * random.standard_normal(shape)


def option_sellers(random: Generator, shape: Shape) -> Floats:
    """Each trades on 0.5% to 5% of days, and loses nine premiums on one trade in ten."""
    trades = random.random(shape) < random.uniform(0.005, 0.05, shape[1])
    return np.where(trades, crashes(random, shape, rate=0.1), 0)


def ragged(random: Generator, shape: Shape, process: Process) -> Floats:
    """Each trial lives for a tenth of the calendar."""
    age = np.arange(shape[0])[:, None] - random.integers(0, shape[0] - shape[0] // 10 + 1, shape[1])
    return np.where((age >= 0) & (age < shape[0] // 10), process(random, shape), np.nan)


def seasonal(random: Generator, shape: Shape) -> Floats:
    """Each shock returns twelve periods later, and nothing shows at a shorter lag."""
    shocks = random.standard_normal((shape[0] + 12, shape[1]))
    return shocks[12:] + 0.8 * shocks[:-12]


def drifting(random: Generator, shape: Shape, size: float = 0.1, rho: float = 0.99) -> Floats:
    return random.standard_normal(shape) + size * autoregressive(random, shape, rho)


def long_memory(random: Generator, shape: Shape, d: float) -> Floats:
    """Fractionally integrated noise, with three records' worth of history before the first period."""
    size = 4 * shape[0]
    weights = np.cumprod(np.concatenate([[1], (np.arange(size - 1) + d) / np.arange(1, size)]))
    spectrum = np.fft.rfft(random.standard_normal((shape[1], size))) * np.fft.rfft(weights)
    return np.fft.irfft(spectrum, size)[:, : shape[0]].T


def beside_crashes(random: Generator, shape: Shape, prone: int = 10, rate: float = 0.02) -> Floats:
    """Gaussian trials, then some that crash."""
    return np.hstack([gaussian(random, (shape[0], shape[1] - prone)), crashes(random, (shape[0], prone), rate)])


def monthly(random: Generator, shape: Shape, process: Process) -> Floats:
    """Sums of 21 days, rescaled to the size of one."""
    days = process(random, (21 * shape[0], shape[1]))
    return np.asarray(days.reshape(shape[0], 21, shape[1]).sum(axis=1) / math.sqrt(21))


def trading_rules(random: Generator, shape: Shape) -> Floats:
    """Moving-average crossovers, half long-short and half long-only, on S&P 500 returns with random signs."""
    returns = _sp500()[-shape[0] - 250 :] * random.choice([-1, 1], shape[0] + 250)
    running = np.cumsum(np.cumprod(1 + returns))
    yesterday = np.arange(249, len(returns) - 1)[:, None]
    rule = np.arange(shape[1])
    fast, slow = 1 + 3 * (rule // 2 % 5), 20 + 22 * (rule // 10 % 10)
    averages = [(running[yesterday] - running[yesterday - days]) / days for days in (fast, slow)]
    return np.asarray(np.where(averages[0] > averages[1], 1, -(rule % 2)) * returns[250:, None] / SCALE)


def predictors(random: Generator, shape: Shape) -> Floats:
    """Chen and Zimmermann's ragged monthly returns. One sign a month keeps their correlation."""
    return np.asarray(_predictors() * random.choice([-1, 1], (shape[0], 1)))


@cache
def _sp500() -> Floats:
    from arch.data import sp500

    prices = sp500.load()["Adj Close"].to_numpy(dtype=np.float64)
    return np.asarray(prices[1:] / prices[:-1] - 1)


@cache
def _predictors() -> Floats:
    return np.genfromtxt(PREDICTORS, delimiter=",", skip_header=1)[:, 1:]


NULLS = {
    "gaussian": Null(gaussian),
    "correlation 0.9": Null(partial(gaussian, correlation=0.9)),
    "student t4": Null(student),
    "ar 0.3": Null(partial(autoregressive, rho=0.3)),
    "ar 0.6": Null(partial(autoregressive, rho=0.6)),
    "overlapping 10": Null(partial(overlapping, horizon=10)),
    "one in ten ar 0.6": Null(some_autoregressive),
    "skew -2": Null(skewed),
    "crashes": Null(crashes, in_days=True),
    "stochastic volatility": Null(stochastic_volatility),
    "ar 0.3, T=36": Null(partial(autoregressive, rho=0.3), (36, 100)),
    "overlapping 12, T=120": Null(partial(overlapping, horizon=12), (120, 100)),
    "overlapping 21, T=250": Null(partial(overlapping, horizon=21), (250, 100)),
    "one trial, ar 0.6, T=60": Null(partial(autoregressive, rho=0.6), (60, 1)),
    "option sellers": Null(option_sellers, in_days=True),
    "ragged, ar 0.3": Null(partial(ragged, process=partial(autoregressive, rho=0.3)), (600, 100)),
    "ragged, skewed": Null(partial(ragged, process=skewed), (600, 100)),
    "space of a million, skewed": Null(skewed, declared=10**6),
    "space of a million, crashes": Null(crashes, declared=10**6),
    "winner only, skewed, T=500": Null(skewed, (500, 200), winner_only=True),
    "winner only, crashes, T=500": Null(crashes, (500, 200), winner_only=True, in_days=True),
    "season of 12, T=120": Null(seasonal, (120, 50)),
    "half crash on 1% of days, T=500": Null(partial(beside_crashes, prone=25, rate=0.01), (500, 50)),
    "drifting mean": Null(drifting),
    "drifting mean, T=120": Null(partial(drifting, size=0.3, rho=0.9), (120, 50)),
    "one trial, long memory 0.1": Null(partial(long_memory, d=0.1), (1000, 1)),
    "one trial, crashes on 0.5% of days, T=500": Null(partial(crashes, rate=0.005), (500, 1), in_days=True),
    "long memory 0.1": Null(partial(long_memory, d=0.1)),
    "long memory 0.3": Null(partial(long_memory, d=0.3)),
    "one trial, crashes, T=36": Null(crashes, (36, 1)),
    "one trial, crashes, T=60": Null(crashes, (60, 1)),
    "winner only, skewed, T=120": Null(skewed, (120, 200), winner_only=True),
    "winner only, crashes, T=120": Null(crashes, (120, 200), winner_only=True),
    "beside ten crash-prone, T=250": Null(beside_crashes, (250, 11)),
}
if find_spec("arch"):
    NULLS["S&P 500 rules, random signs"] = Null(trading_rules)
if PREDICTORS.exists():
    NULLS["real predictors, random signs"] = Null(predictors, (1152, 207))
