"""No route puts a password or an API key on the log."""

import optuna
import pandas as pd
import pytest
from mlflow import MlflowClient

from tests.ledgers import noise
from trialbook.client.params import jsonable
from trialbook.integrations.optuna import track

TERMS = {"dataset": "d", "periods_per_year": 252}
OPEN = ("--search", "s", "--periods-per-year", 252)
CONFIG = {"db_password": "hunter2", "prices": "postgresql://ann:hunter2@db/prices", "window": 5}


@pytest.mark.parametrize(
    ("given", "recorded"),
    [
        ({"vendor": {"API-Key": "hunter2"}}, {"vendor": {"API-Key": "[hidden]"}}),
        ({"credentials": {"user": "ann", "port": 1}}, {"credentials": {"user": "[hidden]", "port": 1}}),
        ("redis://:hun@ter2@cache:6379/0", "redis://:[hidden]@cache:6379/0"),
        ("https://v.invalid/q?symbol=SPY&apikey=hunter2&n=1", "https://v.invalid/q?symbol=SPY&apikey=[hidden]&n=1"),
        ("https://v.invalid/q?token=hunter2", "https://v.invalid/q?token=[hidden]"),
        ("Feed(user='ann', password='hunter 2')", "Feed(user='ann', password=[hidden])"),
        ("UID=ann;PWD=hunter2;", "UID=ann;PWD=[hidden];"),
        ("Authorization: Bearer hunter2", "Authorization: [hidden]"),
    ],
)
def test_a_secret_is_hidden_and_the_rest_is_kept(given, recorded):
    assert jsonable(given) == jsonable(recorded) == recorded


def test_ordinary_parameters_are_left_alone():
    params = {"token": "BTC", "key": "close", "max_tokens": 9, "low_pass": "butter", "secretary": "rule", "pwd": 3}
    params |= {"data": "s3://bucket:9000/a@b.csv?version=2", "label": "token=ETH,key=open"}
    assert jsonable(params) == params


class Feed:
    def __repr__(self):
        return "Feed(api_key='hunter2')"


def by_trial(book, **_):
    search = book.search("s", **TERMS, space={"grid": {name: [value] for name, value in CONFIG.items()}})
    with search.trial(CONFIG) as trial:
        trial.record(noise(1)[0])
    assert (trial.params, search.report().family.closed) == (CONFIG, True)
    book.revision("d", b"prices", source="https://v.invalid/q?apikey=hunter2")


def by_table(book, **_):
    book.search("s", **TERMS).record_many(noise(1).T, [CONFIG])


def by_optuna(book, **_):
    study = optuna.create_study(direction="maximize")
    track(study, "s", **TERMS)
    choices = CONFIG | {"feed": Feed()}
    study.optimize(lambda trial: len([trial.suggest_categorical(name, [choices[name]]) for name in choices]), 1)


def by_mlflow(cli, mlflow_store, **_):
    client = MlflowClient(mlflow_store)
    run = client.create_run(client.create_experiment("with secrets")).info.run_id
    for name, value in CONFIG.items():
        client.log_param(run, name, value)
    client.log_metric(run, "gain", 1.0)
    client.set_terminated(run)
    assert cli("import-mlflow", "with secrets", "--tracking-uri", mlflow_store, "--score", "gain", *OPEN).code == 0


def by_file(cli, tmp_path, **_):
    failure = {"error": "login hunter2 refused", "traceback": "hunter2", "system_attrs_fail_reason": "hunter2"}
    rows = [CONFIG | {"score": 1.0}, CONFIG | {"window": 6, "score": 0.5} | failure]
    pd.DataFrame(rows).to_csv(tmp_path / "runs.csv", index=False)
    assert cli("import", tmp_path / "runs.csv", *OPEN).code == 0


@pytest.mark.filterwarnings("ignore:Choices for a categorical distribution")
@pytest.mark.parametrize("route", [by_trial, by_table, by_optuna, by_mlflow, by_file])
def test_no_secret_reaches_a_bundle(book, cli, tmp_path, mlflow_store, route):
    route(book=book, cli=cli, tmp_path=tmp_path, mlflow_store=mlflow_store)
    assert book.search("s").trials()[0].params["window"] == 5
    assert b"hunter2" not in book.export(tmp_path / "bundle").read_bytes()
