"""One repetition of each calibration experiment: a seed in, and which events happened out."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.memory import Memory
from benchmarks.nulls import NULLS, SCALE, Null
from benchmarks.sections import ALPHA, QUICK_REPLICATES, Events, Section
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.description import describe
from trialbook.record.series import Floats

_CLIMB_FEATURES, _CLIMB_TRIALS, _CLIMB_DAYS = 60, 60, 500


def closed(seed: int, returns: Floats, counted: int = 0, **protocol: Any) -> Memory:
    """A search that committed to `counted` candidates, and ran one for each column."""
    trials = returns.shape[1]
    rows = -(-max(counted, trials) // 1000)
    columns = max(counted, trials) // rows
    ledger = Memory(seed, space={"grid": {"a": list(range(rows)), "b": list(range(columns))}}, **protocol)
    ledger.record(returns, grid_params(trials, columns))
    return ledger


def grid_params(trials: int, columns: int = 1000) -> list[dict[str, int]]:
    return [{"a": number // columns, "b": number % columns} for number in range(trials)]


def verdicts(judgement: Judgement) -> Events:
    return {name: judgement.verdict == name for name in ("significant", "needs_holdout")}


def null(family: Null, seed: int, **protocol: Any) -> Events:
    returns = family.draw(seed)
    if family.winner_only:
        best = np.argmax(returns.mean(axis=0) / returns.std(axis=0))
        returns = np.where(np.arange(returns.shape[1]) == best, returns, np.nan)
    return verdicts(closed(seed, returns, family.counted, **protocol).judge())


def coverage(family: Null, spread: float, seed: int) -> Events:
    """Whether the winner's-curse bound is under the winner's true Sharpe. True effects vary by `spread` errors."""
    returns = family.draw(seed)
    sharpes = spread * np.random.default_rng([seed, 1]).standard_normal(returns.shape[1]) / len(returns) ** 0.5
    judgement = closed(seed, returns + SCALE * sharpes).judge()
    return {
        "covered": describe(judgement).statistics.winners_curse.lower_bound
        <= sharpes[judgement.inference.winner] * 365**0.5
    }


def hill_climb(committed: bool, seed: int) -> Events:
    """Flip the sign of one noise feature at a time, and keep each flip that raises the Sharpe ratio.

    The committed space holds every sign of the first twenty features, and the climb then stays in it.
    """
    random, size = np.random.default_rng(seed), 20 if committed else _CLIMB_FEATURES
    features = SCALE * random.standard_normal((_CLIMB_DAYS, size))
    best, tried = (1,) * size, {}
    for step in range(_CLIMB_TRIALS):
        signs = tuple(-sign if step and place == step % size else sign for place, sign in enumerate(best))
        tried[signs] = features @ signs
        best = max(best, signs, key=lambda point: tried[point].mean() / tried[point].std())
    names = list(map(str, range(size)))
    ledger = Memory(seed, space={"grid": {name: [-1, 1] for name in names}} if committed else None)
    ledger.record(np.column_stack(list(tried.values())), [dict(zip(names, signs, strict=True)) for signs in tried])
    return verdicts(ledger.judge())


def holdout(family: Null, length: int, trials: int, seed: int, developed: int = 250) -> Events:
    """The best of `trials` is selected, and the next `length` periods are sealed and looked at."""
    returns = replace(family, shape=(developed + length, trials)).draw(seed)
    ledger = closed(seed, returns[:developed], replicates=QUICK_REPLICATES)
    return {"confirmed": ledger.look(returns[developed:], developed) == "confirmed"}


def peers(family: Null, seed: int) -> Events:
    """Each peer's SPA test with its own defaults."""
    import holdout
    import sharpebench
    from arch.bootstrap import SPA

    returns = family.draw(seed)
    arch = SPA(np.zeros(len(returns)), -returns, seed=seed)
    arch.compute()
    return null(family, seed) | {
        "arch": arch.pvalues["consistent"] <= ALPHA,
        "holdout-backtest": holdout.superior_predictive_ability(returns, seed=seed).consistent <= ALPHA,
        "sharpebench": sharpebench.spa_consistent_pvalue(returns.T.tolist(), seed=seed) <= ALPHA,
    }


_SHORT = {name: replace(NULLS[name], shape=(250, 100)) for name in ("gaussian", "skew -2", "ar 0.6")}
_CASES = {name: NULLS[name] for name in NULLS if name.endswith("random signs")} | {
    "overlapping 12, T=120": NULLS["overlapping 12, T=120"],
    "overlapping 21, T=250": NULLS["overlapping 21, T=250"],
    "half crash on 1% of days, T=500": NULLS["half crash on 1% of days, T=500"],
    "beside ten crash-prone, T=250": NULLS["beside ten crash-prone, T=250"],
    "drifting mean, T=120": NULLS["drifting mean, T=120"],
    "drifting mean, 5 trials": replace(NULLS["drifting mean"], shape=(1000, 5)),
    "long memory 0.1, 5 trials": replace(NULLS["long memory 0.1"], shape=(1000, 5)),
}
_LOOKS = {"crashes on 0.5% of days": "one trial, crashes on 0.5% of days, T=500", "long memory 0.3": "long memory 0.3"}
SECTIONS = {
    "cases": Section(
        {name: partial(null, family, replicates=QUICK_REPLICATES) for name, family in _CASES.items()}, share=0.5
    ),
    "looks": Section(
        {name: partial(holdout, NULLS[family], 250, 100, developed=500) for name, family in _LOOKS.items()}, share=0.1
    ),
    "climbs": Section(
        {"outside a space": partial(hill_climb, False), "inside a space": partial(hill_climb, True)}, share=0.25
    ),
    "coverage": Section(
        {f"true effects vary by {spread}": partial(coverage, _SHORT["gaussian"], spread) for spread in (0, 1)},
        share=0.25,
    ),
    "tests": Section(
        {
            f"{test}, {name}": partial(null, _SHORT[name], test=test, replicates=QUICK_REPLICATES)
            for test in ("procedure", "holm", "deflated_sharpe")
            for name in ("skew -2", "ar 0.6")
        },
        share=0.5,
    ),
    # The peers take up to a second a repetition.
    "peers": Section({f"{name}, T=250": partial(peers, family) for name, family in _SHORT.items()}, share=0.2),
}
