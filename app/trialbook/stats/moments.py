"""What each trial's own series says, in one pass over a panel."""

from dataclasses import dataclass, fields

import numpy as np

from trialbook.stats.panel import Floats, Index, Mask, Panel, gather, ratio, strips

# A spread this small beside the mean is rounding error in a constant series.
FLAT = 1e-10
# Past this size a fourth power overflows, so the series is degenerate.
HUGE = 1e60
# A series of one sign looks like prices if its mean is this many times its spread: no return comes near...
LEVEL_SHARPE = 10
# ...or if it is as persistent as a random walk and as large as a level. Overlapping returns are as persistent as
# prices, but far smaller.
LEVEL_AUTOCORRELATION = 0.9
LEVEL_MEAN = 0.25


@dataclass(frozen=True)
class Outline:
    """The least that a resample needs to know about each trial. NaN is "none"."""

    observations: Index
    mean: Floats
    sd: Floats
    autocorrelation: Floats

    @property
    def varies(self) -> Mask:
        """False for a degenerate trial: one that is empty, constant or a single observation."""
        return ~np.isnan(self.autocorrelation)

    @property
    def sharpe(self) -> Floats:
        """Mean over standard deviation (with n - 1), per period."""
        return ratio(self.mean, self.sd)

    @property
    def t(self) -> Floats:
        return self.sharpe * np.sqrt(self.observations)


@dataclass(frozen=True)
class Moments(Outline):
    """Per-trial arrays. Skewness and raw kurtosis are population moments; lags skip missing periods."""

    nonzero: Index
    skewness: Floats
    kurtosis: Floats
    newey_west_t: Floats
    bandwidth: Index
    minimum: Floats
    maximum: Floats

    @property
    def looks_like_prices(self) -> Mask:
        """Series that never change sign and barely move from one period to the next, as levels do."""
        one_sign = (self.minimum > 0) | (self.maximum < 0)
        wandering = (self.autocorrelation > LEVEL_AUTOCORRELATION) & (np.abs(self.mean) > LEVEL_MEAN)
        return one_sign & ((np.abs(self.sharpe) > LEVEL_SHARPE) | wandering)


def describe(panel: Panel) -> Moments:
    """The moments of every trial. A degenerate trial has NaN for each ratio."""
    columns = dict(zip((field.name for field in fields(Moments)), gather(panel, _describe_tile).T, strict=True))
    counts = {name: columns[name].astype(np.intp) for name in ("observations", "nonzero", "bandwidth")}
    return Moments(**(columns | counts))


def outline(panel: Panel) -> Outline:
    """The part of `describe` that takes a fraction of its time."""
    observations, *rest = gather(panel, _outline_tile).T
    return Outline(observations.astype(np.intp), *rest)


def newey_west_bandwidth(observations: Floats) -> Index:
    """Newey and West's (1994) rule for Bartlett weights: floor(4 (T / 100)^(2/9))."""
    return np.floor(4 * (observations / 100) ** (2 / 9)).astype(np.intp)


def bartlett_terms(deviations: Floats, lags: int) -> Floats:
    """Squared moving sums, trials x (periods + lags), whose total is T times the long-run variance.

    Two periods k apart share lags + 1 - k windows, which is the Bartlett weight, so the cost does not grow
    with the bandwidth.
    """
    trials, periods = deviations.shape
    running = np.zeros((trials, periods + 2 * lags + 1))
    np.cumsum(deviations, axis=1, out=running[:, lags + 1 : periods + lags + 1])
    running[:, periods + lags + 1 :] = running[:, periods + lags, None]
    windows = running[:, lags + 1 :] - running[:, : periods + lags]
    windows *= windows
    windows /= lags + 1
    return windows


def dot(left: Floats, right: Floats) -> Floats:
    """Row by row inner products, summed in an order that does not depend on BLAS."""
    return np.asarray(np.einsum("kt,kt->k", left, right))


def centre(tile: Floats) -> tuple[Floats, Floats, Floats]:
    """Observations, mean, and deviations from it: moved up over any gaps, then padded with zeros."""
    total = np.einsum("kt->k", tile)
    if not np.isnan(total).any():
        count = np.full(len(tile), float(tile.shape[1]))
        mean = ratio(total, count)
        return count, mean, tile - mean[:, None]
    present = ~np.isnan(tile)
    count = present.sum(axis=1).astype(np.float64)
    filled = np.arange(tile.shape[1]) < count[:, None]
    packed = np.zeros(tile.shape)
    packed[filled] = tile[present]
    mean = ratio(packed.sum(axis=1), count)
    return count, mean, np.subtract(packed, mean[:, None], out=packed, where=filled)


def _spread(count: Floats, mean: Floats, deviations: Floats) -> tuple[Floats, Floats, Floats]:
    """The sum of squares (NaN if degenerate), standard deviation and lag-1 autocorrelation."""
    squares = dot(deviations, deviations)
    sd = np.sqrt(ratio(squares, count - 1))
    sd[sd <= FLAT * np.abs(mean)] = 0
    sd[sd > HUGE] = np.nan
    squares[~(sd > 0)] = np.nan
    return squares, sd, dot(deviations[:, 1:], deviations[:, :-1]) / squares


@np.errstate(over="ignore", invalid="ignore")
def _outline_tile(tile: Floats) -> Floats:
    periods, total, raw = tile.shape[1], tile @ np.ones(tile.shape[1]), dot(tile, tile)
    # Raw sums save a copy of the tile, and lose no digits while every mean is smaller than its spread.
    if ((2 * total**2 < periods * raw) & (raw < HUGE)).all():
        mean, squares = total / periods, raw - total**2 / periods
        lagged = dot(tile[:, 1:], tile[:, :-1]) - mean * (total + mean - tile[:, 0] - tile[:, -1])
        return np.column_stack([np.full(len(tile), periods), mean, np.sqrt(squares / (periods - 1)), lagged / squares])
    count, mean, deviations = centre(tile)
    return np.column_stack([count, mean, *_spread(count, mean, deviations)[1:]])


@np.errstate(over="ignore", invalid="ignore")
def _describe_tile(tile: Floats) -> Floats:
    return np.concatenate([_describe_strip(np.ascontiguousarray(tile[rows])) for rows in strips(*tile.shape)])


def _describe_strip(tile: Floats) -> Floats:
    count, mean, deviations = centre(tile)
    squares, sd, autocorrelation = _spread(count, mean, deviations)
    bandwidth = newey_west_bandwidth(count)
    squared = deviations * deviations
    return np.column_stack(
        [
            count,
            mean,
            sd,
            autocorrelation,
            count - (tile == 0).sum(axis=1),
            ratio(dot(squared, deviations) * np.sqrt(count), squares**1.5),
            ratio(dot(squared, squared) * count, squares**2),
            np.where(sd > 0, ratio(mean * count, np.sqrt(_long_run(deviations, bandwidth))), np.nan),
            bandwidth,
            np.fmin.reduce(tile, axis=1, initial=np.nan),
            np.fmax.reduce(tile, axis=1, initial=np.nan),
        ]
    )


def _long_run(deviations: Floats, bandwidth: Index) -> Floats:
    total = np.empty(len(deviations))
    for lags in np.unique(bandwidth):
        chosen = bandwidth == lags
        total[chosen] = bartlett_terms(deviations if chosen.all() else deviations[chosen], lags).sum(axis=1)
    return total
