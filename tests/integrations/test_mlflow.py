import math

import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from tests.ledgers import days, noise
from trialbook.integrations import mlflow
from trialbook.integrations.mlflow_stores import server

VALUES = noise(6, 60)
OPEN = ("--search", "s", "--periods-per-year", 252, "--json")


@pytest.fixture(params=["database", "folder", "server"])
def store(request, mlflow_store, tmp_path, monkeypatch):
    if request.param == "folder":
        monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        return str(tmp_path / "mlruns")
    if request.param == "server":  # The client's calls are the same as to a server, which is slow to start.
        monkeypatch.setattr(mlflow, "read_runs", server.read_runs)
        monkeypatch.setattr(server, "_PAGE", 2)
    return mlflow_store


@pytest.fixture
def experiment(store, tmp_path, request):
    """Adds a run to an experiment that is named after the test."""
    client = MlflowClient(store)
    number = client.create_experiment(request.node.name, str(tmp_path / "artifacts"))

    def add(status="FINISHED", series=None, **metrics):
        count = len(add.ids)
        run = client.create_run(number, start_time=1_700_000_000_000 + count).info.run_id
        params = [Param("fast", str(count)), Param("param_kind", "ema"), Param("days", "500")]
        client.log_batch(run, [Metric(name, value, 0, 0) for name, value in metrics.items()], params)
        if series is not None:
            client.log_text(run, pd.DataFrame(series, days(60)).add_prefix("r").to_csv(), "out/returns.csv")
        if status != "RUNNING":
            client.set_terminated(run, status)
        add.ids.append(run)
        return run

    add.client, add.ids = client, []
    add.command = ("import-mlflow", request.node.name, "--tracking-uri", store)
    return add


def test_every_run_counts_once(book, cli, experiment):
    best = experiment(sharpe=1.5)
    experiment("FAILED")
    experiment("KILLED", sharpe=9.0)
    running = experiment("RUNNING", sharpe=9.0)
    experiment.client.delete_run(experiment(sharpe=3.0))
    experiment(sharpe=math.nan)
    experiment(sharpe=math.inf)
    command = (*experiment.command, *OPEN, "--sharpe", "sharpe", "--observations", "days")
    report = cli(*command).json()["report"]
    assert [report["trials"][count] for count in ("counted", "failed", "unfinished", "retracted")] == [7, 2, 1, 1]
    winner = report["winner"]
    assert (winner["key"], winner["annual_sharpe"], winner["observations"]) == (best, pytest.approx(1.5), 500)
    assert winner["params"] == {"fast": 0, "param_kind": "ema", "days": 500}
    assert [(row.key, row.backfilled) for row in book.search("s").trials()] == [(run, True) for run in experiment.ids]
    size = book.entries().total
    assert (cli(*command).json()["added"], book.entries().total) == (0, size)
    experiment.client.log_param(running, "slow", 50)
    experiment.client.set_terminated(running)
    report = cli(*command).json()["report"]
    assert (report["winner"]["key"], report["trials"]["counted"], report["trials"]["unfinished"]) == (running, 7, 0)


def test_series_come_from_artifacts_of_deleted_runs_too(book, cli, experiment):
    experiment(series=100 * VALUES[0], loss=0.3)
    experiment.client.delete_run(experiment(series=100 * VALUES[1], loss=0.2))
    experiment("FAILED")
    assert cli(*experiment.command, *OPEN, "--series", "out/returns.csv", "--percent", "--score", "loss").code == 0
    search = book.search("s")
    assert [row.score for row in search.trials()] == [0.3, 0.2, None]
    for row, values in zip(search.trials(), VALUES[:2], strict=False):
        assert (search.series(row).dates, search.series(row).values) == (days(60), pytest.approx(values))


def test_a_loss_is_best_when_lowest(book, cli, experiment):
    runs = [experiment(loss=loss) for loss in (0.3, 0.1, 0.2)]
    report = cli(*experiment.command, *OPEN, "--score", "loss", "--direction", "less").json()["report"]
    assert (report["winner"]["key"], report["winner"]["score"]) == (runs[1], 0.1)


def test_a_refusal_names_its_cause_and_writes_nothing(book, cli, experiment, store):
    assert "has no runs" in cli(*experiment.command, *OPEN, "--score", "sharpe").err
    experiment(series=VALUES[0], sharpe=1.0)
    bad = experiment(series=VALUES[:2].T)
    for options, message in {
        (): "The metrics are: sharpe",
        ("--score", "sharp"): "sharpe",
        ("--sharpe", "sharpe"): "go together",
        ("--sharpe", "sharpe", "--observations", "rows"): "no metric or parameter 'rows'",
        ("--series", "absent.csv"): "artifact 'absent.csv'",
        ("--series", "out/returns.csv"): f"Run {bad}, out/returns.csv: It must hold",
        ("--series", "out/returns.csv", "--benchmark", "r1"): "benchmark",
    }.items():
        run = cli(*experiment.command, *OPEN, *options)
        assert (run.code, message in run.err) == (2, True), run.err
    assert "experiment 'absent'" in cli("import-mlflow", "absent", "--tracking-uri", store, *OPEN).err
    assert book.entries().total == 0


def test_artifacts_that_a_server_keeps_are_asked_of_that_server():
    located = server._located("mlflow-artifacts:/1/run/artifacts", "https://tracker.invalid/base")
    assert located == "https://tracker.invalid/base/api/2.0/mlflow-artifacts/artifacts/1/run/artifacts"
