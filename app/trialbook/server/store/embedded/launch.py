"""Starting the embedded PostgreSQL's programs, and starting the server again when it dies."""

import fcntl
import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from trialbook.errors import SetupError
from trialbook.server.store.embedded.cluster import PORT, SCRATCH_PREFIX, Cluster, pid_file

_LEFTOVER_SECONDS = 90.0
# Given on the command line, where no edit of a configuration file can weaken them.
_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
    # A bulk write's log is flushed in the background while it goes on, and is not written as zeros first.
    "wal_buffers": "64MB",
    "wal_writer_delay": "10ms",
    "wal_init_zero": "off",
    # Statements and error details can quote sealed data.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}

_logger = logging.getLogger(__name__)


@contextmanager
def vacated(folder: Path) -> Iterator[BinaryIO]:
    """Wait until no process of an earlier launch is left, and hold the lock for the next to inherit."""
    deadline = time.monotonic() + _LEFTOVER_SECONDS
    with (folder / "processes.lock").open("ab") as lock:
        while not try_lock(lock):
            if time.monotonic() > deadline:
                raise SetupError(f"An earlier PostgreSQL is still running on {folder}. Stop it, then retry.")
            time.sleep(0.01)
        yield lock


def try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def options(settings: dict[str, str]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]


class _Launch:
    """One PostgreSQL program under its guard, in a session of its own that a Ctrl-C does not reach."""

    def __init__(self, cluster: Cluster, command: list[str]) -> None:
        self._log = cluster.data.parent / "postgres.log"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        with vacated(cluster.data.parent) as lock, self._log.open("ab") as log:
            _discard_stale_pid_files(cluster)
            self._log_start = log.tell()
            guard = [sys.executable, "-I", "-S", str(Path(__file__).with_name("guard.py"))]
            guard += [str(os.getpid()), str(lock.fileno()), str(cluster.sockets.parent)]
            self.process = subprocess.Popen(
                [*guard, str(cluster.binaries / command[0]), *command[1:]],
                cwd=cluster.data,
                env=environment | {"PGDATA": str(cluster.data), "LC_ALL": "C", "TZ": "UTC"},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def stop(self) -> None:
        self.process.terminate()
        with self.process:
            pass

    def failure(self) -> SetupError:
        with self._log.open("rb") as log:
            log.seek(self._log_start)
            lines = log.read().decode(errors="replace").splitlines()
        fatal = next((n for n, line in enumerate(lines, 1) if re.search("FATAL|PANIC", line)), len(lines))
        # The line before a fatal one often holds its cause.
        quoted = "\n".join(lines[:fatal][-2:]) or f"exit status {self.process.returncode}"
        return SetupError(f"PostgreSQL did not start:\n{quoted}\nPut that right and retry. See {self._log}.")


def run(cluster: Cluster, command: list[str], script: str = "") -> None:
    launch = _Launch(cluster, command)
    try:
        launch.process.communicate(script.encode())
    finally:
        launch.stop()
    if launch.process.returncode:
        raise launch.failure()


def _discard_stale_pid_files(cluster: Cluster) -> None:
    """PostgreSQL balks at one that is empty or names a reused id. A server started by hand keeps its own."""
    lines = pid_file(cluster.data)
    if not lines or any(SCRATCH_PREFIX in sockets for sockets in lines[4:5]):
        (cluster.data / "postmaster.pid").unlink(missing_ok=True)
    (cluster.sockets / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)


def _start(cluster: Cluster, stopping: threading.Event) -> _Launch:
    settings = _SETTINGS | {"unix_socket_directories": str(cluster.sockets)}
    launch = _Launch(cluster, ["postgres", *options(settings)])
    try:
        # There is no deadline, as recovery from a crash takes as long as the log that it has to replay.
        while cluster.pid is None and not stopping.wait(0.005):
            if launch.process.poll() is not None:
                raise launch.failure()
    except BaseException:
        launch.stop()
        raise
    return launch


def _keep_running(cluster: Cluster, launch: _Launch, stopping: threading.Event) -> None:
    while not stopping.wait(0.05):
        if launch.process.poll() is not None:
            launch.stop()
            _logger.warning("PostgreSQL stopped unexpectedly and is being restarted.")
            try:
                launch = _start(cluster, stopping)
            except (SetupError, OSError) as error:
                _logger.error("%s", error)
                stopping.wait(1)
    launch.stop()


@contextmanager
def supervised(cluster: Cluster) -> Iterator[None]:
    stopping = threading.Event()
    arguments = (cluster, _start(cluster, stopping), stopping)
    supervisor = threading.Thread(target=_keep_running, args=arguments, name="postgres", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
