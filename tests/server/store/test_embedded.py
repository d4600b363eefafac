import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs
import psycopg
import pytest

import trialbook
from trialbook.errors import SetupError
from trialbook.server.store.embedded import postgres

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
root_only = pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs root on Linux")

PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH, CAP_SETUID = 24, 2, 7

# Like a server, it notes a signal and carries on until its work is done.
PARENT = """
import pathlib, signal, sys
from trialbook.server.store.embedded import postgres
for number in signal.SIGINT, signal.SIGTERM:
    signal.signal(number, lambda *_: print("signalled", flush=True))
with postgres.running(pathlib.Path(sys.argv[1])) as cluster:
    print(cluster.owner_url, flush=True)
    sys.stdin.read()
"""


@contextmanager
def parent_process(folder, prelude="", python=sys.executable, **options):
    command = [python, "-c", prelude + PARENT, str(folder)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def backend_identity(url):
    """A backend's user and capabilities, read while it is connected, since it exits straight afterwards."""
    with psycopg.connect(url, connect_timeout=10) as connection:
        pid = connection.info.backend_pid
        return int(process_field(pid, "Uid")), int(process_field(pid, "CapPrm"), 16)


def ask(url, query):
    with psycopg.connect(url, autocommit=True, connect_timeout=10) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone() if cursor.description else None


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def process_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(line.split(":", 1) for line in lines)[name].split()[0]


def shut_down_cleanly(cluster):
    command = [cluster.binaries / "pg_controldata", cluster.data]
    return "shut down\n" in subprocess.check_output(command, text=True, env={"LC_ALL": "C"})


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_mode) for path in [folder, *folder.rglob("*")]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An initialised folder, with an awkward path that is too long for a socket, and one committed row."""
    folder = tmp_path_factory.mktemp("embedded") / ("it's a deep, déep folder " * 6) / "ledger"
    with postgres.running(folder) as cluster:
        ask(cluster.owner_url, "CREATE TABLE kept AS SELECT 42 AS answer")
    return folder


def test_data_outlives_a_clean_shutdown_that_waits_for_no_client(folder):
    with postgres.running(folder) as cluster:
        assert ask(cluster.owner_url, "TABLE kept") == (42,)
        idle = psycopg.connect(cluster.serving_url)
    idle.close()
    assert shut_down_cleanly(cluster)
    assert cluster.pid is None
    assert not cluster.sockets.parent.exists()


def test_database_and_roles(folder):
    database = """SELECT datname, pg_encoding_to_char(encoding), datcollate FROM pg_database
                  WHERE datname = current_database()"""
    role = """SELECT rolname, rolsuper OR rolcreatedb OR rolcreaterole OR rolreplication OR rolbypassrls
              FROM pg_roles WHERE rolname = current_user"""
    with postgres.running(folder) as cluster:
        assert ask(cluster.serving_url, database) == ("trialbook", "UTF8", "C")
        assert ask(cluster.serving_url, role) == ("trialbook_api", False)
        assert ask(cluster.owner_url, "SHOW is_superuser") == ("on",)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            ask(cluster.serving_url, "CREATE TABLE mine ()")


def test_configuration_cannot_weaken_durability_or_open_a_port(folder):
    required = {"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "listen_addresses": ""}
    with postgres.running(folder) as cluster:
        for name in required:
            value = "127.0.0.1" if name == "listen_addresses" else "off"
            ask(cluster.owner_url, f"ALTER SYSTEM SET {name} = '{value}'")
    with postgres.running(folder) as cluster:
        assert {name: ask(cluster.owner_url, f"SHOW {name}")[0] for name in required} == required


def test_an_awkward_environment_is_ignored(folder, monkeypatch):
    monkeypatch.setenv("PGPORT", "1")
    monkeypatch.setenv("PGDATA", str(folder / "elsewhere"))
    monkeypatch.setattr(tempfile, "tempdir", str(folder.parent))
    with postgres.running(folder) as cluster:
        assert ask(cluster.owner_url, "TABLE kept") == (42,)


def test_failed_statements_and_rows_stay_out_of_the_log(folder):
    with postgres.running(folder) as cluster, pytest.raises(psycopg.errors.CheckViolation):
        ask(cluster.owner_url, "CREATE TABLE t (x text CHECK (x = '')); INSERT INTO t VALUES ('sealed')")
    assert "sealed" not in (folder / "postgres.log").read_text()


def test_a_second_start_is_refused(folder):
    with postgres.running(folder) as cluster:
        pid = cluster.pid
        with pytest.raises(SetupError, match=r"already running.*Stop it"), postgres.running(folder):
            pass
        assert ask(cluster.owner_url, "TABLE kept") == (42,)
        assert cluster.pid == pid


def test_another_major_version_is_refused_untouched(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "PG_VERSION").write_text("16\n")
    before = snapshot(tmp_path)
    with pytest.raises(SetupError, match=r"PostgreSQL 16.*pg_upgrade"), postgres.running(tmp_path):
        pass
    assert snapshot(tmp_path) == before


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="choose another data folder"), postgres.running(tmp_path / "file"):
        pass


def test_a_failed_start_quotes_the_log(folder):
    settings = folder / "data" / "postgresql.auto.conf"
    settings.write_text("no_such_setting = 1\n")
    try:
        with pytest.raises(SetupError, match='parameter "no_such_setting"'), postgres.running(folder):
            pass
    finally:
        settings.write_text("")


def test_a_kill_during_initialisation_leaves_nothing_broken(tmp_path):
    with parent_process(tmp_path):
        wait_until((tmp_path / "data.draft" / "global" / "pg_control").exists)
    with postgres.running(tmp_path) as cluster:
        assert ask(cluster.serving_url, "SELECT 1") == (1,)
    assert not (tmp_path / "data.draft").exists()


def test_the_server_stops_when_its_parent_is_killed(folder):
    with parent_process(folder) as parent:
        sockets = Path(psycopg.conninfo.conninfo_to_dict(parent.stdout.readline().strip())["host"])
        assert sockets.exists()
    wait_until(lambda: not sockets.parent.exists())
    assert not (folder / "data" / "postmaster.pid").exists()


def test_a_start_straight_after_a_kill_comes_up(folder):
    with parent_process(folder) as parent:
        ask(parent.stdout.readline().strip(), "CREATE TABLE before_kill AS SELECT 1")
    with postgres.running(folder) as cluster:
        assert ask(cluster.owner_url, "TABLE before_kill") == (1,)


def test_a_pid_file_that_names_a_reused_id_is_discarded(folder):
    with postgres.running(folder) as cluster:
        _, rest = (cluster.data / "postmaster.pid").read_text().split("\n", 1)
    owner = cluster.data.stat()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner.st_uid) as bystander:
        (cluster.data / "postmaster.pid").write_text(f"{bystander.pid}\n{rest}")
        with postgres.running(folder) as cluster:
            assert ask(cluster.owner_url, "TABLE kept") == (42,)
        assert bystander.poll() is None


def test_an_empty_pid_file_is_discarded(folder):
    (folder / "data" / "postmaster.pid").touch()
    with postgres.running(folder) as cluster:
        assert ask(cluster.owner_url, "TABLE kept") == (42,)


@linux_only
def test_a_killed_postmaster_is_restarted_despite_a_busy_backend(folder):
    spin = "SET statement_timeout = '40s'; DO $$ BEGIN LOOP END LOOP; END $$"
    spinning = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SET %'"
    with ThreadPoolExecutor() as pool, postgres.running(folder) as cluster:
        url, killed = cluster.owner_url, cluster.pid
        ask(url, "CREATE TABLE before_crash AS SELECT 1")
        busy = pool.submit(ask, url, spin)
        wait_until(lambda: ask(url, spinning) == (1,))
        os.kill(killed, signal.SIGKILL)
        wait_until(lambda: cluster.pid not in (None, killed))
        assert ask(url, "TABLE before_crash") == (1,)
        assert isinstance(busy.exception(), psycopg.OperationalError)
    assert shut_down_cleanly(cluster)


@linux_only
def test_a_killed_guard_leaves_no_unguarded_server(folder):
    with postgres.running(folder) as cluster:
        first = cluster.pid
        os.kill(int(process_field(first, "PPid")), signal.SIGKILL)
        wait_until(lambda: cluster.pid not in (None, first))
        assert ask(cluster.owner_url, "TABLE kept") == (42,)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_lets_requests_finish(folder, number):
    with parent_process(folder) as parent:
        with psycopg.connect(parent.stdout.readline().strip()) as connection:
            os.killpg(parent.pid, number)
            assert parent.stdout.readline() == "signalled\n"
            assert connection.execute("SELECT answer FROM kept, pg_sleep(0.2)").fetchone() == (42,)
            assert "ready" in (folder / "data" / "postmaster.pid").read_text()
        parent.stdin.close()
        assert parent.wait(20) == 0


@contextmanager
def acting_as(name):
    os.seteuid(pwd.getpwnam(name).pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)


@root_only
@pytest.mark.parametrize("user", ["nobody", "daemon"])
def test_no_other_user_can_connect(folder, user):
    with postgres.running(folder) as cluster, socket.socket(socket.AF_UNIX) as client:
        with acting_as(user), pytest.raises(PermissionError):
            client.connect(str(cluster.sockets / ".s.PGSQL.5432"))
        client.connect(str(cluster.sockets / ".s.PGSQL.5432"))


@pytest.fixture
def home():
    """A 0700 home, with a space in its path, that holds the code and the binaries."""
    with tempfile.TemporaryDirectory(prefix="a home ", dir="/tmp") as name:
        package = postgres._binaries().parents[1]
        skipped = shutil.ignore_patterns("pginstall", "include", "*.a", "__pycache__")
        for source in (
            package,
            package.with_suffix(".libs"),
            *(Path(it.__file__).parent for it in (trialbook, platformdirs, filelock)),
        ):
            shutil.copytree(source, Path(name, source.name), ignore=skipped)
        yield Path(name)


def without_capability(number):
    """A prelude that narrows the bounding set, as a container does."""
    return f"import ctypes; assert ctypes.CDLL(None).prctl({PR_CAPBSET_DROP}, {number}, 0, 0, 0) == 0"


@root_only
def test_root_under_a_private_home_with_a_container_s_capabilities(home):
    with parent_process(home / "ledger", without_capability(CAP_DAC_READ_SEARCH), cwd=home) as parent:
        url = parent.stdout.readline().strip()
        (binaries,) = ask(url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        uid, capabilities = backend_identity(url)
        assert home in Path(binaries).parents
        assert uid == pwd.getpwnam("nobody").pw_uid
        assert capabilities.bit_count() == 1
        parent.communicate(timeout=20)
    assert (home.stat().st_uid, home.stat().st_mode & 0o777) == (0, 0o700)


@root_only
def test_root_that_cannot_change_user_is_told_what_to_do(tmp_path):
    prelude = without_capability(CAP_SETUID)
    with parent_process(tmp_path, prelude, stderr=subprocess.PIPE) as parent:
        assert "Run trialbook as a normal user" in parent.communicate(timeout=20)[1]


@root_only
def test_root_takes_up_data_that_it_has_copied(folder, tmp_path):
    with postgres.running(shutil.copytree(folder, tmp_path / "copy")) as cluster:
        assert ask(cluster.owner_url, "TABLE kept") == (42,)


@root_only
def test_a_normal_user_needs_no_privilege(home):
    python, user = "/usr/bin/python3", pwd.getpwnam("daemon")
    if not Path(python).exists() or subprocess.call([python, "-c", "import tomllib"]):
        pytest.skip("needs a system Python 3.11 or later, which every user can run")
    # Emptied so that the system's Python needs no other dependency.
    for package in (home / "trialbook").rglob("__init__.py"):
        package.write_text("")
    os.chown(home, user.pw_uid, user.pw_gid)
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "cwd": home}
    with parent_process(home / "ledger", python=python, **identity) as parent:
        assert backend_identity(parent.stdout.readline().strip()) == (user.pw_uid, 0)
        parent.communicate(timeout=20)
    assert parent.returncode == 0
