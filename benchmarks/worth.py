"""How near each estimate comes to a winner's true Sharpe ratio: python -m benchmarks.worth --help"""

import argparse
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks import rolling, worlds
from benchmarks.worlds import Drawn, World, sharpes
from trialbook import stats
from trialbook.stats.panel import Floats

METHODS = ("Naive", "Half", "Harvey-Liu", "James-Stein", "Ours")
# Each section's worlds, their periods in a year, and how many times fewer repetitions they get.
SECTIONS = {
    "seven": (worlds.SEVEN, 252, 1),
    "others": (worlds.OTHERS, 252, 1),
    "large": (worlds.LARGE, 252, 4),
    "monthly": (worlds.SEVEN, 12, 2),
}


def james_stein(observed: Floats, observations: Floats, winner: int) -> float:
    """Towards the mean of all trials, taken as independent."""
    if len(observed) < 4:
        return float(observed[winner])
    spread = ((observed - observed.mean()) ** 2).sum()
    kept = max(0.0, 1 - (len(observed) - 3) * (1 / observations).mean() / spread)
    return float(observed.mean() + kept * (observed[winner] - observed.mean()))


def harvey_liu(sharpe: float, observations: int, counted: int) -> float:
    """With Bonferroni's adjustment, which for the winner is also Holm's."""
    p = min(1.0, counted * float(stats.student_p(sharpe * observations**0.5, observations)))
    return stats.haircut(sharpe, observations, p).sharpe if sharpe > 0 else sharpe


def errors(drawn: Drawn) -> list[float]:
    """Each method's estimate less the truth, then whether our interval holds the truth."""
    observed, counts = sharpes(drawn.returns), (~np.isnan(drawn.returns)).sum(axis=0)
    naive = observed[drawn.winner]
    cut = harvey_liu(naive, counts[drawn.winner], drawn.counted or len(observed))
    others = np.array([naive, naive / 2, cut, james_stein(observed, counts, drawn.winner)])
    ours = stats.net_sharpe(drawn.returns, drawn.periods_per_year, drawn.winner, drawn.counted, drawn.adaptive)
    estimates = np.append(others * drawn.periods_per_year**0.5, ours.estimate)
    return [*(estimates - drawn.truth), ours.low <= drawn.truth <= ours.high]


def draws(name: str, world: World, per_year: int, repetitions: int, seed: int) -> Iterator[Drawn]:
    """Every row has seeds of its own."""
    for repetition in range(repetitions):
        yield world(np.random.default_rng([zlib.crc32(name.encode()), seed, repetition]), per_year)


def table(title: str, rows: Iterable[tuple[str, Iterable[Drawn]]]) -> None:
    """Bias / root mean squared error. On real data the truth is the next years' figure, luck included."""
    print(f"\n| {title} | {' | '.join(METHODS)} | Covered |\n|---|" + "---:|" * (len(METHODS) + 1))
    summaries = []
    for name, drawn in rows:
        found = np.array(list(map(errors, drawn)))
        bias, error, covered = (
            found[:, :-1].mean(axis=0),
            np.sqrt((found[:, :-1] ** 2).mean(axis=0)),
            found[:, -1].mean(),
        )
        cells = (f"{each:+.2f} / {size:.2f}" for each, size in zip(bias, error, strict=True))
        print(f"| {name} ({len(found)}) | {' | '.join(cells)} | {covered:.0%} |", flush=True)
        summaries.append([*error, covered])
    *error, covered = np.mean(summaries, axis=0)
    print(f"| Mean error | {' | '.join(f'{size:.3f}' for size in error)} | {covered:.0%} |")


def main() -> None:
    names = [*SECTIONS, "real"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=names, metavar="SECTION", help=", ".join(names))
    parser.add_argument("--repetitions", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for section in options.sections:
        if section == "real":
            table(section, rolling.searches())
            continue
        chosen, per_year, fewer = SECTIONS[section]
        count = options.repetitions // fewer
        table(section, ((name, draws(name, world, per_year, count, options.seed)) for name, world in chosen.items()))


if __name__ == "__main__":
    main()
