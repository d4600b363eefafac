"""How often each verdict is wrong, through the code that makes it: python -m benchmarks.calibration --help"""

import argparse
import multiprocessing
import os
import zlib
from collections.abc import Callable, Iterable

from benchmarks.experiments import SECTIONS, Events

# The peers take up to a second a repetition.
_PEER_SHARE = 5


def rates(
    section: str, name: str, repetitions: int, seed: int = 0, mapper: Callable[..., Iterable[Events]] = map
) -> dict[str, float]:
    """Each event's share of the repetitions, in percent. Every row has seeds of its own."""
    first = (zlib.crc32(f"{section} {name}".encode()) + (seed << 32)) << 16
    results = list(mapper(SECTIONS[section][name], range(first, first + repetitions)))
    return {event: 100 * sum(result[event] for result in results) / repetitions for event in results[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--repetitions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for section in options.sections:
            repetitions = options.repetitions // (_PEER_SHARE if section == "peers" else 1)
            for number, name in enumerate(SECTIONS[section]):
                found = rates(section, name, repetitions, options.seed, pool.map)
                if not number:
                    print(f"\n| {section}, {repetitions:,} repetitions | {' | '.join(found)} |")
                    print("|---|" + "---:|" * len(found))
                print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in found.values())} |", flush=True)


if __name__ == "__main__":
    main()
