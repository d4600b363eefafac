"""Each kind of noise, over sizes of family, frequencies and lengths: in sample, and on a holdout."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import nulls
from benchmarks.experiments import null
from benchmarks.nulls import NULLS, Null
from benchmarks.paces import DAILY, MONTHLY, Pace
from benchmarks.sections import ALPHA, QUICK_REPLICATES, Events, Section, Sweep
from trialbook import stats
from trialbook.errors import UnavailableError
from trialbook.stats.bootstrap.holdout import RIVALS
from trialbook.stats.panel import spaced

TRIALS = (1, 5, 20, 100)
RECORDS = ((DAILY, 250), (DAILY, 1000), (MONTHLY, 36), (MONTHLY, 120))
# The length of the development data, then of the holdout.
HOLDOUTS = (*((DAILY, 500, size) for size in (60, 125, 250, 500, 750)), (MONTHLY, 120, 60), (MONTHLY, 120, 120))
# The test needs no more to place a 5% cutoff, and continues its tail beyond them.
HOLDOUT_REPLICATES = 399


def at_pace(family: Null, pace: Pace, periods: int, trials: int) -> Null:
    summed = family.in_days and pace is MONTHLY
    process = partial(nulls.monthly, process=family.process) if summed else family.process
    return replace(family, process=process, shape=(periods, trials))


def in_sample(family: Null) -> Sweep:
    return Sweep(
        {
            f"{trials} x {periods} {pace.unit}": partial(
                null, at_pace(family, pace, periods, trials), pace=pace, replicates=QUICK_REPLICATES
            )
            for pace, periods in RECORDS
            for trials in TRIALS
        }
    )


def held_out(family: Null, pace: Pace, developed: int, seed: int, annual_sharpe: float = 0.0) -> Events:
    """The best trial so far is tested on the periods that follow, as a look would test it. An edge is its own."""
    returns = family.draw(seed)
    past, later = returns[:developed].T, returns[developed:].T
    winner = 0 if annual_sharpe else int(np.argmax(np.nan_to_num(stats.describe(stats.ArrayPanel(past)).sharpe)))
    edge = annual_sharpe * nulls.SCALE / pace.per_year**0.5
    rivals = past[spaced(np.delete(np.arange(len(past)), winner), RIVALS)]
    values = later[winner] + edge
    try:
        p = stats.holdout_test(values, past[winner] + edge, seed, HOLDOUT_REPLICATES, rivals, pace.per_year).p_value
    except UnavailableError:
        p = 1.0
    t = stats.describe(stats.as_panel(values)).t[0]
    return {"confirmed": p <= ALPHA, "t-test": bool(stats.student_p(t, len(values)) <= ALPHA)}


def out_of_sample(family: Null) -> Sweep:
    return Sweep(
        {
            f"best of {trials}, {size} {pace.unit}": partial(
                held_out, at_pace(family, pace, developed + size, trials), pace, developed
            )
            for pace, developed, size in HOLDOUTS
            for trials in TRIALS
        }
    )


_IN_SAMPLE = (
    *("gaussian", "correlation 0.9", "student t4", "stochastic volatility", "skew -2", "crashes", "option sellers"),
    *("ar 0.3", "ar 0.6", "one in ten ar 0.6", "overlapping 10", "ragged, ar 0.3", "ragged, skewed"),
    "space of a million, skewed",
)
_SETTLED = {name: NULLS[name] for name in _IN_SAMPLE} | {
    "winner only, skewed": NULLS["winner only, skewed, T=500"],
    "winner only, crashes": NULLS["winner only, crashes, T=500"],
}
_UNSETTLED = {
    "season of 12": NULLS["season of 12, T=120"],
    "drifting mean": NULLS["drifting mean"],
    "long memory 0.1": NULLS["long memory 0.1"],
    "long memory 0.3": NULLS["long memory 0.3"],
    "crashes on 0.5% of days": NULLS["one trial, crashes on 0.5% of days, T=500"],
    "crashes in 2% of periods": replace(NULLS["crashes"], in_days=False),
}
_ON_HOLDOUTS = {
    name: _SETTLED[name] for name in ("gaussian", "student t4", "skew -2", "crashes", "ar 0.6")
} | _UNSETTLED

SECTIONS = {
    "nulls": Section({name: in_sample(family) for name, family in _SETTLED.items()}),
    "unsolved": Section({name: in_sample(family) for name, family in _UNSETTLED.items()}),
    "holdouts": Section({name: out_of_sample(family) for name, family in _ON_HOLDOUTS.items()}),
}
