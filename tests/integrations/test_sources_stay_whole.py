"""No import changes its source by a byte."""

import gc
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna
import pandas as pd
import psycopg
import pytest
import sqlalchemy
from mlflow import MlflowClient

from tests.ledgers import days, noise

OPEN = ("--search", "s", "--periods-per-year", 252, "--json")
MLFLOW_3_0 = (Path(__file__).parent / "mlflow_3_0.sql").read_text()


@pytest.fixture
def source(tmp_path, monkeypatch):
    (folder := tmp_path / "source").mkdir()
    monkeypatch.chdir(folder)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_ALLOW_FILE_STORE"):
        monkeypatch.delenv(name, raising=False)
    return folder


def contents(folder):
    gc.collect()  # SQLite writes when a forgotten connection closes.
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def execute(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def as_if_killed(file, script):
    """Leaves the script's changes in the write-ahead log alone."""
    with closing(sqlite3.connect(live := shutil.move(file, file.parent.parent))) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {script}")
        for suffix in ("", "-wal", "-shm"):
            shutil.copy(live + suffix, f"{file}{suffix}")


@pytest.mark.parametrize("state", ["older", "newer", "logging ahead", "killed"])
def test_an_mlflow_database_of_another_release(book, cli, source, state):
    execute(file := source / "mlflow.db", MLFLOW_3_0)
    if state == "killed":
        as_if_killed(file, "UPDATE latest_metrics SET value = 2 * value")
    elif state != "older":
        newer = "UPDATE alembic_version SET version_num = 'ffffffffffff'"
        execute(file, newer if state == "newer" else "PRAGMA journal_mode = WAL")
    before = contents(source)
    command = ("import-mlflow", "momentum", "--tracking-uri", f"sqlite:///{file}", "--score", "sharpe")
    assert (cli(*command, "--dry-run").code, cli(*command, *OPEN).code, contents(source) == before) == (0, 0, True)
    scale = 2 if state == "killed" else 1
    assert [(row.params["window"], row.score) for row in book.search("s").trials()] == [
        (10, 0.4 * scale),
        (20, 1.2 * scale),
        (30, None),
    ]


def test_a_moved_mlruns_folder_imports_with_no_option(book, cli, source, tmp_path, monkeypatch):
    with monkeypatch.context() as allowed:
        allowed.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        client = MlflowClient(str(tmp_path / "mlruns"))
        number = client.create_experiment("momentum")
        run, torn = (client.create_run(number).info.run_id for _ in range(2))
        for value, step in ((0.5, 2), (9.0, 1)):
            client.log_metric(run, "test/sharpe", value, step=step)
        client.log_text(run, pd.Series(noise(1, 60)[0], days(60), name="r").to_csv(), "returns.csv")
        client.set_terminated(run)
    shutil.move(tmp_path / "mlruns", source)
    (source / "mlruns" / ".trash").rmdir()  # As git or a zip file leaves it.
    (source / "mlruns" / number / torn / "meta.yaml").write_text("")
    before = contents(source)
    assert cli("import-mlflow", "momentum", *OPEN, "--score", "test/sharpe", "--series", "returns.csv").code == 0
    rows = {row.key: (row.status, row.score, row.observations or 0) for row in book.search("s").trials()}
    assert (rows, contents(source) == before) == ({run: ("completed", 0.5, 60), torn: ("started", None, 0)}, True)


def make_study(storage):
    study = optuna.create_study(study_name="tuning", storage=storage)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), 3)


def make_study_at(url):
    make_study(storage := optuna.storages.RDBStorage(url))
    storage.remove_session()
    storage.engine.dispose()


@pytest.mark.parametrize("state", ["whole", "killed", "unversioned", "journal"])
def test_an_optuna_store(book, cli, source, state):
    address = str(file := source / "store")
    if state == "journal":
        make_study(optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(address)))
    else:
        make_study_at(address := f"sqlite:///{file}")
    if state == "killed":
        as_if_killed(file, "UPDATE studies SET study_name = 'renamed'")
    elif state == "unversioned":
        execute(file, "DELETE FROM version_info")
    before, run = contents(source), cli("import-optuna", address, *OPEN)
    assert contents(source) == before
    assert run.code == 0, run.err
    assert book.search("s").trials()[2].key == ("renamed/2" if state == "killed" else "tuning/2")


@pytest.mark.parametrize("tool", ["mlflow", "optuna"])
def test_another_programs_database_is_refused(book, cli, source, tool):
    execute(source / "prices.db", "CREATE TABLE prices (close real)")
    before = contents(source)
    arguments = ("momentum", "--score", "x", "--tracking-uri") if tool == "mlflow" else ()
    assert (cli(f"import-{tool}", *arguments, "sqlite:///prices.db", *OPEN).code, contents(source)) == (2, before)


def test_stores_on_postgresql(book, cli, new_database):
    owner, _ = new_database(migrated=False)
    url = sqlalchemy.URL.create("postgresql+psycopg", query=psycopg.conninfo.conninfo_to_dict(owner))
    address = url.render_as_string(hide_password=False)
    make_study_at(address)
    assert cli("import-optuna", address, *OPEN).json()["added"] == 3
    with psycopg.connect(owner, autocommit=True) as database:
        database.execute("DELETE FROM version_info")
        assert cli("import-optuna", address, *OPEN).code == 2
        assert database.execute("SELECT * FROM version_info").fetchall() == []

        with closing(sqlite3.connect("")) as old:
            old.executescript(MLFLOW_3_0)
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            for table in ("experiments", "runs", "params", "latest_metrics", "tags"):
                types = {"is_nan": bool} if table == "latest_metrics" else None
                pd.read_sql_query(f"SELECT * FROM {table}", old, dtype=types).to_sql(table, engine, index=False)
        tables = database.execute("SELECT count(*) FROM pg_tables").fetchone()
        assert (
            cli("import-mlflow", "momentum", "--tracking-uri", address, "--score", "sharpe", *OPEN).json()["added"] == 3
        )
        assert database.execute("SELECT count(*) FROM pg_tables").fetchone() == tables
