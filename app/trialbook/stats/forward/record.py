"""Running sums over a series: all that the forward test remembers of the past."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trialbook.stats.panel import Floats
from trialbook.stats.sharpe import sharpe_variance

# A quarter of daily returns. Dependence beyond it is extrapolated.
LAGS = 64


def running(start: Any, steps: Floats, combine: np.ufunc = np.add) -> Floats:
    """`start`, then the total after each step. It adds in order, so no split into batches changes a digit."""
    return np.asarray(combine.accumulate(np.concatenate([[start], steps]), axis=0))


def divide(top: Any, bottom: Any) -> Floats:
    """Zero where `bottom` is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


@dataclass(frozen=True)
class Sums:
    """Each field has one row for each moment in time. `products` has a column for each lag."""

    count: Floats
    active: Floats
    total: Floats
    squares: Floats
    cubes: Floats
    fourths: Floats
    lowest: Floats
    highest: Floats
    products: Floats
    squared_products: Floats

    @classmethod
    def empty(cls) -> "Sums":
        zero, lags = np.zeros(1), np.zeros((1, LAGS))
        return cls(zero, zero, zero, zero, zero, zero, zero, zero, lags, lags)

    def extended(self, recent: Floats, values: Floats) -> "Sums":
        """The last row, then a row after each of `values`. `recent` holds the `LAGS` values before them."""
        earlier = sliding_window_view(np.concatenate([recent, values]), LAGS)[:-1, ::-1]
        products = earlier * values[:, None]
        return Sums(
            count=running(self.count[-1], np.ones(len(values))),
            active=running(self.active[-1], np.abs(np.sign(values))),
            total=running(self.total[-1], values),
            squares=running(self.squares[-1], values * values),
            cubes=running(self.cubes[-1], values * values * values),
            fourths=running(self.fourths[-1], np.square(values * values)),
            lowest=running(self.lowest[-1], values, np.minimum),
            highest=running(self.highest[-1], values, np.maximum),
            products=running(self.products[-1], products),
            squared_products=running(self.squared_products[-1], products * products),
        )

    def last(self) -> "Sums":
        return Sums(*(getattr(self, field.name)[-1:].copy() for field in fields(self)))

    @property
    def mean(self) -> Floats:
        return divide(self.total, self.count)

    @property
    def variance(self) -> Floats:
        return variance(self.count, self.total, self.squares)

    def sharpe_noise(self, sharpe: Floats | float) -> Floats:
        """How much noisier than the mean a Sharpe ratio of this size per period is, as a variance ratio of at least 1.

        A rare loss lowers the mean and raises the volatility at once, so the two errors add.
        """
        mean, spread = self.mean, np.sqrt(self.variance)
        second, third, fourth = (divide(sums, self.count) for sums in (self.squares, self.cubes, self.fourths))
        skewness = divide(third - 3 * mean * second + 2 * mean**3, spread**3)
        kurtosis = divide(fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4, spread**4)
        return np.fmax(sharpe_variance(sharpe, skewness, kurtosis), 1)


def variance(count: Floats, total: Floats, squares: Floats) -> Floats:
    """Zero for a constant series, whatever rounding leaves."""
    spread = squares - divide(total * total, count)
    return divide(np.where(spread > 1e-12 * squares, spread, 0), count - 1)
