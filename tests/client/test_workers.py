import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import joblib
import optuna
import pytest
from joblib.externals.loky import get_reusable_executor

import trialbook
from tests.integrations.outages import backtest, steps
from tests.ledgers import ROOT, grid, noise
from tests.processes import Server
from trialbook.client.outbox import Outbox
from trialbook.integrations.optuna import reconcile, record, track

pytest_plugins = ["tests.integrations.outages"]


def in_threads(work, numbers):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, numbers))


def in_processes(method, work, numbers):
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        list(pool.map(work, numbers))


def in_joblib(work, numbers):
    try:
        joblib.Parallel(2)(map(joblib.delayed(work), numbers))
    finally:
        get_reusable_executor(reuse=True).shutdown()


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize(
    "spread",
    [in_threads, partial(in_processes, "fork"), partial(in_processes, "spawn"), in_joblib],
    ids=["threads", "fork", "spawn", "joblib"],
)
def test_workers_record_each_trial_once_and_in_order_through_an_outage(book, far, line, spread):
    search = far.search("s", dataset="d", periods_per_year=252, space=grid(24))
    spread(partial(backtest, search, line), range(24))
    assert 0 < len(steps(book)) < 48
    line.mend()
    in_threads(lambda _: far.sync(), range(3))
    assert sorted(steps(book), key=lambda step: int(step[0][2:])) == [
        (f"n={number}", status) for number in range(24) for status in ("started", "completed")
    ]
    report = search.report()
    assert (report.trials.counted, report.family.closed) == (24, True)


def script(line, *lines):
    start = f"""
import os, pathlib, signal, trialbook
from tests.integrations.outages import Line
line = Line(pathlib.Path({str(line.file)!r}))
search = trialbook.connect(transport=line).search("s", dataset="d", periods_per_year=252)
with search.trial({{"n": 0}}) as trial:
"""
    return subprocess.run([sys.executable, "-c", start + "\n".join(lines)], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("away", [False, True])
def test_a_killed_process_leaves_its_trial_unfinished(book, line, away):
    if away:
        line.cut()
    assert script(line, "    os.kill(os.getpid(), signal.SIGKILL)").returncode == -signal.SIGKILL
    assert book.sync() == away
    counts = book.search("s").report().trials
    assert (counts.counted, counts.unfinished) == (1, 1)


def test_a_program_sends_what_waits_as_it_ends(book, line):
    line.cut()
    assert script(line, "    trial.record(score=1)", "line.mend()").returncode == 0
    assert steps(book) == [("n=0", "started"), ("n=0", "completed")]


def test_a_program_ends_well_with_the_ledger_gone_for_good(book, line):
    line.cut()
    ended = script(line, "    trial.record(score=1)")
    assert (ended.returncode, "Run `trialbook sync`" in ended.stderr, book.sync()) == (0, True, 2)


def stored(journal):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(journal)))
    sampler, pruner = optuna.samplers.RandomSampler(), optuna.pruners.ThresholdPruner(lower=0.2)
    options = {"sampler": sampler, "pruner": pruner, "direction": "maximize", "load_if_exists": True}
    return optuna.create_study(study_name="tuning", storage=storage, **options)


def work(journal, trials, fatal, gates):
    """`gates` keep the workers in step with the test, which stops and starts the server between them."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = stored(journal)
    track(study, "s", dataset="d", periods_per_year=252)

    def objective(trial):
        trial.report(trial.suggest_float("x", 0, 1), 0)
        if trial.number == 200:
            raise ZeroDivisionError
        if trial.should_prune():
            raise optuna.TrialPruned
        record(trial, returns := noise(1, 60, trial.number)[0])
        return returns.mean()

    for count in (40, 40):
        study.optimize(objective, count, catch=ZeroDivisionError)
        gates.wait(120)
        gates.wait(120)
    study.optimize(objective, trials - 80 - fatal)
    if fatal:
        study.optimize(lambda trial: os.kill(os.getpid(), signal.SIGKILL), 1)


def test_a_500_trial_study_on_four_workers_ends_with_each_trial_once(tmp_path, monkeypatch):
    journal, context = tmp_path / "journal", multiprocessing.get_context("spawn")
    stored(journal)
    gates = context.Barrier(5)
    workers = [context.Process(target=work, args=(journal, 125, n == 0, gates), daemon=True) for n in range(4)]
    with Server(tmp_path / "ledger") as server, trialbook.connect(server.url, server.key) as book:
        monkeypatch.setenv("TRIALBOOK_URL", server.url)
        monkeypatch.setenv("TRIALBOOK_KEY", server.key)
        for worker in workers:
            worker.start()
        gates.wait(120)
        gates.wait(120)
        time.sleep(0.05)  # So that the server dies with requests under way.
        server.kill()
        gates.wait(120)
        assert Outbox.of(book.connection, "s").waiting()
        server.start()
        gates.wait(120)
        for worker in workers:
            worker.join(120)
        assert [worker.exitcode for worker in workers] == [-signal.SIGKILL, 0, 0, 0]

        study, rows = stored(journal), book.search("s").trials()
        statuses = {"COMPLETE": "completed", "PRUNED": "pruned", "FAIL": "failed", "RUNNING": "started"}
        assert {it.key: (it.status, it.params, it.score, it.observations == 60) for it in rows} == {
            f"tuning/{it.number}": (statuses[it.state.name], it.params, it.value, it.state.name == "COMPLETE")
            for it in study.trials
        }
        counts = Counter(row.status for row in rows)
        assert (len(rows), counts["failed"], counts["started"], counts["pruned"] > 50) == (500, 1, 1, True)
        assert not any(row.backfilled for row in rows)
        report = track(study, "s", book=book).report()
        endings = [step for step in steps(book) if step[1] != "started"]
        assert (reconcile(study), len(endings), report.trials.counted) == (0, 499, 500)
