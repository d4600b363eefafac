"""Speed beside the peers, all in one run: python -m benchmarks.speed [SECTION]..."""

import itertools
import sys
from functools import partial

import holdout
import numpy as np
import pandas as pd
from arch.bootstrap import StepM
from phacker.cscv import cscv

from benchmarks import peers
from benchmarks.bench import Bench, bench, days, duration, heading, machine, median, params, returns, row, seconds
from trialbook import Search, stats

BULK, SINGLES, RUNS = 10_000, 300, 60


def bulk(it: Bench, search: Search | None = None) -> float:
    return seconds((search or it.search()).record_many, returns(BULK), params(BULK), dates=days())


def singles(it: Bench) -> float:
    search, data, dates = it.search(), returns(SINGLES), pd.DatetimeIndex(days())
    return sum(seconds(search.record_many, data[:, n], [its], dates=dates) for n, its in enumerate(params(SINGLES)))


def recording(it: Bench) -> None:
    # Taking turns, so that all meet the same state of the machine, its disk and PostgreSQL's checkpoints.
    with peers.mlflow_server(it) as record:
        record(10)
        turns = [(singles(it), record(RUNS), bulk(it), peers.bare_copy(it, BULK)) for _ in range(7)]
    single, mlflow, ours, bare = (SINGLES, RUNS, BULK, BULK) / np.median(turns, axis=0)
    row(
        "Bulk recording, 10,000 trials",
        f"{ours:,.0f}/s",
        "MLflow",
        f"{mlflow:,.1f}/s",
        f"{ours / mlflow:,.0f}x",
        "150x",
    )
    row("The same", f"{ours:,.0f}/s", "bare COPY", f"{bare:,.0f}/s", f"{ours / bare:.0%}", "50%")
    row(
        "One finished trial a request",
        f"{single:,.0f}/s",
        "MLflow",
        f"{mlflow:,.1f}/s",
        f"{single / mlflow:.1f}x",
        "10x",
    )


def faster(work: str, ours: float, peer: str, theirs: float, target: str) -> None:
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:,.1f}x", target)


def within(work: str, ours: float, beside: str, theirs: float, target: str) -> None:
    row(work, duration(ours), beside, duration(theirs), f"{ours / theirs:.2f} times its time", target)


def statistics(it: Bench) -> None:
    data, work = (
        np.ascontiguousarray(returns(1_000, 2_560)),
        "Romano-Wolf, T=2,560, K=1,000, 1,000 replicates, block 10",
    )
    seeds = itertools.count()  # A seed's draws are cached, so each call has its own.
    ours = median(lambda: seconds(stats.romano_wolf, data, reps=1_000, block_length=10, seed=next(seeds)), 21)
    faster(work, ours, "holdout-backtest", stepdown(data), "100x")
    faster("The same", ours, "arch", seconds(StepM(np.zeros(len(data)), -data, block_size=10, reps=1_000).compute), "")
    for trials in (1_000, 10_000):
        data = np.ascontiguousarray(returns(trials, 2_560))
        ours, theirs = (median(partial(seconds, pbo, data, 16), 7) for pbo in (stats.pbo, cscv))
        faster(f"Overfitting probability, 16 blocks, K={trials:,}", ours, "phacker", theirs, "2x to 4x")


def stepdown(data: np.ndarray) -> float:
    return median(lambda: seconds(holdout.romano_wolf, data, n_bootstrap=1_000, block_length=10), 3)


def reports(it: Bench) -> None:
    times = []
    for _ in range(3):
        bulk(it, search := it.search())
        times.append((seconds(search.report), median(partial(seconds, search.report), 11)))
    cold, again = np.median(times, axis=0)
    tenth = stepdown(np.ascontiguousarray(returns(BULK // 10)))
    within(
        "Cold report, 10,000 trials, 9,999 replicates", cold, "holdout-backtest on a tenth of each", tenth, "at most 2"
    )
    faster("The same report again", again, "the cold one", cold, "100x")


def replay(it: Bench) -> None:
    bulk(it, search := it.search())
    cold, _ = seconds(search.report), search.select()
    command = ("replay", it.book.export(it.folder / "bundle", search.name), "--key", it.book.verifier_key())
    within(
        "`trialbook replay`, 10,000 trials",
        median(lambda: seconds(it.command, *command), 3),
        "the cold report",
        cold,
        "at most 2",
    )


def client(it: Bench) -> None:
    search, data = it.search(), pd.DataFrame(returns(SINGLES), days())

    def trial(number: int) -> None:
        with search.trial({"n": number}) as running:
            running.record(data[number])

    added = np.median([seconds(trial, number) for number in range(SINGLES)])
    row("`with search.trial(...)`", duration(added), "", "", "", "at most 10 ms")
    imported, posted = np.median([(_import(it), bulk(it)) for _ in range(5)], axis=0)
    within("`trialbook import`, Parquet, 10,000 trials", imported, "posting the array", posted, "at most 1.5")


def _import(it: Bench) -> float:
    pd.DataFrame(returns(BULK), pd.DatetimeIndex(days(), name="date")).rename(columns=str).to_parquet(
        it.folder / "r.parquet"
    )
    return seconds(it.command, "import", it.folder / "r.parquet", "--search", it.search().name, "--no-report")


def main() -> None:
    sections = {work.__name__: work for work in (recording, statistics, reports, replay, client)}
    print(machine())
    heading("Work", "trialbook", "Beside", "Its figure", "Ratio", "Target")
    for name in sys.argv[1:] or sections:
        with bench() as it:
            sections[name](it)


if __name__ == "__main__":
    main()
