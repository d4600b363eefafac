"""One real service for each test process, and a project of its own for each test.

TRIALBOOK_TEST_DATABASE_URL, a superuser's URL, runs them on that PostgreSQL in place of the embedded one.
"""

import os
import uuid
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest

import trialbook
from tests.ledgers import Api, Run, Served
from trialbook.cli.main import main
from trialbook.server import service
from trialbook.server.store import schema
from trialbook.server.store.database import Database
from trialbook.server.store.embedded import postgres

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    for name in ("URL", "KEY", "PROJECT", "DATABASE_URL", "SCHEDULER", "WITNESSES"):
        monkeypatch.delenv(f"TRIALBOOK_{name}", raising=False)
    monkeypatch.setenv("TRIALBOOK_STATE_DIR", str(tmp_path / "client state"))
    monkeypatch.setenv("TRIALBOOK_DATA_DIR", str(tmp_path / "default data"))


@pytest.fixture(scope="session")
def superuser_url(tmp_path_factory):
    with ExitStack() as stack:
        url = os.environ.get("TRIALBOOK_TEST_DATABASE_URL")
        yield url or stack.enter_context(postgres.running(tmp_path_factory.mktemp("postgres"))).owner_url


@contextmanager
def _database(url, migrated=True):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin, ExitStack() as stack:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        admin.execute(f"CREATE DATABASE {name}")
        stack.callback(admin.execute, f"DROP ROLE {name}")
        stack.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
        owner = psycopg.conninfo.make_conninfo(url, dbname=name)
        if migrated:
            with closing(Database(owner)) as database:
                schema.migrate(database, name)
        yield owner, psycopg.conninfo.make_conninfo(owner, user=name, password=name)


@pytest.fixture
def new_database(superuser_url):
    """A function that makes an empty database, and returns its owner's URL and its serving role's.

    Each is dropped with its test, before a checkpoint has to sync its hundreds of files.
    """
    with ExitStack() as stack:
        yield lambda migrated=True: stack.enter_context(_database(superuser_url, migrated))


@pytest.fixture(scope="session")
def served(superuser_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ledger")
    with _database(superuser_url) as urls, service.running(folder, database_url=urls[1]) as running:
        key = (folder / "admin.key").read_text().strip()
        yield Served(running.url, key, folder, *urls, running.ledger)


@pytest.fixture
def api(served):
    with Api(served.url, served.key, uuid.uuid4().hex) as client:
        client.post(f"{served.url}/v1/projects", json={"name": client.project}).raise_for_status()
        yield client


@pytest.fixture
def book(api, monkeypatch):
    """The Python client on the same project as `api`. Commands and child processes find it too."""
    for name, value in (("URL", api.url), ("KEY", api.key), ("PROJECT", api.project)):
        monkeypatch.setenv(f"TRIALBOOK_{name}", value)
    with trialbook.connect() as connected:
        yield connected


@pytest.fixture
def cli(capsys):
    """Runs a `trialbook` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run
