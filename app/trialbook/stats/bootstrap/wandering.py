"""How likely it is that series wander more over long spans than their blocks show, and what that would explain.

After Mueller and Watson (2008, 2016): a record's slow movement lies in its first cosine transforms, which are
nearly independent normals whose variances trace the spectrum. That gives a likelihood for each of a range of
models, and the evidence is weighed by Bayes' rule, so that no threshold decides which is true.

Spans are in units of the record's length. A model is the variance that it gives a sum over each span.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from trialbook.stats.bootstrap.blocks import block_sums, block_totals
from trialbook.stats.bootstrap.participation import uniqueness
from trialbook.stats.moments import centre
from trialbook.stats.panel import Floats, Index, Panel, gather

# Fractional noise, with Hurst exponents up to the edge of stationarity.
HURST = 0.5 + np.array([0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45])
# White noise about a mean that drifts: it forgets its past so many times in a record, and adds so many times the
# noise's variance to a long sum.
FORGETTING, DRIFT = (grid.ravel() for grid in np.meshgrid([3, 9, 27], [0.5, 1, 2, 4, 8, 16, 32]))
# The prior chances that the winner alone wanders, and that the whole of a large family does. Each kind of model
# has half. They cost a test of independent returns about a point of power.
WINNER_PRIOR = 0.025
FAMILY_PRIOR = 0.18
_SHARES = np.concatenate([np.full(len(kind), 0.5 / len(kind)) for kind in (HURST, DRIFT)])
# Faster cosines than these say little more about the slowest.
MAX_COSINES = 256


@dataclass(frozen=True)
class Wandering:
    """The chance of each model, given the record. What is left of 1 is the chance of short memory."""

    chances: Floats

    def understatement(self, blocks: int) -> Floats:
        """For each model, the variance of the record's total over what so many blocks show of it."""
        return _variance(1) / _shown_variance(1, blocks)

    def later_t(self, t: float, blocks: int, span: float, lead: float) -> Floats:
        """For each model, the block t of the `span` that follows the record, net of the luck that carries over.

        `lead` is the record's total, in standard errors of the later total.
        """
        covariance = (_variance(1 + span) - _variance(1) - _variance(span)) / 2
        carried = covariance / _variance(1)
        fresh = _variance(span) - carried * covariance
        return np.asarray((t - carried * lead) * np.sqrt(_shown_variance(span, blocks) / fresh))

    def explains(self, p_values: Floats) -> float:
        """The chance that the series wander and give such a result, from its p under each model."""
        return float(self.chances @ p_values)


def weigh_wandering(panel: Panel, trials: Index, block_length: int) -> Wandering:
    """The evidence of `trials`, the winner first, at spans longer than a block. Copies share one vote."""
    evidence = gather(panel, _log_likelihood_ratios, block_length, trials=trials)
    sums = gather(panel, _centred_sums, max(2, min(panel.periods // block_length, MAX_COSINES)), trials=trials)
    votes = uniqueness(sums, centre(sums)[0])
    # One series can seldom tell the models apart, so there a large prior would cost power and prevent little.
    family_prior = FAMILY_PRIOR * (1 - 1 / max(1.0, float(votes.sum())))
    priors = np.array([[family_prior], [WINNER_PRIOR]]) * _SHARES
    log_odds = special.logsumexp([votes @ evidence, evidence[0]], axis=0, b=priors) - np.log1p(-priors.sum())
    return Wandering(special.softmax(np.append(log_odds, 0))[:-1])


@cache
def _spectra() -> Floats:
    """Models x cosines: the variance of each transform, where white noise has 1.

    Over a fine grid, autocovariances are the second differences of `_variance`. A cosine's variance weighs each by
    the cosine's product with itself at that lag.
    """
    points = 4 * MAX_COSINES
    lags = np.arange(points)
    variances = np.column_stack([_variance(abs(lag) / points) for lag in range(-1, points + 1)])
    autocovariances = np.diff(variances, 2) / 2 * np.where(lags == 0, 1, 2)  # A lag has two directions.
    angle = np.pi * np.arange(1, MAX_COSINES + 1)[:, None] / points
    products = (points - lags) * np.cos(angle * lags) - np.sin(angle * lags) / np.sin(angle)
    return np.asarray(autocovariances @ products.T)


def _variance(span: float) -> Floats:
    """For each model, the variance of a sum over the span."""
    drifting = span + DRIFT * (span + np.expm1(-FORGETTING * span) / FORGETTING)
    return np.concatenate([span ** (2 * HURST), drifting])


def _shown_variance(span: float, blocks: int) -> Floats:
    """What the spread of so many blocks about their mean is expected to give for `_variance(span)`."""
    return (blocks**2 * _variance(span / blocks) - _variance(span)) / (blocks - 1)


def _centred_sums(tile: Floats, blocks: int) -> Floats:
    """Blocks differ in length by a period, so two series' means would otherwise pass for a correlation."""
    return block_sums(tile - centre(tile)[1][:, None], blocks)


def _log_likelihood_ratios(tile: Floats, block_length: int) -> Floats:
    """Trials x models, against white noise. A trial's scale is unknown, and drops out (King, 1980)."""
    observations, _, deviations = centre(tile)
    ratios = np.zeros((len(tile), len(_SHARES)))
    for size in np.unique(observations[observations >= 2 * block_length]).astype(np.intp):
        chosen, cosines = observations == size, min(size // block_length, size - 1, MAX_COSINES)
        shares, spectra = _cosine_shares(deviations[chosen, :size], cosines), _spectra()[:, :cosines]
        ratios[chosen] = -(np.log(spectra).sum(axis=1) + cosines * np.log(shares @ (1 / spectra).T)) / 2
    return np.nan_to_num(ratios)


@np.errstate(invalid="ignore")
def _cosine_shares(deviations: Floats, cosines: int) -> Floats:
    """The squares of each row's first cosine transforms, as shares of their total."""
    # Sums of equal length, two or more to a half wave, lose little. The oldest few periods are left over.
    length = max(1, deviations.shape[1] // (2 * cosines))
    points = block_totals(deviations[:, deviations.shape[1] % length :], deviations.shape[1] // length)
    # The Fourier transform of a mirrored series is its cosine transform.
    squares = np.abs(np.fft.rfft(np.hstack([points, points[:, ::-1]]))[:, 1 : cosines + 1]) ** 2
    return np.asarray(squares / squares.sum(axis=1, keepdims=True))
