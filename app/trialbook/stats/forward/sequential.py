"""The forward test: a small state that advances an observation at a time, and the same over a whole series.

It tests by betting (Ville, 1939; Waudby-Smith and Ramdas, 2024). With no edge, wealth staked on each next return
reaches 1 / alpha with a chance of at most alpha, whatever the skew and the volatility. Autocorrelation would let
it swing further, so its log is divided by the long-run variance ratio, which can only weaken the evidence.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from trialbook.errors import InvalidError
from trialbook.stats.forward import bets, decay, dependence
from trialbook.stats.forward.confidence import sharpe_interval
from trialbook.stats.forward.path import ForwardPath
from trialbook.stats.forward.record import LAGS, Sums, divide, running, variance
from trialbook.stats.panel import Floats

# In the volatility that sizes the bets, the development series weighs as at most this many observations.
MEMORY = 250
# Observations taken at once: their table of lags then stays in the processor's cache.
_BATCH = 512
# Evidence is capped here, so that it and its p are ordinary floats.
_MAX_LOG = 700.0


@dataclass(frozen=True)
class ForwardState:
    """All that the test needs of its past, in about three kilobytes. `known` sums the development series too."""

    periods_per_year: float
    budget: float
    chances: int
    wandering: float
    development: Sums
    known: Sums
    recent: Floats
    log_wealth: Floats = field(default_factory=lambda: np.zeros(len(bets.SHARPES)))
    log_peak: float = 0.0
    detector: decay.Detector = field(default_factory=decay.Detector)
    decayed: bool = False
    # The count, sum and sum of squares of the forward returns, and the sum that was budgeted.
    count: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    budgeted: float = 0.0

    @classmethod
    def start(
        cls,
        development: ArrayLike | None,
        periods_per_year: float,
        budget: float | None = None,
        chances: int = 1,
        wandering: float = 1.0,
    ) -> "ForwardState":
        """`budget` is the annual Sharpe ratio that the decay alarm expects: by default the development series' own,
        and never below zero. `chances` is the number of trials that the pick was the best of. `wandering` is
        from `dependence.wandering`, and multiplies the variance ratio."""
        if not 0 < periods_per_year < math.inf:
            raise InvalidError("periods_per_year must be a positive number, such as 252.", "periods_per_year")
        if chances < 1 or (budget is not None and not math.isfinite(budget)):
            raise InvalidError("The budget must be a finite Sharpe ratio, and chances at least 1.", "budget")
        past = _series([] if development is None else development, "development")
        known, recent = Sums.empty(), np.zeros(LAGS)
        for batch in _batches(past[~np.isnan(past)]):
            known, recent = known.extended(recent, batch).last(), np.concatenate([recent, batch])[-LAGS:]
        if budget is None:
            budget = float(divide(known.mean, np.sqrt(known.variance))[0]) * math.sqrt(periods_per_year)
        return cls(periods_per_year, max(budget, 0.0), chances, max(wandering, 1.0), known, known, recent)

    @property
    def p_value(self) -> float:
        return math.exp(-self.log_peak)

    def advanced(self, returns: ArrayLike) -> tuple["ForwardState", ForwardPath]:
        """The state after `returns`, and the path there. One at a time or all at once, every digit is the same."""
        values = _series(returns, "returns")
        if np.isnan(values).any():
            raise InvalidError("A forward return is missing. Give every period's, with 0 for no position.", "returns")
        state, paths = self, []
        for batch in _batches(values):
            state, path = state._after(batch)
            paths.append(path)
        return state, ForwardPath.joined(paths)

    def stakes(self, known: Sums, count: Floats, total: Floats, squares: Floats) -> bets.Stakes:
        """The bets on the next return at each moment, given its sums of the whole record and of the forward part."""
        past, year = self.development, self.periods_per_year
        share = divide(np.minimum(past.count, MEMORY), past.count)
        spread = np.sqrt(
            variance(count + share * past.count, total + share * past.total, squares + share * past.squares)
        )
        limits, ratio = bets.limits(known, year, self.chances), self.wandering * dependence.dependence(known).ratio
        return bets.Stakes(
            volatility=spread,
            ratio=ratio,
            leverages=np.minimum(bets.kelly(bets.SHARPES, spread[:, None], year), limits.long[:, None]),
            alarm_ratio=ratio * known.sharpe_noise(self.budget / math.sqrt(year)),
            against=np.minimum(bets.kelly(max(self.budget, decay.SMALLEST_FALL), spread, year), limits.short),
        )

    def _after(self, values: Floats) -> tuple["ForwardState", ForwardPath]:
        """Each running array starts with the present: `[:-1]` is what was known before a value, `[1:]` after."""
        year, known = self.periods_per_year, self.known.extended(self.recent, values)
        count, total = running(self.count, np.ones(len(values))), running(self.total, values)
        squares = running(self.squares, values * values)
        stakes = self.stakes(known, count, total, squares)
        ratio = stakes.ratio

        log_wealth = running(self.log_wealth, bets.log_growth(stakes.leverages[:-1], values[:, None]))
        log_evidence = np.minimum(log_mixture(log_wealth / ratio[:, None])[1:], _MAX_LOG)
        log_peak = running(self.log_peak, log_evidence, np.maximum)

        expected = self.budget / math.sqrt(year) * stakes.volatility[:-1]
        shortfall = bets.log_growth(stakes.against[:-1], expected - values) / stakes.alarm_ratio[:-1]
        detector, log_level = self.detector.advanced(shortfall, year)
        level = np.exp(np.minimum(log_level, _MAX_LOG)) / decay.ALARM
        decayed = np.logical_or.accumulate(level >= 1) | self.decayed
        budgeted = running(self.budgeted, expected)

        mean, own = divide(total, count), np.sqrt(variance(count, total, squares))
        low, high = sharpe_interval(count, mean, own, known, ratio, year)
        sharpe = np.where(own > 0, divide(mean, own) * math.sqrt(year), np.nan)
        state = replace(
            self,
            known=known.last(),
            recent=np.concatenate([self.recent, values])[-LAGS:].copy(),
            log_wealth=log_wealth[-1].copy(),
            log_peak=float(log_peak[-1]),
            detector=detector,
            decayed=self.decayed or bool(decayed.any()),
            count=float(count[-1]),
            total=float(total[-1]),
            squares=float(squares[-1]),
            budgeted=float(budgeted[-1]),
        )
        p_values, evidence = np.exp(-log_peak[1:]), np.exp(log_evidence)
        return state, ForwardPath(
            p_values, evidence, sharpe[1:], low[1:], high[1:], level, decayed, total[1:], budgeted[1:]
        )


def forward_test(
    returns: ArrayLike,
    development: ArrayLike | None = None,
    periods_per_year: float = 252,
    budget: float | None = None,
    chances: int = 1,
    rivals: Iterable[ArrayLike] = (),
) -> ForwardPath:
    """Test that `returns` have no positive mean, with p-values that may be read after every one and stopped at any.

    `development` is the pick's earlier series. It sizes the bets and shows their dependence, and is no evidence
    itself. Its `rivals`' development series show whether such series wander. NaN is a period with no observation,
    and repeats the figures before it. See `ForwardState.start` for the rest.
    """
    values = _series(returns, "returns")
    present = ~np.isnan(values)
    past = _series([] if development is None else development, "development")
    slowed = dependence.wandering(past[~np.isnan(past)], rivals)
    _, path = ForwardState.start(past, periods_per_year, budget, chances, slowed).advanced(values[present])
    return path.at(present.cumsum())


def log_mixture(log_wealth: Floats) -> Floats:
    """The log of the whole wealth, from that of each bet along the last axis."""
    most = log_wealth.max(axis=-1)
    return np.asarray(most + np.log((bets.SHARES * np.exp(log_wealth - most[..., None])).sum(axis=-1)))


def _series(values: ArrayLike, name: str) -> Floats:
    try:
        series = np.atleast_1d(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError):
        raise InvalidError(f"{name} must be numbers, one for each period.", name) from None
    if series.ndim != 1 or np.isinf(series).any():
        raise InvalidError(f"{name} must be one series of finite numbers.", name)
    return series


def _batches(values: Floats) -> list[Floats]:
    return [values[first : first + _BATCH] for first in range(0, max(len(values), 1), _BATCH)]
