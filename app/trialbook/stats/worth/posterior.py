"""How much of a pick's Sharpe ratio is luck: Bayes on the family's innovations.

Each innovation is noise, plus its part of an edge that the family shares, plus perhaps an edge of its own. The
size of the shared edge and the spread of the others are learnt from the family. A posterior is not biased by
choosing the best after seeing the data (Dawid, 1994), so the rule that made the pick does not enter.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trialbook.stats.panel import Floats
from trialbook.stats.subsets import log_choices
from trialbook.stats.worth.innovations import Innovations
from trialbook.stats.worth.priors import SHARED_SCALE, SPREADS, kinds_of

# Points of the prior with less of the posterior than this are left out of the sums.
NEGLIGIBLE = 1e-7
# Points on the grid of shared edges, which reaches this far, in t, past both zero and where the family points.
POINTS, REACH = 41, 5.0


@dataclass(frozen=True)
class Mixture:
    """Normal distributions, with weights that add up to one."""

    weight: Floats
    mean: Floats
    variance: Floats

    @property
    def expectation(self) -> float:
        return float((self.weight * self.mean).sum())

    def cdf(self, points: Floats) -> Floats:
        return np.asarray((self.weight * special.ndtr((points[:, None] - self.mean) / self.variance**0.5)).sum(axis=1))


@dataclass(frozen=True)
class Missing:
    """`count` trials with no result to read, beside `kept` whose least t (or size of t) is `worst`."""

    count: float
    kept: int
    worst: float
    two_sided: bool


def luck_of(found: Innovations, missing: Missing) -> Mixture:
    """The posterior of the noise in the pick's Sharpe ratio."""
    (shared, width), kinds = _shared_edges(found), kinds_of(found.novelty, found.clarity, missing.count + missing.kept)
    # Spreads x shared edges x kinds x innovations.
    surprise = (found.value - shared[:, None] * found.exposure)[:, None] - kinds.edge[:, None]
    variance = np.repeat(kinds.variance[:, None], len(shared), axis=1)
    np.maximum(variance[:, :, -1], surprise[:, :, -1] ** 2, out=variance[:, :, -1])
    density = kinds.chance[:, None] * np.exp(-(surprise**2) / (2 * variance)) / np.sqrt(variance)
    likelihood = density.sum(axis=2)
    prior = np.outer([spread.prior for spread in SPREADS], width / (1 + (shared / SHARED_SCALE) ** 2))
    score = np.log(prior) + np.log(likelihood[..., found.surveyed]).sum(axis=2)
    weight = special.softmax(score + _log_survivorship(missing, shared))
    kept = np.nonzero(weight > NEGLIGIBLE)
    chances = density[kept] / likelihood[kept][:, None]
    noise = _pick_noise(found.weight, weight[kept], chances, surprise[kept], variance[kept])
    # A point of the grid stands for its whole cell.
    blur = ((found.weight * found.exposure).sum() * width[kept[1]]) ** 2 / 12
    return Mixture(noise.weight, noise.mean, noise.variance + np.repeat(blur, chances.shape[1]))


def _shared_edges(found: Innovations) -> tuple[Floats, Floats]:
    """A grid and its cells' widths: fine where the family points, and coarser far enough out to reach past zero."""
    exposure, value = found.exposure[found.surveyed], found.value[found.surveyed]
    precision = (exposure**2).sum() + REACH**-2
    centre, error = (exposure * value).sum() / precision, min(precision**-0.5, SHARED_SCALE)
    reach = np.arcsinh((abs(centre) + REACH) / (2 * error))
    grid = centre + 2 * error * np.sinh(np.linspace(-reach, reach, POINTS))
    return grid, np.gradient(grid)


def _log_survivorship(missing: Missing, shared: Floats) -> Floats:
    """Spreads x shared edges: the likelihood's factor if, at even odds, the trials kept were any or were the best."""
    kinds = kinds_of(np.ones(1), np.ones(1), missing.count + missing.kept)
    mean, deviation = shared + kinds.edge, np.sqrt(kinds.variance)
    above = special.ndtr((mean - missing.worst) / deviation)
    if missing.two_sided:
        above += special.ndtr((-mean - missing.worst) / deviation)
    all_below = special.xlog1py(missing.count, -np.minimum((kinds.chance * above).sum(axis=1), 1))
    return np.asarray(np.logaddexp(0, log_choices(missing.count + missing.kept, missing.kept) + all_below))


def _pick_noise(loadings: Floats, weight: Floats, chances: Floats, surprise: Floats, variance: Floats) -> Mixture:
    """The weighted sum of the innovations' noise: exact in the least certain term, and normal in the sum of the rest.

    The last three arrays are points of the prior x kinds x innovations.
    """
    means, variances = loadings * surprise / variance, loadings**2 * (1 - 1 / variance)
    mean = (chances * means).sum(axis=1)
    doubt = (chances * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)
    chief = int(np.argmax((weight[:, None] * doubt).sum(axis=0)))
    rest_mean, rest_doubt = (np.delete(each, chief, axis=1).sum(axis=1, keepdims=True) for each in (mean, doubt))
    return Mixture(
        weight=(weight[:, None] * chances[..., chief]).ravel() / weight.sum(),
        mean=(rest_mean + means[..., chief]).ravel(),
        variance=(rest_doubt + variances[..., chief]).ravel(),
    )
