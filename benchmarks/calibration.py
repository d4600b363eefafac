"""How often each verdict is wrong, through the code that makes it: python -m benchmarks.calibration --help"""

import argparse
import multiprocessing
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module

from benchmarks.sections import Events, Experiment, Section, Sweep

# Each has a dictionary, SECTIONS, of its tables by name.
MODULES = ("sweeps", "power", "appending", "combined", "experiments", "claims", "skill", "placebos", "placebo_searches")
SECTIONS: dict[str, Section] = {
    name: section for module in MODULES for name, section in import_module(f"benchmarks.{module}").SECTIONS.items()
}
# A sweep's rounds: each cell that is left gets this share of the repetitions, and so many of the worst go on.
ROUNDS = ((0.05, 4), (0.1, 1))

Mapper = Callable[..., Iterable[Events]]
Rates = dict[str, float]


def rates(section: str, name: str, repetitions: int, seed: int = 0, mapper: Mapper = map) -> Rates:
    """Each event's share of the repetitions, in percent. A sweep's cell is named "row: cell"."""
    row, _, cell = name.partition(": ")
    found = SECTIONS[section].rows[row]
    experiment = found.cells[cell] if isinstance(found, Sweep) else found
    return _measure(experiment, f"{section} {name}", repetitions, seed, mapper)


def worst_cell(sweep: Sweep, label: str, repetitions: int, seed: int = 0, mapper: Mapper = map) -> str:
    """The cell in which the first event seems commonest. Its own count is biased up, so measure it afresh."""
    totals = dict.fromkeys(sweep.cells, 0.0)
    for number, (share, kept) in enumerate(ROUNDS):
        size = max(1, round(share * repetitions))
        for cell in totals:
            found = _measure(sweep.cells[cell], f"{label}: {cell}, round {number}", size, seed, mapper)
            totals[cell] += size * next(iter(found.values()))
        totals = dict(sorted(totals.items(), key=lambda item: -item[1])[:kept])
    return next(iter(totals))


def _measure(experiment: Experiment, label: str, repetitions: int, seed: int, mapper: Mapper) -> Rates:
    """Every label has seeds of its own."""
    first = (zlib.crc32(label.encode()) + (seed << 32)) << 16
    results = list(mapper(experiment, range(first, first + repetitions)))
    return {event: 100 * sum(result[event] for result in results) / repetitions for event in results[0]}


def table(section: str, only: str, repetitions: int, seed: int, mapper: Mapper) -> Iterator[str]:
    """Lines of Markdown, for the rows whose names contain `only`."""
    repetitions, header = max(1, round(SECTIONS[section].share * repetitions)), None
    for name, row in SECTIONS[section].rows.items():
        if only not in name:
            continue
        if isinstance(row, Sweep):
            name = f"{name}: {worst_cell(row, f'{section} {name}', repetitions, seed, mapper)}"
        found = rates(section, name, repetitions, seed, mapper)
        if header != (header := list(found)):
            yield f"\n| {section}, {repetitions:,} repetitions | {' | '.join(header)} |\n|---|{'---:|' * len(header)}"
        yield f"| {name} | {' | '.join(f'{rate:.1f}' for rate in found.values())} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--rows", default="", help="only those whose names contain this")
    parser.add_argument("--repetitions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for section in options.sections:
            for line in table(section, options.rows, options.repetitions, options.seed, pool.map):
                print(line, flush=True)


if __name__ == "__main__":
    main()
