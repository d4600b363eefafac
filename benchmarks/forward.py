"""The forward test's error rates and delays, beside a t-test read as often: python -m benchmarks.forward --help"""

import argparse
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from benchmarks import nulls
from benchmarks.nulls import NULLS, SCALE, Null
from trialbook.stats import forward_test
from trialbook.stats.bootstrap.holdout import RIVALS
from trialbook.stats.panel import Floats

ALPHA, YEARS, DAILY, MONTHLY = 0.05, 10, 252, 12
# The t-test is first read after this many observations.
_FIRST_READING = 20
# Periods a year, and the development series' length.
_RECORDS = [(DAILY, 60), (DAILY, 250), (DAILY, 1000), (MONTHLY, 36), (MONTHLY, 120)]
_PROCESSES = ["gaussian", "student t4", "stochastic volatility", "skew -2", "crashes", "ar 0.3", "ar 0.6"]
_PROCESSES += ["overlapping 10"]
# These differ from another null only in what the in-sample test is shown.
_REPEATS = ("space of a million", "correlation", "ragged")
_VOLATILITIES = {"stochastic volatility": math.exp(0.25), "crashes": math.sqrt(0.5)}
# A mean that wanders for months, or a loss that has yet to show: no record this long can tell them from an edge.
_UNSETTLED = [name for name in NULLS if "drifting" in name or "long memory" in name]
_UNSETTLED += ["one trial, crashes, T=36", "one trial, crashes, T=60", "winner only, crashes, T=120"]
Row = dict[str, float]


def seeds(name: str, repetitions: int, seed: int) -> range:
    first = (zlib.crc32(name.encode()) + (seed << 32)) << 16
    return range(first, first + repetitions)


def lone(process: str, periods: int, numbers: range) -> Iterator[Floats]:
    """Independent series. A loop over periods is slow, so those that share nothing are drawn together."""
    together = 1 if process == "stochastic volatility" else 50
    for first in range(0, len(numbers), together):
        drawn = replace(NULLS[process], shape=(periods, together)).draw(numbers[first])
        yield from np.ascontiguousarray(drawn.T[: len(numbers) - first])


def t_test_passes(returns: Floats) -> bool:
    count = np.arange(1, len(returns) + 1)[_FIRST_READING - 1 :]
    mean, squares = (np.cumsum(values)[_FIRST_READING - 1 :] / count for values in (returns, returns**2))
    error = np.sqrt(np.maximum(squares - mean**2, 0) / (count - 1))
    return bool((mean > error * special.ndtri(1 - ALPHA)).any())


def winner(family: Null, year: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """The development series of the family's best trial by Sharpe ratio, its next ten years, and some rivals'."""
    periods, trials = family.shape
    if family.process is nulls.predictors:  # Real records end, so take the last twenty years.
        periods, returns = YEARS * year, family.draw(seed)[-2 * YEARS * year :]
        returns = returns[:, ~np.isnan(returns).any(axis=0)]
    else:
        returns = replace(family, shape=(periods + YEARS * year, trials)).draw(seed)
    best = np.argmax(returns[:periods].mean(axis=0) / np.maximum(returns[:periods].std(axis=0), 1e-300))
    rivals = np.delete(returns[:periods], best, axis=1).T[: 0 if family.winner_only else RIVALS]
    return returns[:periods, best], returns[periods:, best], rivals


def false_passes(name: str, numbers: range) -> Row:
    """A family of at most 120 periods is monthly. Rivals only weaken the evidence, so most picks do without them."""
    family = NULLS[name]
    year = MONTHLY if family.shape[0] <= 120 or family.process is nulls.predictors else DAILY
    passes = []
    for seed in numbers:
        development, returns, rivals = winner(family, year, seed)
        tested = forward_test(
            returns, development, year, chances=family.shape[1], rivals=rivals if name in _UNSETTLED else ()
        )
        passes.append((t_test_passes(returns), tested.p_values[-1] <= ALPHA))
    return dict(zip(("t-test", "forward test"), 100 * np.mean(passes, axis=0), strict=True))


def by_length(process: str, numbers: range) -> Row:
    row = {}
    for year, length in _RECORDS:
        drawn = lone(process, length + YEARS * year, numbers)
        passes = [forward_test(series[length:], series[:length], year).p_values[-1] <= ALPHA for series in drawn]
        row[f"{length} {'days' if year == DAILY else 'months'}"] = 100 * float(np.mean(passes))
    return row


def median_years(crossed: list[np.ndarray], year: int) -> float:
    return float(np.median([np.argmax(flags) + 1 if flags.any() else math.inf for flags in crossed])) / year


def time_to_confirm(sharpe: float, year: int, numbers: range) -> Row:
    """Beside Wald's test of zero against the true Sharpe ratio, with the volatility known, on the same draws."""
    length, edge = 4 * year, sharpe / math.sqrt(year)
    ours, knowing = [], []
    for noise in lone("gaussian", length + int(year * (1 + 7 / sharpe**2)), numbers):
        series = noise + SCALE * edge
        ours.append(forward_test(series[length:], series[:length], year).p_values <= ALPHA)
        knowing.append(np.cumsum(edge * series[length:] / SCALE - edge**2 / 2) >= -math.log(ALPHA))
    years, least = median_years(ours, year), median_years(knowing, year)
    return {"median years": years, "knowing the Sharpe ratio": least, "ratio": years / least}


def false_alarms(process: str, year: int, budget: float, numbers: range) -> Row:
    """The true Sharpe ratio is the budget throughout."""
    length, alarms, misses = 4 * year, [], []
    spread = _VOLATILITIES.get(process, 1)
    for noise in lone(process, length + YEARS * year, numbers):
        series = noise + SCALE * spread * budget / math.sqrt(year)
        path = forward_test(series[length:], series[:length], year, budget)
        alarms.append(path.decayed[-1])
        misses.append(((path.low > budget) | (path.high < budget)).any())
    return {"false alarm": 100 * float(np.mean(alarms)), "90% sequence ever misses": 100 * float(np.mean(misses))}


def time_to_alarm(budget: float, numbers: range) -> Row:
    """Median years from the change, among the tests with no alarm before it."""
    edge, row = SCALE * budget / math.sqrt(DAILY), {}
    for name, after, good_years in (("dead", 0, 0), ("reversed", -1, 0), ("dead after two years", 0, 2)):
        length, change = 4 * DAILY, (4 + good_years) * DAILY
        alarms = []
        for noise in lone("gaussian", change + 4 * DAILY, numbers):
            series = noise + edge * np.where(np.arange(len(noise)) < change, 1, after)
            alarms.append(forward_test(series[length:], series[:length], DAILY, budget).decayed[change - length :])
        row[name] = median_years([flags for flags in alarms if not flags[0]], DAILY)
    return row


SECTIONS: dict[str, dict[str, Callable[[range], Row]]] = {
    "nulls": {
        name: partial(false_passes, name) for name in NULLS if name not in _UNSETTLED and not name.startswith(_REPEATS)
    },
    "unsolved": {name: partial(false_passes, name) for name in _UNSETTLED},
    "lengths": {name: partial(by_length, name) for name in _PROCESSES},
    "speed": {
        f"Sharpe {sharpe:g}, {name}": partial(time_to_confirm, sharpe, year)
        for name, year in (("daily", DAILY), ("monthly", MONTHLY))
        for sharpe in (1, 1.5, 2, 3)
    },
    "alarms": {
        **{f"{name}, budget 1.5": partial(false_alarms, name, DAILY, 1.5) for name in _PROCESSES},
        **{f"gaussian, budget {budget:g}": partial(false_alarms, "gaussian", DAILY, budget) for budget in (1, 2, 3)},
        "gaussian, budget 1.5, monthly": partial(false_alarms, "gaussian", MONTHLY, 1.5),
    },
    "delays": {f"budget {budget:g}": partial(time_to_alarm, budget) for budget in (1.5, 2)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--rows", default="", help="only those whose names contain this")
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for section in options.sections:
        rows = {name: experiment for name, experiment in SECTIONS[section].items() if options.rows in name}
        for number, (name, experiment) in enumerate(rows.items()):
            row = experiment(seeds(f"{section} {name}", options.repetitions, options.seed))
            if not number:
                print(f"\n| {section}, {options.repetitions:,} repetitions | {' | '.join(row)} |")
                print("|---|" + "---:|" * len(row))
            digits = 2 if section in ("speed", "delays") else 1
            print(f"| {name} | {' | '.join(f'{value:.{digits}f}' for value in row.values())} |", flush=True)


if __name__ == "__main__":
    main()
