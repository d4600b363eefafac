"""How often a real edge is found, beside Bonferroni's test and the cutoff that is exact for the noise."""

from functools import cache, partial

import numpy as np

from benchmarks import nulls
from benchmarks.experiments import closed, verdicts
from benchmarks.nulls import NULLS, SCALE, Null
from benchmarks.paces import DAILY, MONTHLY, Pace
from benchmarks.sections import ALPHA, QUICK_REPLICATES, Events, Section
from benchmarks.sweeps import held_out
from trialbook import stats

SHIFT = 3.0
SHARPES = (0.5, 1, 1.5, 2, 3)
# The calendar, its years, the trials and their correlation.
CURVES = (
    *((MONTHLY, years, 1, 0.0) for years in (5, 10)),
    *((MONTHLY, years, 20, 0.8) for years in (5, 10)),
    (MONTHLY, 10, 100, 0.0),
    *((DAILY, years, 20, 0.8) for years in (2, 5)),
    *((DAILY, years, 5, 0.0) for years in (2, 5)),
)
_cutoff = cache(stats.gaussian_cutoff)


def shifted(family: Null, seed: int) -> Events:
    """One trial's mean is three standard errors above zero."""
    returns = family.draw(seed)
    error = SCALE / len(returns) ** 0.5
    returns[:, 0] += SHIFT * error
    judgement = closed(seed, returns).judge()
    return verdicts(judgement) | {
        "Holm": bool(judgement.inference.adjusted["holm"][judgement.inference.winner] <= ALPHA),
        "exact Gaussian cutoff": bool(returns.mean(axis=0).max() > error * _cutoff(returns.shape[1])),
    }


def with_sharpe(pace: Pace, years: int, trials: int, correlation: float, annual_sharpe: float, seed: int) -> Events:
    """One of equally correlated normal trials has this edge. The exact cutoff knows their correlation and spread."""
    periods = years * pace.per_year
    returns = Null(partial(nulls.gaussian, correlation=correlation), (periods, trials)).draw(seed)
    returns[:, 0] += annual_sharpe * SCALE / pace.per_year**0.5
    z = returns.mean(axis=0) * periods**0.5
    plain_p = stats.student_p(np.max(z / returns.std(axis=0, ddof=1)), periods)
    return {
        "significant": closed(seed, returns, pace=pace, replicates=QUICK_REPLICATES).judge().verdict == "significant",
        "Bonferroni": bool(trials * plain_p <= ALPHA),
        "exact cutoff": bool(z.max() > SCALE * _cutoff(trials, ALPHA, correlation)),
    }


_BESIDE = "beside ten crash-prone, T=250"
_HOLDOUTS = {
    "gaussian, a year of days": (Null(nulls.gaussian, (1000 + 252, 20)), DAILY, 1000),
    "student t4, a year of days": (Null(nulls.student, (1000 + 252, 20)), DAILY, 1000),
    "beside ten crash-prone, a year of days": (Null(nulls.beside_crashes, (1000 + 252, 11)), DAILY, 1000),
    "gaussian, 36 months": (Null(nulls.gaussian, (120 + 36, 20)), MONTHLY, 120),
}
SECTIONS = {
    "power": Section(
        {
            "independent": partial(shifted, NULLS["gaussian"]),
            "correlation 0.9": partial(shifted, NULLS["correlation 0.9"]),
            "alone, T=250": partial(shifted, Null(nulls.gaussian, (250, 1))),
            _BESIDE: partial(shifted, NULLS[_BESIDE]),
        }
    ),
    "curves": Section(
        {
            f"{years} years of {pace.unit}, {trials} at correlation {correlation:g}, Sharpe {sharpe:g}": partial(
                with_sharpe, pace, years, trials, correlation, sharpe
            )
            for pace, years, trials, correlation in CURVES
            for sharpe in SHARPES
        },
        share=0.2,
    ),
    "holdout-power": Section(
        {name: partial(held_out, *design, annual_sharpe=1.5) for name, design in _HOLDOUTS.items()}, share=0.5
    ),
}
