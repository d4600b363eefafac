"""Running the service."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from trialbook import files
from trialbook.errors import SetupError
from trialbook.server import folder as data_folder
from trialbook.server import workers
from trialbook.server.app import create_app
from trialbook.server.ledger import Ledger
from trialbook.server.store.directory import Directory

_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Service:
    url: str
    ledger: Ledger
    stopped: threading.Event


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SetupError(f"Cannot listen on {host} port {port}: {reason}. Choose another with --port.") from None


def _run(server: uvicorn.Server, listener: socket.socket, stopped: threading.Event) -> None:
    try:
        server.run([listener])
    finally:
        stopped.set()


@contextmanager
def running(
    folder: Path,
    host: str = "127.0.0.1",
    port: int = 0,
    database_url: str | None = None,
    scheduler: str | None = None,
) -> Iterator[Service]:
    """Serve from a thread until the block ends, then finish the requests in flight. Port 0 takes a free one."""
    with (
        _listen(host, port) as listener,
        data_folder.open_database(folder, database_url) as database,
        workers.runner(scheduler) as runner,
    ):
        signer = data_folder.load_signer(folder, Directory(database))
        data_folder.first_start(folder, Directory(database))
        ledger = Ledger(database, signer, runner)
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
        server = uvicorn.Server(config)
        local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{local}]' if ':' in local else local}:{listener.getsockname()[1]}"
        files.write(folder / files.ADDRESS, url + "\n", durable=False)
        stopped = threading.Event()
        thread = threading.Thread(target=_run, args=(server, listener, stopped), name="http")
        with closing(ledger.judgements):
            thread.start()
            try:
                while thread.is_alive() and not server.started:
                    time.sleep(0.01)
                yield Service(url, ledger, stopped)
            finally:
                server.should_exit = True
                thread.join()


def tune_process() -> None:
    """For a process that does nothing but serve."""
    # A history is millions of objects that never die, and a writer should not wait long on a report.
    gc.set_threshold(50_000, 50, 100)
    sys.setswitchinterval(0.001)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
