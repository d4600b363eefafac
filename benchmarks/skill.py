"""Beta that passes for skill, and what testing the intercept costs a real edge. The factors are real monthly ones."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks import nulls
from benchmarks.experiments import closed
from benchmarks.memory import Memory
from benchmarks.paces import MONTHLY
from benchmarks.sections import QUICK_REPLICATES, Events, Experiment, Section, Sweep
from trialbook.analysis.report.description import describe
from trialbook.record import stamps
from trialbook.record.series import Floats

# Periods x trials, from the periods x factors that they ran on. The market is the first factor.
Strategy = Callable[[Generator, Floats, int], Floats]
NAMES = ("Mkt-RF", "SMB", "HML")
# Of a fund about the index, for a month.
TRACKING_ERROR = 0.005
# In standard errors: power is then near one half among twenty trials, where it is most sensitive.
EDGE = 3.0


@cache
def french() -> Floats:
    from arch.data import frenchdata

    return np.asarray(frenchdata.load()[list(NAMES)] / 100)


def stretch(random: Generator, months: int) -> Floats:
    start = random.integers(len(french()) - months + 1)
    return french()[start : start + months]


def coin_flips(random: Generator, factors: Floats, trials: int) -> Floats:
    return random.integers(2, size=(len(factors), trials)) * factors[:, :1]


def levered(random: Generator, factors: Floats, trials: int) -> Floats:
    return 1.5 * factors[:, :1] + TRACKING_ERROR * random.standard_normal((len(factors), trials))


def searched(seed: int, returns: Floats, **protocol: Any) -> Memory:
    return closed(seed, returns, pace=MONTHLY, replicates=QUICK_REPLICATES, **protocol)


def dates(months: int) -> list[str]:
    return list(map(stamps.text, MONTHLY.times(months).tolist()))


def passes(seed: int, returns: Floats, **protocol: Any) -> bool:
    return searched(seed, returns, **protocol).judge().verdict == "significant"


def posted(factors: Floats) -> dict[str, Any]:
    return {"dates": dates(len(factors)), "columns": dict(zip(NAMES, factors.T.tolist(), strict=True))}


def beta(strategy: Strategy, months: int, trials: int, seed: int) -> Events:
    random = np.random.default_rng(seed)
    returns = strategy(random, factors := stretch(random, months), trials)
    return {"with factors": passes(seed, returns, factors=posted(factors)), "against cash": passes(seed, returns)}


def explained(months: int, edge: float, seed: int) -> Events:
    """A levered index, with the index as its benchmark. `edge` is its alpha in standard errors."""
    random = np.random.default_rng(seed)
    returns = levered(random, factors := stretch(random, months), 1) + edge * TRACKING_ERROR / months**0.5
    index = {"dates": dates(months), "values": factors[:, 0].tolist()}
    found = describe(searched(seed, returns, benchmark=index).judge())
    passed = found.judgement.verdict == "significant"
    flagged = any(finding.code == "explained_by_beta" for finding in found.findings)
    return {"passes": passed, "passes with no finding": passed and not flagged}


def neutral(months: int, trials: int, seed: int) -> Events:
    random = np.random.default_rng(seed)
    factors, returns = stretch(random, months), nulls.SCALE * random.standard_normal((months, trials))
    returns[:, 0] += EDGE * nulls.SCALE / months**0.5
    return {"with factors": passes(seed, returns, factors=posted(factors)), "against cash": passes(seed, returns)}


def held_out(strategy: Strategy, months: int, seed: int) -> Events:
    """The best of five on 240 months is tested on the next `months`."""
    random = np.random.default_rng(seed)
    returns = strategy(random, factors := stretch(random, 240 + months), 5)
    ledger = searched(seed, returns[:240], factors=posted(factors))
    return {"confirmed": ledger.look(returns[240:], 240) == "confirmed"}


_STRATEGIES: dict[str, Strategy] = {"coin-flip timing": coin_flips, "1.5 times the index": levered}
_SIZES = [(months, trials) for months in (120, 360, 1080) for trials in (1, 20)]


def _sized(experiment: Callable[[int, int, int], Events]) -> dict[str, Experiment]:
    return {f"{months} months, best of {trials}": partial(experiment, months, trials) for months, trials in _SIZES}


SECTIONS = {
    "beta": Section({name: Sweep(_sized(partial(beta, strategy))) for name, strategy in _STRATEGIES.items()}),
    "neutral": Section(_sized(neutral), share=0.5),
    "beta-holdouts": Section(
        {
            name: Sweep({f"{months} months": partial(held_out, strategy, months) for months in (36, 120)})
            for name, strategy in _STRATEGIES.items()
        },
        share=0.5,
    ),
    "explained": Section({f"alpha of {edge} errors": partial(explained, 1080, edge) for edge in (0, 4)}, share=0.25),
}
