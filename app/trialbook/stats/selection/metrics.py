"""The metrics of a selection rule, from totals that add up over blocks, so that replicates share the code."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from trialbook.errors import InvalidError
from trialbook.stats.moments import bartlett_terms, describe, newey_west_bandwidth
from trialbook.stats.panel import ArrayPanel, Floats, Index, Panel, gather, ratio, strips

# The totals behind each metric. `fall` is the deepest drop in log wealth, which does not add up.
TOTALS = {
    "observations": ("count",),
    "nonzero": ("nonzero",),
    "mean": ("count", "sum"),
    "sharpe": ("count", "sum", "squares"),
    "t": ("count", "sum", "squares"),
    "newey_west_t": ("count", "sum", "bartlett"),
    "sortino": ("count", "sum", "downside"),
    "hit_rate": ("nonzero", "wins"),
    "max_drawdown": ("count", "fall"),
    "calmar": ("count", "growth", "fall"),
}
# Losing everything, or more, leaves this much log wealth.
RUIN = -40.0
# The exponential of a little more than this overflows.
LARGEST_GROWTH = 700
# The columns of `path_summary`.
PATH = ("growth", "high", "low", "fall")


def measure(panel: Panel, metric_names: Iterable[str], periods_per_year: float = 1.0) -> dict[str, Floats]:
    """Per-trial arrays of the named metrics (also `nonzero` and `t`), NaN for none. `score` is all NaN.

    Sharpe and Sortino are annualised. Drawdown is compounded, as a positive fraction; Calmar is compound
    annual growth over it. The hit rate is the share of non-zero observations that are gains. A trial that
    gains and never loses has an infinite Sortino and Calmar, unless it is constant.
    """
    names = sorted(set(metric_names))
    if unknown := [name for name in names if name not in TOTALS and name != "score"]:
        raise InvalidError(f"Unknown metric {unknown[0]!r}: use one of {', '.join(TOTALS)}.", field="metric")
    if not periods_per_year > 0:
        raise InvalidError("periods_per_year must be positive.", field="periods_per_year")
    if not names:
        return {}
    return dict(zip(names, gather(panel, _measure_tile, names, periods_per_year).T.copy(), strict=True))


def from_totals(name: str, totals: Mapping[str, Floats], periods_per_year: float) -> Floats:
    """One metric from its `TOTALS`, which may have any shape."""
    if name in ("nonzero", "observations"):
        return totals[TOTALS[name][0]]
    if name == "hit_rate":
        return ratio(totals["wins"], totals["nonzero"])
    count = totals["count"]
    if name in ("max_drawdown", "calmar"):
        drawdown = np.where(count > 0, -np.expm1(-totals["fall"]), np.nan)
        if name == "max_drawdown":
            return drawdown
        annual_growth = ratio(totals["growth"], count) * periods_per_year
        return _reward(np.expm1(np.minimum(annual_growth, LARGEST_GROWTH)), drawdown)
    mean = ratio(totals["sum"], count)
    if name == "mean":
        return mean
    if name == "sortino":
        return _reward(mean * periods_per_year**0.5, np.sqrt(ratio(totals["downside"], count)))
    if name == "newey_west_t":
        # The windows are of values, not deviations, so the part that the mean gives them comes off.
        variance = totals["bartlett"] - (newey_west_bandwidth(count) + 1) * totals["sum"] * mean
        return ratio(totals["sum"], np.sqrt(np.maximum(variance, 0)))
    variance = ratio(totals["squares"] - totals["sum"] * mean, count - 1)
    return np.asarray(mean * np.sqrt(ratio(count if name == "t" else periods_per_year, variance)))


def terms(total: str, values: Floats, original: Floats) -> Floats:
    """Each period's part in an additive total. `values` is `original`, perhaps centred, with gaps at 0."""
    parts: dict[str, Callable[[], Floats]] = {
        "count": lambda: 1.0 - np.isnan(original),
        "nonzero": lambda: np.where(np.abs(original) > 0, 1.0, 0.0),
        "wins": lambda: 1.0 * ((values > 0) & (original != 0)),
        "sum": lambda: values,
        "squares": lambda: values * values,
        "downside": lambda: np.minimum(values, 0) ** 2,
        "growth": lambda: np.log1p(values, out=np.full(values.shape, RUIN), where=values > -1),
        "bartlett": lambda: _centred_windows(values, terms("count", values, original).sum(axis=1)),
    }
    return parts[total]()


def path_summary(growth: Floats) -> Floats:
    """Trials x 4, in log wealth from a start of zero: the end, the high, the low and the deepest fall."""
    path = np.zeros((len(growth), growth.shape[1] + 1))
    np.cumsum(growth, axis=1, out=path[:, 1:])
    peak = np.maximum.accumulate(path, axis=1)
    return np.column_stack([path[:, -1], peak[:, -1], path.min(axis=1), (peak - path).max(axis=1)])


def deepest_fall(summaries: Sequence[Floats], drawn: Index) -> Floats:
    """Replicates x trials: the fall over blocks laid end to end as `drawn`, from their path summaries."""
    end, high, low, inside = summaries
    below_peak = np.zeros((len(drawn), end.shape[1]))
    fall = below_peak.copy()
    for block in drawn.T:
        np.maximum(fall, np.maximum(inside[block], below_peak - low[block]), out=fall)
        np.maximum(below_peak, high[block], out=below_peak)
        below_peak -= end[block]
    return fall


def _centred_windows(values: Floats, count: Floats) -> Floats:
    """Each period's part in the long-run variance: the square of the moving sum that is centred on it."""
    bandwidth, windows = newey_west_bandwidth(count), np.empty(values.shape)
    for lags in np.unique(bandwidth):
        chosen = bandwidth == lags
        windows[chosen] = bartlett_terms(values[chosen], lags)[:, lags // 2 : lags // 2 + values.shape[1]]
    return windows


def _reward(gain: Floats, risk: Floats) -> Floats:
    """Gain over risk, which is infinite for a gain that ran no risk."""
    return np.where((risk == 0) & (gain > 0), np.inf, ratio(gain, risk))


@np.errstate(over="ignore", invalid="ignore")
def _measure_tile(tile: Floats, names: list[str], periods_per_year: float) -> Floats:
    return np.concatenate([_measure_strip(tile[rows], names, periods_per_year) for rows in strips(*tile.shape)])


def _measure_strip(tile: Floats, names: list[str], periods_per_year: float) -> Floats:
    # Observed Sharpe and t come from deviations, as in the report: raw totals lose digits on a flat series.
    moments = describe(ArrayPanel(tile))
    known = {
        "observations": moments.observations,
        "nonzero": moments.nonzero,
        "mean": moments.mean,
        "sharpe": moments.sharpe * periods_per_year**0.5,
        "t": moments.t,
        "newey_west_t": moments.newey_west_t,
        "score": np.full(len(tile), np.nan),
    }
    for name in set(names) - known.keys():
        values = np.where(np.isnan(tile), 0, tile)
        totals = {total: _whole(total, values, tile) for total in TOTALS[name]}
        value = from_totals(name, totals, periods_per_year)
        known[name] = np.where(moments.varies, value, np.nan) if name in ("sortino", "calmar") else value
    return np.column_stack([known[name] for name in names]).astype(np.float64)


def _whole(total: str, values: Floats, tile: Floats) -> Floats:
    if total == "fall":
        return path_summary(terms("growth", values, tile))[:, PATH.index("fall")]
    return np.asarray(terms(total, values, tile).sum(axis=1))
