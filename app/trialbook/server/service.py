"""Running the service."""

import gc
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from trialbook import files, listening
from trialbook.server import folder as data_folder
from trialbook.server import signing, workers
from trialbook.server.app import create_app
from trialbook.server.clock import Clock, system_clock
from trialbook.server.ledger import Ledger
from trialbook.server.store.directory import Directory
from trialbook.server.witnesses.couriers import delivering
from trialbook.server.witnesses.remote import Remote


@dataclass(frozen=True)
class Service:
    url: str
    ledger: Ledger
    stopped: threading.Event


@contextmanager
def running(
    folder: Path,
    host: str = "127.0.0.1",
    port: int = 0,
    database_url: str | None = None,
    scheduler: str | None = None,
    clock: Clock = system_clock,
    witnesses: Sequence[Remote] = (),
) -> Iterator[Service]:
    """Serve from a thread until the block ends, then finish the requests in flight. Port 0 takes a free one."""
    with (
        listening.listen(host, port) as listener,
        data_folder.open_database(folder, database_url) as database,
        workers.runner(scheduler) as runner,
    ):
        signer = signing.establish(folder, Directory(database))
        data_folder.first_start(folder, Directory(database))
        ledger = Ledger(database, signer, runner, clock)
        files.write(folder / files.ADDRESS, (url := listening.address(listener)) + "\n", durable=False)
        with (
            closing(ledger.reports),
            closing(ledger.surveys),
            delivering(witnesses, ledger.directory, ledger.project) as ledger.couriers,
            listening.answering(create_app(ledger), listener) as stopped,
        ):
            yield Service(url, ledger, stopped)


def tune_process() -> None:
    """For a process that does nothing but serve."""
    sys.setswitchinterval(0.001)  # A writer should not wait long on a report.
    gc.set_threshold(20_000)  # A full collection walks every entry of every log, so it should be rare.
    listening.stop_on_signals()
