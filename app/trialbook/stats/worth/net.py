"""The Sharpe ratio net of selection: what a pick is expected to earn again, if markets stay as they were."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.selection_bias import crossing
from trialbook.stats.moments import Outline, outline
from trialbook.stats.multiplicity import as_count
from trialbook.stats.panel import Index, Panel, as_panel
from trialbook.stats.worth.entrants import Stated, from_series, from_summaries
from trialbook.stats.worth.innovations import Innovations, innovations_of
from trialbook.stats.worth.posterior import Missing, Mixture, luck_of

CONFIDENCE = 0.9
TAIL = (1 - CONFIDENCE) / 2
_NONE = np.empty(0, np.intp)


@dataclass(frozen=True)
class NetSharpe:
    """A posterior mean and its 90% interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def normal(cls, estimate: float, error: float) -> "NetSharpe":
        reach = abs(float(error * special.ndtri(TAIL)))
        return cls(float(estimate), float(estimate - reach), float(estimate + reach))

    def scaled(self, factor: float) -> "NetSharpe":
        low, high = sorted((self.low * factor, self.high * factor))
        return NetSharpe(self.estimate * factor, low, high)


@dataclass(frozen=True)
class Chosen:
    """A pick's Sharpe ratio per period, and where it came from.

    It is the mean of the panel's `members`, with a deviation of `sd`. With no members it is one of the summaries.
    """

    sharpe: float
    observations: float
    members: Index
    sd: float = 1.0
    summary: int | None = None


@dataclass(frozen=True)
class Rivals:
    """The family that a pick came from, in order of entry, the pick included.

    `unseen` trials ran and left neither a series nor a summary, and `not_run` were only declared.
    `adaptive` says that a trial may have been designed from the results of earlier ones.
    """

    series: tuple[Panel, Outline] | None
    stated: Stated
    unseen: float = 0.0
    not_run: float = 0.0
    adaptive: bool = False
    two_sided: bool = False

    @property
    def recorded(self) -> int:
        """How many have a series that varies."""
        return int(self.series[1].varies.sum()) if self.series else 0

    @property
    def run(self) -> float:
        return self.recorded + len(self.stated.sharpe) + self.unseen


def net_sharpe(
    returns: ArrayLike,
    periods_per_year: float = 1.0,
    winner: int | None = None,
    counted: int | None = None,
    adaptive: bool = False,
) -> NetSharpe:
    """The annual Sharpe ratio, net of selection, of one column of `returns`: periods x trials, in the order tried.

    `winner` defaults to the highest Sharpe ratio. `counted` includes trials whose series were not kept. Set
    `adaptive` if any trial was designed from the results of others.
    """
    panel = as_panel(returns)
    sketch = outline(panel)
    if not periods_per_year > 0:
        raise InvalidError("periods_per_year must be positive.", field="periods_per_year")
    if winner is None:
        winner = int(np.argmax(np.nan_to_num(sketch.sharpe, nan=-np.inf)))
    if not 0 <= winner < panel.trials:
        raise InvalidError(f"The winner must be one of the {panel.trials} columns, counted from 0.", field="winner")
    if not sketch.varies[winner]:
        raise UnavailableError("The winner's series does not vary, so it has no Sharpe ratio.")
    unseen = as_count(panel.trials if counted is None else counted, panel.trials) - panel.trials
    pick = Chosen(sketch.sharpe[winner], sketch.observations[winner], np.array([winner]), sketch.sd[winner])
    rivals = Rivals((panel, sketch), Stated(np.empty(0), np.empty(0)), unseen, adaptive=adaptive)
    return net_of_selection(pick, rivals).scaled(periods_per_year**0.5)


def net_of_selection(pick: Chosen, rivals: Rivals) -> NetSharpe:
    """The pick's Sharpe ratio per period, less the luck that the family suggests. One trial keeps all of its own."""
    found, missing = _innovations(pick, rivals), _missing(rivals)
    if not found.weight.any():
        raise UnavailableError("The pick's sums over blocks of periods do not vary, so its error is unknown.")
    if len(found.value) == 1 and found.clarity[0] == 1 and not missing.count:
        return NetSharpe.normal(pick.sharpe, found.weight[0])
    side = -1.0 if rivals.two_sided and pick.sharpe < 0 else 1.0
    found = replace(found, value=side * found.value, exposure=found.exposure / pick.observations**0.5)
    luck, observed = luck_of(found, missing), side * pick.sharpe
    return _summary(Mixture(luck.weight, observed - luck.mean, luck.variance), observed).scaled(side)


def _innovations(pick: Chosen, rivals: Rivals) -> Innovations:
    """An adaptive search may have built on trials whose series we lack, so each of those adds to the noise."""
    stated, own = rivals.stated, _NONE if pick.summary is None else np.array([pick.summary])
    if rivals.adaptive and len(own):
        alone = Stated(stated.sharpe[own], stated.observations[own])
        return innovations_of(from_summaries(alone, np.array([0]), rivals.run - 1), True)
    parts = []
    if rivals.series and rivals.recorded:
        unseen = rivals.run / rivals.recorded - 1 if rivals.adaptive else 0
        entrants = from_series(*rivals.series, pick.members, pick.sd, rivals.adaptive, unseen)
        parts.append(innovations_of(entrants, rivals.adaptive))
    if len(stated.sharpe) and not rivals.adaptive:
        parts.append(innovations_of(from_summaries(stated, own, 0), True))
    return reduce(add, parts)


def _missing(rivals: Rivals) -> Missing:
    stated = rivals.stated.sharpe * np.sqrt(rivals.stated.observations)
    t = np.concatenate([stated, rivals.series[1].t[rivals.series[1].varies] if rivals.series else []])
    worst = float((np.abs(t) if rivals.two_sided else t).min())
    return Missing(rivals.unseen + rivals.not_run, len(t), worst, rivals.two_sided)


def _summary(worth: Mixture, observed: float) -> NetSharpe:
    """A correction for selection never raises a Sharpe ratio, and the interval always holds the estimate."""
    mean = worth.expectation
    # Chebyshev's inequality puts both quantiles within this reach of the mean.
    reach = float(np.sqrt((worth.weight * (worth.variance + (worth.mean - mean) ** 2)).sum() / TAIL))

    def quantile(level: float) -> float:
        return crossing(lambda points: worth.cdf(points) >= level, mean - reach, mean + reach)

    estimate = min(mean, float(observed))
    return NetSharpe(estimate, min(estimate, quantile(TAIL)), max(estimate, quantile(1 - TAIL)))
