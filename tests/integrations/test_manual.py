"""The examples in docs/integrations.md, and the message for a missing extra."""

import re
import shlex
import subprocess
import sys

import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.ledgers import ROOT, days, noise

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/integrations.md").read_text(), re.DOTALL)


def make_study(folder, mlflow_store):
    storage = optuna.storages.RDBStorage("sqlite:///studies.db")
    optuna.create_study(study_name="momentum", storage=storage).optimize(lambda it: it.suggest_int("lag", 1, 9), 20)
    storage.engine.dispose()


def make_experiment(folder, mlflow_store):
    client = MlflowClient(mlflow_store)
    if not client.get_experiment_by_name("momentum"):
        number = client.create_experiment("momentum", str(folder / "artifacts"))
        for values in noise(2, 60):
            run = client.create_run(number).info.run_id
            client.log_metric(run, "sharpe", values.mean() / values.std() * 252**0.5)
            client.log_param(run, "days", 60)
            client.log_text(run, pd.Series(values, days(60), name="r").to_csv(), "returns.csv")
            client.set_terminated(run)


@pytest.mark.parametrize(
    ("block", "prepare", "count"),
    list(zip(BLOCKS, (None, make_study, make_experiment, make_experiment), (20, 20, 2, 2), strict=True)),
    ids=["track", "import-optuna", "import-mlflow", "import_experiment"],
)
def test_example(book, cli, tmp_path, monkeypatch, mlflow_store, block, prepare, count):
    monkeypatch.chdir(tmp_path)
    if prepare:
        prepare(tmp_path, mlflow_store)
    code = block[1].replace("sqlite:///mlflow.db", mlflow_store)
    if block[0] == "python":
        exec(code, {})
    else:
        assert cli(*shlex.split(code)[1:]).code == 0
    report = book.search("momentum").report()
    assert (report.trials.completed, report.verdict == "unavailable") == (count, prepare is make_study)


@pytest.mark.parametrize("name", ["optuna", "mlflow"])
def test_a_missing_extra_is_named(name):
    code = f"import sys; sys.modules[{name!r}] = None; from trialbook.cli.main import main; main()"
    run = subprocess.run([sys.executable, "-c", code, f"import-{name}", "x"], capture_output=True, text=True)
    assert (run.returncode, f"pip install 'trialbook[{name}]'" in run.stderr) == (2, True)
