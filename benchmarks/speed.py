"""Speed beside the peers, all in one run: python -m benchmarks.speed [SECTION]..."""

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
# Romano-Wolf's periods, trials and replicates: a common search, then a small, a wide, a long and a finely resolved one.
SHAPES = ((2_560, 1_000, 1_000), (500, 100, 1_000), (1_000, 5_000, 1_000), (20_000, 200, 1_000), (2_560, 200, 9_999))
BLOCK = 10


def bulk(ledger: Bench, search: Search | None = None) -> float:
    return seconds((search or ledger.search()).record_many, returns(BULK), params(BULK), dates=days())


def singles(ledger: Bench) -> float:
    search, data, dates = ledger.search(), returns(SINGLES), pd.DatetimeIndex(days())
    return sum(
        seconds(search.record_many, data[:, n], [chosen], dates=dates) for n, chosen in enumerate(params(SINGLES))
    )


def recording(ledger: Bench) -> None:
    # Taking turns, so that all meet the same state of the machine, its disk and PostgreSQL's checkpoints.
    with peers.mlflow_server(ledger) as record:
        record(10)
        turns = [(singles(ledger), record(RUNS), bulk(ledger), peers.bare_copy(ledger, BULK)) for _ in range(7)]
    single, mlflow, ours, bare = (SINGLES, RUNS, BULK, BULK) / np.median(turns, axis=0)
    row("Bulk recording, 10,000 trials", f"{ours:,.0f}/s", "MLflow", f"{mlflow:,.1f}/s", f"{ours / mlflow:,.0f}x")
    row("The same", f"{ours:,.0f}/s", "bare COPY", f"{bare:,.0f}/s", f"{ours / bare:.0%}")
    row("One finished trial a request", f"{single:,.0f}/s", "MLflow", f"{mlflow:,.1f}/s", f"{single / mlflow:.1f}x")


def faster(work: str, ours: float, peer: str, theirs: float) -> None:
    row(work, duration(ours), peer, duration(theirs), f"{theirs / ours:,.1f}x")


def within(work: str, ours: float, beside: str, theirs: float) -> None:
    row(work, duration(ours), beside, duration(theirs), f"{ours / theirs:.2f} times its time")


def statistics(ledger: Bench) -> None:
    for periods, trials, reps in SHAPES:
        data = np.ascontiguousarray(returns(trials, periods))
        ours, theirs = romano_wolf(data, reps), stepdown(data, reps)
        faster(f"Romano-Wolf, T={periods:,}, K={trials:,}, {reps:,} replicates", ours, "holdout-backtest", theirs)
        if (periods, trials, reps) == SHAPES[0]:
            arch = StepM(np.zeros(periods), -data, block_size=BLOCK, reps=reps)
            faster("The same", ours, "arch", seconds(arch.compute))
    for trials in (1_000, 10_000):
        data = np.ascontiguousarray(returns(trials, 2_560))
        ours, theirs = (median(partial(seconds, pbo, data, 16), 7) for pbo in (stats.pbo, cscv))
        faster(f"Overfitting probability, 16 blocks, K={trials:,}", ours, "phacker", theirs)


def romano_wolf(data: np.ndarray, reps: int) -> float:
    # A seed's draws are cached, so each call has its own.
    times = [seconds(stats.romano_wolf, data, reps=reps, block_length=BLOCK, seed=seed) for seed in range(21)]
    return float(np.median(times))


def stepdown(data: np.ndarray, reps: int = 1_000) -> float:
    return median(lambda: seconds(holdout.romano_wolf, data, n_bootstrap=reps, block_length=BLOCK), 3)


def reports(ledger: Bench) -> None:
    times = []
    for _ in range(3):
        bulk(ledger, search := ledger.search())
        times.append((seconds(search.report), median(partial(seconds, search.report), 11)))
    cold, again = np.median(times, axis=0)
    tenth = stepdown(np.ascontiguousarray(returns(BULK // 10)))
    within("Cold report, 10,000 trials, 9,999 replicates", cold, "holdout-backtest on a tenth of each", tenth)
    faster("The same report again", again, "the cold one", cold)


def replay(ledger: Bench) -> None:
    bulk(ledger, search := ledger.search())
    cold, _ = seconds(search.report), search.select()
    command = ("replay", ledger.book.export(ledger.folder / "bundle", search.name), "--key", ledger.book.verifier_key())
    within(
        "`trialbook replay`, 10,000 trials",
        median(lambda: seconds(ledger.command, *command), 3),
        "the cold report",
        cold,
    )


def client(ledger: Bench) -> None:
    search, data = ledger.search(), pd.DataFrame(returns(SINGLES), days())

    def trial(number: int) -> None:
        with search.trial({"n": number}) as running:
            running.record(data[number])

    added = np.median([seconds(trial, number) for number in range(SINGLES)])
    row("`with search.trial(...)`", duration(added), "", "", "")
    imported, posted = np.median([(_import(ledger), bulk(ledger)) for _ in range(5)], axis=0)
    within("`trialbook import`, Parquet, 10,000 trials", imported, "posting the array", posted)


def _import(ledger: Bench) -> float:
    pd.DataFrame(returns(BULK), pd.DatetimeIndex(days(), name="date")).rename(columns=str).to_parquet(
        ledger.folder / "r.parquet"
    )
    return seconds(
        ledger.command, "import", ledger.folder / "r.parquet", "--search", ledger.search().name, "--no-report"
    )


def main() -> None:
    sections = {work.__name__: work for work in (recording, statistics, reports, replay, client)}
    print(machine())
    heading("Work", "trialbook", "Beside", "Its figure", "Ratio")
    for name in sys.argv[1:] or sections:
        with bench() as ledger:
            sections[name](ledger)


if __name__ == "__main__":
    main()
