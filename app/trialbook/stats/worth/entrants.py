"""The trials that speak for a family, at a cost that does not grow with it."""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocking import MAX_AUTOCORRELATION, inflation
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS, block_sums
from trialbook.stats.moments import Outline, centre, dot
from trialbook.stats.panel import Floats, Index, Panel, gather, ratio, scan, spaced, tiles
from trialbook.stats.worth.innovations import COPY, Entrants, beyond_chance

# This many trials fix the spread of a family's t-statistics to within 5%.
SURVEYED = 256
# In an adaptive search each surveyed trial costs a degree of freedom, so there is one for this many.
PERIODS_EACH = 6
# Of a pick that is the mean of many trials, this many stand in for the rest.
MEMBERS = 64
# What this many early trials have in common with the pick, such as the market, does not make a trial its ancestor.
BACKGROUND = 16
# A pick's lean towards the best trials, in standard errors, that chance seldom reaches.
LEANING = 3.2
# A longer record is summed over blocks, which bounds the memory and loses nothing that matters.
MAX_BLOCKS = 4096
# Blocks are long enough to miss only this share of the variance of an AR(1) series' mean.
MISSED = 0.1
# Standardised series of this many values take 128 MiB, which is as much as is worth keeping.
SHARED_CELLS = 1 << 24


@dataclass(frozen=True)
class Stated:
    """Trials that have a summary and no series: Sharpe ratios per period, and their numbers of observations."""

    sharpe: Floats
    observations: Floats


def from_series(panel: Panel, sketch: Outline, members: Index, sd: float, adaptive: bool, unseen: float) -> Entrants:
    """The panel's entrants, for a pick that is the mean of `members` and has this standard deviation.

    An adaptive search is surveyed from its start, since a sample with gaps would join many steps into one leap.
    """
    usable = np.flatnonzero(sketch.varies)
    members = spaced(np.sort(members), MEMBERS)
    blocks, missed = _blocks(panel.periods, sketch, usable, members)
    share = np.median(sketch.observations[members if len(members) else usable]) / panel.periods
    freedom = max(2.0, blocks * share - 1)
    surveyed = usable[: min(SURVEYED, math.ceil(freedom / PERIODS_EACH))] if adaptive else spaced(usable, SURVEYED)
    lineage = _lineage(panel, blocks, freedom, usable, surveyed, members) if adaptive else np.empty(0, np.intp)
    trials = np.unique(np.concatenate([surveyed, lineage[:1], members]))
    table = gather(panel, _standardise, blocks, trials=trials)
    t, error, unit = table[:, 0] / missed**0.5, table[:, 1] * missed**0.5 / sketch.observations[trials], table[:, 2:]
    skipped = np.searchsorted(np.setdiff1d(lineage, trials), trials)
    return Entrants(
        t=t,
        correlation=unit @ unit.T,
        freedom=freedom,
        skewness=float(np.median(dot(unit * unit, unit))) * freedom**0.5,
        exposure=np.nan_to_num(ratio(sketch.sd[trials], error)),
        weight=np.isin(trials, members) * error / sd / max(1, len(members)),
        surveyed=np.isin(trials, surveyed),
        unseen=skipped.astype(np.float64) + unseen,
    )


def from_summaries(stated: Stated, members: Index, unseen: float) -> Entrants:
    """Summaries show no correlation, but t-statistics that differ by less than their noise must share some of it."""
    surveyed = spaced(np.arange(len(stated.sharpe)), SURVEYED)
    trials = np.union1d(surveyed, members).astype(np.intp)
    exposure = np.sqrt(stated.observations[trials])
    t = stated.sharpe[trials] * exposure
    independent = float(np.clip(t.var(ddof=1) * (1 + 2 * (2 / len(t)) ** 0.5), 0, 1)) if len(t) > 1 else 1.0
    return Entrants(
        t=t,
        correlation=1 - independent + independent * np.eye(len(t)),
        freedom=math.inf,
        skewness=0.0,
        exposure=exposure,
        weight=np.isin(trials, members) / exposure,
        surveyed=np.isin(trials, surveyed),
        unseen=np.full(len(t), unseen),
    )


def _blocks(periods: int, sketch: Outline, usable: Index, members: Index) -> tuple[int, float]:
    """How many blocks carry the family's autocorrelation, and the factor by which they still understate variance."""
    typical = float(np.median(sketch.autocorrelation[usable]))
    own = sketch.autocorrelation[members] - 2 / np.sqrt(sketch.observations[members])
    rho = float(np.clip(max(typical, np.median(own) if len(own) else 0), 0, MAX_AUTOCORRELATION))
    length = max(1, round(2 * rho / (1 - rho**2) / MISSED))
    blocks = min(max(periods // length, MIN_BLOCKS), periods, MAX_BLOCKS)
    return blocks, float(inflation(rho, periods, periods / blocks))


def _lineage(panel: Panel, blocks: int, freedom: float, usable: Index, surveyed: Index, members: Index) -> Index:
    """The unsurveyed trials that a member may have been built on: earlier ones that share what is its own."""
    skipped = usable[len(surveyed) :]
    skipped = skipped[skipped < members.max(initial=0)]
    if not len(skipped):
        return np.empty(0, np.intp)
    early = gather(panel, _standardise, blocks, trials=spaced(surveyed, BACKGROUND))[:, 2:]
    strengths, directions = np.linalg.eigh(early @ early.T)
    background = (directions[:, strengths > COPY] / strengths[strengths > COPY] ** 0.5).T @ early
    own = gather(panel, _standardise, blocks, trials=members[-1:])[0, 2:]
    own -= own @ background.T @ background
    correlation, t = _correlations(panel, blocks, usable, skipped, own, background).T
    linked = beyond_chance(correlation**2, freedom)
    # A blend of very many trials is close to none of them, but leans towards those that did well.
    best_first = np.argsort(-np.abs(t), kind="stable")
    leaning = np.cumsum(np.where(linked, 0, correlation * np.sign(t))[best_first])
    leaning *= np.sqrt(freedom / np.arange(1, len(t) + 1))
    if leaning.max() > LEANING:
        linked[best_first[: leaning.argmax() + 1]] = True
    return np.asarray(skipped[linked])


def _standardise(tile: Floats, blocks: int) -> Floats:
    """For each trial: the t of its block sums, the error of their total, and their deviations at unit length.

    The t and the correlations come from the same sums, so a blend of trials has exactly the blend of their t.
    """
    sums = tile if blocks == tile.shape[1] else block_sums(tile, blocks)
    count, mean, deviations = centre(sums)
    if (count < blocks).any():
        deviations = np.nan_to_num(sums - mean[:, None])
    length = np.sqrt(dot(deviations, deviations))
    error = np.nan_to_num(length * np.sqrt(ratio(count, count - 1)))
    unit = deviations * np.nan_to_num(ratio(1, length))[:, None]
    return np.column_stack([np.nan_to_num(ratio(mean * count, error)), error, unit])


def _correlations(panel: Panel, blocks: int, usable: Index, trials: Index, own: Floats, background: Floats) -> Floats:
    """Unless the family is very large, its tiles are standardised whole: work that all its searches can share."""
    if len(usable) * blocks > SHARED_CELLS:
        return gather(panel, _standardised_correlations, blocks, own, background, trials=trials)
    reached = np.concatenate([tile for tile in tiles(panel, usable) if tile[0] <= trials[-1]])
    tables = scan(panel, _standardise, blocks, trials=reached)
    return np.concatenate([_partial_correlations(table, own, background) for table in tables])[np.isin(reached, trials)]


def _standardised_correlations(tile: Floats, blocks: int, own: Floats, background: Floats) -> Floats:
    return _partial_correlations(_standardise(tile, blocks), own, background)


def _partial_correlations(table: Floats, own: Floats, background: Floats) -> Floats:
    """Each standardised trial's correlation with `own`, given the background, and its t."""
    unit = table[:, 2:]
    remaining = 1 - ((unit @ background.T) ** 2).sum(axis=1)
    return np.column_stack([unit @ own / np.sqrt(np.maximum(remaining * (own @ own), COPY**2)), table[:, 0]])
