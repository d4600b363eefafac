"""What the speed benchmarks share: a real server on a real PostgreSQL, data, and a stopwatch."""

import os
import platform
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import trialbook
from tests.processes import COMMAND, Server
from trialbook.server.store import schema
from trialbook.server.store.database import Database
from trialbook.server.store.embedded import postgres

PERIODS = 2_520


@dataclass
class Bench:
    folder: Path
    cluster: postgres.Cluster
    server: Server
    book: trialbook.Book

    def search(self, **protocol: Any) -> trialbook.Search:
        """A new search on a dataset of its own."""
        name = uuid.uuid4().hex
        return self.book.search(name, dataset=name, new_dataset=True, **{"periods_per_year": 252, **protocol})

    def command(self, *arguments: Any) -> None:
        settings = {"TRIALBOOK_URL": self.server.url, "TRIALBOOK_KEY": self.server.key}
        subprocess.run([*COMMAND, *map(str, arguments)], env=os.environ | settings, check=True, capture_output=True)

    def gigabytes(self) -> float:
        """The API process's resident memory."""
        return psutil.Process(self.server.process.pid).memory_info().rss / 1e9

    def busy(self) -> bool:
        """Whether the API process works during the next half second."""
        return psutil.Process(self.server.process.pid).cpu_percent(0.5) > 5

    def peak_gigabytes(self) -> float:
        """The API process's highest resident memory so far."""
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


@contextmanager
def bench() -> Iterator[Bench]:
    """Durability, hashing and authentication are on, as they always are."""
    with tempfile.TemporaryDirectory() as scratch, postgres.running(Path(scratch) / "postgres") as cluster:
        os.environ["TRIALBOOK_STATE_DIR"] = f"{scratch}/client"
        with closing(Database(cluster.owner_url)) as owner:
            schema.migrate(owner, postgres.SERVING_ROLE)
        with Server(Path(scratch) / "data", "--database-url", cluster.serving_url) as server:
            yield Bench(Path(scratch), cluster, server, trialbook.connect(server.url, server.key))


def returns(trials: int, periods: int = PERIODS) -> np.ndarray:
    """Periods x trials, new each time, so that no series is stored already and no seed is tuned to."""
    return np.random.default_rng().normal(0, 0.01, (trials, periods)).T


def days(periods: int = PERIODS) -> np.ndarray:
    return np.busday_offset(np.datetime64("2010-01-04"), np.arange(periods))


def params(trials: int, first: int = 0) -> list[dict[str, Any]]:
    return [{"fast": n % 100, "slow": n // 100, "stop": 0.05} for n in range(first, first + trials)]


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def median(measure: Callable[[], float], runs: int) -> float:
    return statistics.median(measure() for _ in range(runs))


def duration(time: float) -> str:
    return f"{time:,.2f} s" if time >= 1 else f"{1000 * time:,.{1 if time < 0.1 else 0}f} ms"


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores, {memory:.0f} GiB, {platform.machine()}, Python {platform.python_version()}"
