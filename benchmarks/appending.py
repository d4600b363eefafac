"""Searches whose data grow, with the verdict read after each addition, and rules that walk forward."""

from functools import partial
from typing import Any

from benchmarks import nulls
from benchmarks.experiments import closed, grid_params, verdicts
from benchmarks.nulls import SCALE, Null
from benchmarks.paces import DAILY, MONTHLY, Pace
from benchmarks.sections import QUICK_REPLICATES, Events, Section

YEARLY = {"walk_forward": {"train_days": 365, "step_days": 365}}
APPENDED_YEARS = 10


def appended(pace: Pace, first_years: int, trials: int, seed: int, **protocol: Any) -> Events:
    """Every trial of noise is rerun each year on all the data so far, until the search passes."""
    lengths = [years * pace.per_year for years in range(first_years, first_years + APPENDED_YEARS + 1)]
    returns = Null(nulls.gaussian, (lengths[-1], trials)).draw(seed)
    ledger = closed(seed, returns[: lengths[0]], pace=pace, replicates=QUICK_REPLICATES, **protocol)
    for length in lengths:
        ledger.record(returns[:length], grid_params(trials))
        if ledger.judge().verdict == "significant":
            return {"ever significant": True}
    return {"ever significant": False}


def walked(family: Null, annual_sharpe: float, seed: int) -> Events:
    """Each year the rule picks the best of the year before. One trial has this edge."""
    returns = family.draw(seed)
    returns[:, 0] += annual_sharpe * SCALE / DAILY.per_year**0.5
    return verdicts(closed(seed, returns, pace=DAILY, replicates=QUICK_REPLICATES, rule=YEARLY).judge())


_TEN_YEARS = 10 * DAILY.per_year
SECTIONS = {
    "appended": Section(
        {
            "1 trial, from a year of days": partial(appended, DAILY, 1, 1),
            "20 trials, from a year of days": partial(appended, DAILY, 1, 20),
            "20 trials, from three years of months": partial(appended, MONTHLY, 3, 20),
            "5 trials, from a year of days, walking forward": partial(appended, DAILY, 1, 5, rule=YEARLY),
        },
        share=0.25,
    ),
    "walk-forward": Section(
        {
            "5 trials of noise": partial(walked, Null(nulls.gaussian, (_TEN_YEARS, 5)), 0.0),
            "5 trials that crash": partial(walked, Null(nulls.crashes, (_TEN_YEARS, 5)), 0.0),
            "5 trials, one of Sharpe 1.5": partial(walked, Null(nulls.gaussian, (_TEN_YEARS, 5)), 1.5),
            "20 trials, one of Sharpe 1.5": partial(walked, Null(nulls.gaussian, (_TEN_YEARS, 20)), 1.5),
        },
        share=0.25,
    ),
}
