"""One repetition of each calibration experiment: a seed in, and which events happened out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import nulls
from benchmarks.memory import Memory
from benchmarks.nulls import NULLS, SCALE, Null
from trialbook import stats
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.description import describe
from trialbook.record.series import Floats

Events = dict[str, bool]
ALPHA, SHIFT = 0.05, 3.0
_CLIMB_FEATURES, _CLIMB_TRIALS, _CLIMB_DAYS = 60, 60, 500


def closed(seed: int, returns: Floats, counted: int = 0, **protocol: Any) -> Memory:
    """A search that committed to `counted` candidates, and ran one for each column."""
    trials = returns.shape[1]
    rows = -(-max(counted, trials) // 1000)
    columns = max(counted, trials) // rows
    ledger = Memory(seed, space={"grid": {"a": list(range(rows)), "b": list(range(columns))}}, **protocol)
    ledger.record(returns, [{"a": number // columns, "b": number % columns} for number in range(trials)])
    return ledger


def verdicts(judgement: Judgement) -> Events:
    return {name: judgement.verdict == name for name in ("significant", "needs_holdout")}


def null(family: Null, seed: int, **protocol: Any) -> Events:
    returns = family.draw(seed)
    if family.winner_only:
        best = np.argmax(returns.mean(axis=0) / returns.std(axis=0))
        returns = np.where(np.arange(returns.shape[1]) == best, returns, np.nan)
    return verdicts(closed(seed, returns, family.counted, **protocol).judge())


def power(family: Null, seed: int) -> Events:
    """One trial's mean is three standard errors above zero."""
    returns = family.draw(seed)
    error = SCALE / len(returns) ** 0.5
    returns[:, 0] += SHIFT * error
    judgement = closed(seed, returns).judge()
    return verdicts(judgement) | {
        "Holm": bool(judgement.inference.adjusted["holm"][judgement.inference.winner] <= ALPHA),
        "exact Gaussian cutoff": bool(returns.mean(axis=0).max() > error * stats.gaussian_cutoff(returns.shape[1])),
    }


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
        best = max(best, signs, key=lambda it: tried[it].mean() / tried[it].std())
    names = list(map(str, range(size)))
    ledger = Memory(seed, space={"grid": {name: [-1, 1] for name in names}} if committed else None)
    ledger.record(np.column_stack(list(tried.values())), [dict(zip(names, it, strict=True)) for it in tried])
    return verdicts(ledger.judge())


def holdout(family: Null, length: int, trials: int, seed: int) -> Events:
    """The best of `trials` on 250 periods is tested on the next `length`."""
    returns = replace(family, shape=(250 + length, trials)).draw(seed)
    return {"confirmed": closed(seed, returns[:250]).look(returns[250:], 250) == "confirmed"}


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
_HOLDOUTS = [("gaussian", 250), ("ar 0.6", 60), ("skew -2", 36), ("crashes", 60), ("crashes", 120)]
_BESIDE = "beside ten crash-prone, T=250"
SECTIONS: dict[str, dict[str, Callable[[int], Events]]] = {
    "nulls": {name: partial(null, it) for name, it in NULLS.items() if not it.unsolved},
    "unsolved": {name: partial(null, it) for name, it in NULLS.items() if it.unsolved},
    "power": {
        "independent": partial(power, NULLS["gaussian"]),
        "correlation 0.9": partial(power, NULLS["correlation 0.9"]),
        "alone, T=250": partial(power, Null(nulls.gaussian, (250, 1))),
        _BESIDE: partial(power, NULLS[_BESIDE]),
    },
    "climbs": {"outside a space": partial(hill_climb, False), "inside a space": partial(hill_climb, True)},
    "holdouts": {
        f"{name}, {size} periods, best of {trials}": partial(holdout, NULLS[name], size, trials)
        for name, size in _HOLDOUTS
        for trials in (5, 100)
    },
    "coverage": {f"true effects vary by {it:g}": partial(coverage, _SHORT["gaussian"], it) for it in (0, 1)},
    "tests": {
        f"{test}, {name}": partial(null, _SHORT[name], test=test, replicates=999)
        for test in ("procedure", "holm", "deflated_sharpe")
        for name in ("skew -2", "ar 0.6")
    },
    "peers": {f"{name}, T=250": partial(peers, it) for name, it in _SHORT.items()},
}
