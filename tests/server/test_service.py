"""Starting, refusing to start, and stopping."""

import json
import re
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
import psycopg
import pytest

from tests.ledgers import ROOT, Api, noise
from tests.processes import Server
from trialbook.errors import SetupError
from trialbook.record.signed_notes import Signer
from trialbook.server import service
from trialbook.server.store import tables


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


@pytest.fixture
def stopped(new_database, tmp_path):
    """The owner's URL and the serving URL of a ledger whose folder is `tmp_path`."""
    owner_url, url = new_database()
    with service.running(tmp_path, database_url=url):
        return owner_url, url


def assert_refused(words, folder, owner_url=None, **options):
    def everything():
        if not owner_url:
            return contents(folder)
        with psycopg.connect(owner_url) as owner:
            return contents(folder), [owner.execute(f"TABLE {name}").fetchall() for name in tables.metadata.tables]

    before = everything()
    with pytest.raises(SetupError, match=words) as refusal, service.running(folder, **options):
        pass
    assert everything() == before
    return str(refusal.value)


def test_a_second_serve_on_one_folder(served):
    assert_refused("Another trialbook is running.*--data-dir", served.folder, database_url=served.serving_url)
    assert httpx.get(f"{served.url}/readyz").status_code == 200


def test_a_busy_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_refused("already in use.*--port", tmp_path / "new", port=taken.getsockname()[1])
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [(None, "is missing"), ("not a key", "cannot be read"), (Signer.generate("other").secret(), "a different signing")],
    ids=["missing", "damaged", "different"],
)
def test_a_wrong_signing_key(stopped, tmp_path, text, words):
    (tmp_path / "signing.key").unlink()
    if text:
        (tmp_path / "signing.key").write_text(text)
    assert "PRIVATE" not in assert_refused(words, tmp_path, stopped[0], database_url=stopped[1])


def test_a_signing_key_without_its_database(stopped, new_database, tmp_path):
    owner_url, url = new_database()
    assert_refused("does not hold", tmp_path, owner_url, database_url=url)
    assert_refused("does not hold.*TRIALBOOK_DATABASE_URL", tmp_path)


def test_a_newer_schema(stopped, tmp_path):
    with psycopg.connect(stopped[0]) as owner:
        owner.execute("UPDATE alembic_version SET version_num = '9999'")
    assert_refused("schema 9999, from a newer release", tmp_path, stopped[0], database_url=stopped[1])


def test_another_major_version_of_postgresql(tmp_path):
    (tmp_path / "postgres" / "data").mkdir(parents=True)
    (tmp_path / "postgres" / "data" / "PG_VERSION").write_text("17\n")
    assert_refused("written by PostgreSQL 17", tmp_path)


def test_a_postgresql_that_is_too_old(new_database, tmp_path, monkeypatch):
    owner_url, _ = new_database(migrated=False)
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 140_009)
    assert_refused("PostgreSQL 14; trialbook needs 15", tmp_path, database_url=owner_url)


def test_a_role_that_cannot_migrate(new_database, tmp_path):
    assert_refused("trialbook migrate --serving-role", tmp_path, database_url=new_database(migrated=False)[1])


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun%ter2"])
def test_a_database_out_of_reach_is_reported_without_its_password(tmp_path, password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:{password}@127.0.0.1:{closed.getsockname()[1]}/ledger"
        assert "ter2" not in assert_refused("Cannot use the database|must read", tmp_path, database_url=url)


def test_a_clean_shutdown_finishes_the_request_in_flight(new_database, tmp_path):
    owner_url, url = new_database()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with Server(tmp_path / "ledger", "--database-url", url) as server, Api(server.url, server.key) as api:
        api.open()
        with ThreadPoolExecutor() as pool, psycopg.connect(owner_url) as owner:
            owner.execute("SELECT FROM projects FOR UPDATE")
            posting = pool.submit(api.record_all, noise(3, 40))
            while owner.execute(waiting).fetchone() == (0,) and not posting.done():
                time.sleep(0.01)
            for number in (signal.SIGTERM, signal.SIGINT):
                server.process.send_signal(number)
                time.sleep(0.2)
            assert not posting.done()
        assert posting.result()["added"] == 3
        assert server.process.wait(30) == 0
    log = server.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    assert [(it["route"], it["status"], it["author"]) for it in lines[-1:]] == [("post_trials", 201, "admin")]
    assert server.key not in log
    assert psycopg.conninfo.conninfo_to_dict(url)["password"] not in log


@pytest.mark.parametrize("without_uvloop", [False, True])
def test_small_replies_do_not_wait_for_an_acknowledgement(stopped, tmp_path, monkeypatch, without_uvloop):
    if without_uvloop:
        monkeypatch.setitem(sys.modules, "uvloop", None)
    with service.running(tmp_path, database_url=stopped[1]) as running, Api(running.url, "none") as api:
        seconds = [api.get(f"{running.url}/healthz").elapsed.total_seconds() for _ in range(40)]
    # A delayed acknowledgement takes 40 ms.
    assert median(seconds) < 0.03


def test_every_setting_is_in_the_manual():
    sources = [*(ROOT / "app").rglob("*.py"), ROOT / "docker-compose.yml", ROOT / "tests" / "conftest.py"]
    used = {name for path in sources for name in re.findall(r"TRIALBOOK_[A-Z_]+", path.read_text())}
    assert used == set(re.findall(r"\| `(TRIALBOOK_[A-Z_]+)` \|", (ROOT / "docs" / "operators.md").read_text()))
