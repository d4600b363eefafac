"""What one post to a forward test costs, early and late, alone and among many: python -m benchmarks.posting"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import trialbook
from benchmarks.bench import duration, heading, machine, row
from trialbook.client.forward import Forward
from trialbook.server import service
from trialbook.server.clock import ManualClock

DAYS, SAMPLES, SIDE_BY_SIDE = 2_000, 60, 200


def series(start: str, periods: int) -> pd.Series:
    return pd.Series(np.random.default_rng().normal(0.001, 0.01, periods), pd.bdate_range(start, periods=periods))


def follow(book: trialbook.Book, name: str) -> Forward:
    search = book.search(name, dataset=name, new_dataset=True, periods_per_year=252, replicates=999)
    search.record_many(series("2006-01-02", 1_000), [{"n": 1}])
    return book.follow(search.select())


def cost(forward: Forward, returns: pd.Series) -> float:
    """Processor time of the client and the server together, without PostgreSQL's."""
    began = time.process_time()
    forward.record(returns)
    return time.process_time() - began


def compare(label: str, young: Forward, old: Forward, later: pd.Series, turn: int) -> None:
    """The two take turns, so that both meet the same state of the machine. Each is given its whole series."""
    days = range(1 + turn * SAMPLES, 1 + (turn + 1) * SAMPLES)
    turns = [(cost(young, later[: 1 + day]), cost(old, later[: DAYS + day])) for day in days]
    early, late = map(statistics.median, zip(*turns, strict=True))
    row(label, duration(early), duration(late), f"{late / early:.2f}")


def main() -> None:
    clock, later = ManualClock("2010-01-01"), series("2010-01-04", DAYS + 2 * SAMPLES)
    with tempfile.TemporaryDirectory() as scratch, service.running(Path(scratch) / "data", clock=clock) as running:
        os.environ["TRIALBOOK_STATE_DIR"] = f"{scratch}/client"
        with trialbook.connect(running.url, (Path(scratch) / "data" / "admin.key").read_text()) as book:
            young, old = follow(book, "young"), follow(book, "old")
            clock.set("2020-01-01")
            for day in range(1, DAYS + 1):
                old.record(later[:day])
            print(machine())
            heading("One post of the whole series", "In the first months", "After day 2,000", "Ratio")
            compare("Two tests", young, old, later, 0)
            for number in range(SIDE_BY_SIDE - 2):
                follow(book, f"other {number}")
            compare(f"{SIDE_BY_SIDE} tests", young, old, later, 1)


if __name__ == "__main__":
    main()
