"""The calibration of the placebo of a whole search: an Optuna study, and a hill climb."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from benchmarks.memory import Memory
from benchmarks.paces import DAILY
from benchmarks.sections import QUICK_REPLICATES, Events, Section
from trialbook.analysis.placebos.readings import read
from trialbook.analysis.placebos.subjects import figures_of
from trialbook.client.placebos.data import PlaceboData
from trialbook.integrations.automated_studies import AutomatedStudy
from trialbook.record.protocol import Protocol
from trialbook.record.rules import Stage
from trialbook.record.series import Floats
from trialbook.schema.placebos import PlaceboPost, RunPost
from trialbook.server.writes.placebos import Registering, record_run

YEAR = 252
RUNS = 39
TRIALS = 20
STEPS = 60
# From the returns: each trial's parameters and series, in order.
Tried = list[tuple[dict[str, Any], Floats]]
Searcher = Callable[[Floats], Tried]


def _market(seed: int, periods: int, sharpe: float) -> Floats:
    """Volatility comes in spells, and following the sign of the last 20 days earns about this Sharpe ratio."""
    random = np.random.default_rng(seed)
    spells = pd.Series([0, *random.normal(size=periods - 1)]).ewm(alpha=0.03, adjust=False).mean().to_numpy()
    volatility = 0.01 * np.exp(2.5 * spells)
    returns = volatility * random.normal(size=periods)
    edge = sharpe / YEAR**0.5 * np.sqrt(np.mean(volatility**2))
    for period in range(20, periods) if sharpe else ():
        returns[period] += edge * np.sign(returns[period - 20 : period].sum())
    return returns


def _momentum(returns: Floats, window: int, band: float) -> Floats:
    totals = np.concatenate([[0], np.cumsum(returns)])
    past = totals[:-1] - totals[np.maximum(np.arange(len(returns)) - window, 0)]
    return np.sign(past) * (np.abs(past) > band * 0.01 * window**0.5) * returns


def _backtest(trial: optuna.Trial, returns: Floats) -> Floats:
    return _momentum(returns, trial.suggest_int("window", 2, 200, log=True), trial.suggest_float("band", 0, 1))


def _tpe(seed: int, returns: Floats) -> Tried:
    """Optuna's sampler proposes the first ten at random."""
    tried: Tried = []
    study = AutomatedStudy(_backtest, optuna.samplers.TPESampler, seed % 2**32, TRIALS, Protocol(periods_per_year=YEAR))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study.optimize(study.new_study(), returns, lambda trial, series: tried.append((trial.params, series)))
    return tried


def _hill_climb(returns: Floats) -> Tried:
    """Each step reverses the position on one more day of a cycle, and keeps the change if it pays."""
    best, tried = returns, []
    for step in range(STEPS):
        series = np.where(np.arange(len(returns)) % STEPS == step, -best, best)
        tried.append(({"step": step}, series))
        best = max(best, series, key=np.sum)
    return tried


def _best(tried: Tried) -> list[float]:
    def sharpe(series: Floats) -> float:
        return figures_of(series).sharpe if np.count_nonzero(series) >= Stage().min_observations else -np.inf

    return list(max((series for _, series in tried), key=sharpe).tolist())


def _recorded(seed: int, tried: Tried, **protocol: Any) -> Memory:
    ledger = Memory(seed, DAILY, replicates=QUICK_REPLICATES, **protocol)
    ledger.record(np.column_stack([series for _, series in tried]), [params for params, _ in tried])
    return ledger


def _with_placebo(searcher: Searcher, returns: Floats, seed: int) -> Events:
    """No placebo can help a winner that fails the primary test, so none is run for it."""
    tried = searcher(returns)
    ledger = _recorded(seed, tried, placebo={"trials": len(tried), "runs": RUNS})
    if stands_out := (judgement := ledger.judge()).verdict == "needs_holdout":
        post = PlaceboPost(of="search", data="returns", values=_best(tried))
        log = ledger.history.placebo(ledger.write(Registering("s", judgement.pick, post, ledger).decide))
        source = PlaceboData(returns, "returns")
        while pending := read(ledger.history, log, ledger.history.size).pending:
            run = RunPost(seed=(issued := log.seed(pending[0])), values=_best(searcher(source(issued))))
            ledger.write(partial(record_run, log.id, run))
    passes = stands_out and ledger.judge().verdict == "significant"
    return {"significant with its placebo": passes, "passes the primary test": stands_out}


def study(years: int, sharpe: float, seed: int) -> Events:
    return _with_placebo(partial(_tpe, seed), _market(seed, years * YEAR, sharpe), seed)


def hill_climb(years: int, seed: int) -> Events:
    return _with_placebo(_hill_climb, _market(seed, years * YEAR, 0), seed)


def power(years: int, sharpe: float, seed: int) -> Events:
    returns, start = _market(seed, years * YEAR, sharpe), round(0.7 * years * YEAR)
    tried = _tpe(seed, returns[:start])
    later = np.column_stack([_momentum(returns, **params)[start:] for params, _ in tried])
    confirmed = _recorded(seed, tried).look(later, start) == "confirmed"
    return {**study(years, sharpe, seed), "confirmed with a 30% reserve": confirmed}


SECTIONS = {
    "placebo-study": Section({f"TPE, {years} y": partial(study, years, 0.0) for years in (2, 10)}, share=0.2),
    "placebo-climb": Section({"hill climb, 2 y": partial(hill_climb, 2)}, share=0.2),
    "placebo-power": Section({f"Sharpe {edge}, 5 y": partial(power, 5, edge) for edge in (1.0, 1.5)}, share=0.03),
}
