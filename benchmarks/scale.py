"""Growth with size, and inputs of other shapes: python -m benchmarks.scale [growth] [million] [shapes]"""

import sys
import threading
from collections.abc import Callable

import numpy as np

from benchmarks.bench import (
    PERIODS,
    Bench,
    bench,
    days,
    duration,
    heading,
    machine,
    median,
    params,
    returns,
    row,
    seconds,
)
from trialbook import Search
from trialbook.client import trials

_BATCH = 10_000


def fill(search: Search, count: int, periods: int = PERIODS) -> float:
    batches = ((returns(_BATCH, periods), params(_BATCH, first)) for first in range(0, count, _BATCH))
    return sum(seconds(search.record_many, *batch, dates=days(periods)) for batch in batches)


def append(search: Search) -> float:
    return seconds(search.record_many, returns(1, 252), [{"n": np.random.default_rng().random()}], dates=days(252))


def small_report(ledger: Bench) -> float:
    (search := ledger.search()).record_many(returns(100, 1_000), dates=days(1_000))
    return seconds(search.report)


def report_beside_a_writer(ledger: Bench, search: Search) -> tuple[float, list[float]]:
    """The cold report's time, and that of each append made meanwhile, ten a second."""
    other, appends, done = ledger.search(), [], threading.Event()

    def write() -> None:
        while not done.wait(0.1):
            appends.append(append(other))

    (writer := threading.Thread(target=write)).start()
    try:
        return seconds(search.report), appends
    finally:
        done.set()
        writer.join()


def one_size(count: int, periods: int, audit: bool) -> None:
    with bench() as ledger:
        search = ledger.search()
        before = median(lambda: append(search), 101), median(lambda: small_report(ledger), 5)
        cells = [duration(fill(search := ledger.search(), count, periods))]
        cold, appends = report_beside_a_writer(ledger, search)
        cells.append(duration(cold))
        if audit:
            search.select()
            cells.append(duration(seconds(ledger.book.export, ledger.folder / "bundle", search.name)))
            cells.append(
                duration(
                    seconds(ledger.command, "replay", ledger.folder / "bundle", "--key", ledger.book.verifier_key())
                )
            )
        after = median(lambda: append(search), 101), median(lambda: small_report(ledger), 5)
        row(
            f"{count:,} x {periods:,}",
            *cells,
            *[""] * (4 - len(cells)),
            f"{ledger.peak_gigabytes():.2f} GB",
            *(f"{duration(early)}, {duration(late)}" for early, late in zip(before, after, strict=True)),
            f"{duration(float(np.median(appends)))}, {duration(max(appends))}",
        )


def ragged(count: int, holes: bool) -> np.ndarray:
    """Each trial starts at one of 200 dates, or else has holes of its own and so a calendar of its own."""
    data, random = returns(count), np.random.default_rng()
    missing = (
        random.random(data.shape) < 0.02 if holes else np.arange(PERIODS)[:, None] < random.integers(0, 200, count)
    )
    return np.where(missing, np.nan, data)


def shapes() -> None:
    minutes = np.datetime64("2020-01-01") + np.arange(500_000).astype("timedelta64[m]")
    summaries = [
        {"annual_sharpe": sharpe, "observations": PERIODS} for sharpe in np.random.default_rng().normal(0, 0.3, 100_000)
    ]
    inputs: dict[str, Callable[[Search], float]] = {
        "100 x 2,520": lambda search: seconds(search.record_many, returns(100), dates=days()),
        "10,000 x 2,520, ragged starts": lambda search: seconds(
            search.record_many, ragged(10_000, False), dates=days()
        ),
        "10,000 x 2,520, a calendar each": lambda search: seconds(
            search.record_many, ragged(10_000, True), dates=days()
        ),
        "100,000 summaries": lambda search: seconds(
            search.post, [trials.result(key=str(n), summary=summary) for n, summary in enumerate(summaries)]
        ),
        "50 x 500,000 minutes": lambda search: seconds(search.record_many, returns(50, len(minutes)), dates=minutes),
    }
    heading("Input", "Record", "Cold report", "Report again", "A page of sorted trials")
    with bench() as ledger:
        for name, record in inputs.items():
            times = [record(search := ledger.search()), seconds(search.report), seconds(search.report)]
            row(name, *map(duration, (*times, seconds(search.trials, 100, sort="annual_sharpe"))))
        many = [ledger.search() for _ in range(500)]
        recorded = np.median([seconds(search.record_many, returns(20, 252), dates=days(252)) for search in many])
        reported = (np.median([seconds(search.report) for search in many[:50]]) for _ in range(2))
        row("Each of 500 searches, 20 x 252", duration(recorded), *map(duration, reported), "")


def main() -> None:
    sections = sys.argv[1:] or ["growth", "million", "shapes"]
    print(machine())
    sizes = [(10_000, PERIODS, True), (100_000, PERIODS, True)] * ("growth" in sections)
    if sizes := sizes + [(1_000_000, 252, False)] * ("million" in sections):
        beside = (
            "An append: before, after",
            "A small report: before, after",
            "Appends during the report: median, worst",
        )
        heading("Trials x periods", "Record", "Cold report", "Export", "Replay", "Server's peak memory", *beside)
    for size in sizes:
        one_size(*size)
    if "shapes" in sections:
        shapes()


if __name__ == "__main__":
    main()
