"""Running the service."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from trialbook import files
from trialbook.errors import SetupError
from trialbook.server import folder as data_folder
from trialbook.server import signing, workers
from trialbook.server.app import create_app
from trialbook.server.clock import Clock, system_clock
from trialbook.server.ledger import Ledger
from trialbook.server.store.directory import Directory

_GRACE_SECONDS = 60
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@dataclass(frozen=True)
class Service:
    url: str
    ledger: Ledger
    stopped: threading.Event


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SetupError(f"Cannot listen on {host} port {port}: {reason}. Choose another with --port.") from None
    # Connections inherit this. asyncio does not set it for such a socket, and each reply would wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    """Where a client on this machine finds the service."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _run(server: uvicorn.Server, listener: socket.socket, stopped: threading.Event) -> None:
    try:
        server.run([listener])
    finally:
        stopped.set()


@contextmanager
def _answering(ledger: Ledger, listener: socket.socket) -> Iterator[threading.Event]:
    config = uvicorn.Config(
        create_app(ledger),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, stopped = uvicorn.Server(config), threading.Event()
    thread = threading.Thread(target=_run, args=(server, listener, stopped), name="http")
    thread.start()
    try:
        while not server.started:
            if stopped.wait(0.01):
                raise SetupError("The HTTP server did not start. The log has the place.")
        yield stopped
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def running(
    folder: Path,
    host: str = "127.0.0.1",
    port: int = 0,
    database_url: str | None = None,
    scheduler: str | None = None,
    clock: Clock = system_clock,
) -> Iterator[Service]:
    """Serve from a thread until the block ends, then finish the requests in flight. Port 0 takes a free one."""
    with (
        _listen(host, port) as listener,
        data_folder.open_database(folder, database_url) as database,
        workers.runner(scheduler) as runner,
    ):
        signer = signing.establish(folder, Directory(database))
        data_folder.first_start(folder, Directory(database))
        ledger = Ledger(database, signer, runner, clock)
        files.write(folder / files.ADDRESS, (url := _address(listener)) + "\n", durable=False)
        with closing(ledger.reports), _answering(ledger, listener) as stopped:
            yield Service(url, ledger, stopped)


def tune_process() -> None:
    """For a process that does nothing but serve."""
    sys.setswitchinterval(0.001)  # A writer should not wait long on a report.
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)


def _stop(*_: object) -> None:
    """A wrapper such as make may repeat the signal, which must not cut off the requests in flight."""
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
