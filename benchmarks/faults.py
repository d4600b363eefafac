"""Eight writers against a real `trialbook serve` on loopback, while things are killed and cut.

    python -m benchmarks.faults --rounds 200

The API is started again as a service manager would. PostgreSQL has to come back by itself.
"""

import argparse
import itertools
import json
import os
import random
import select
import signal
import socket
import socketserver
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psycopg

from tests.processes import Server
from trialbook.audit.verify import verify
from trialbook.client.book import Book
from trialbook.client.connection import Connection
from trialbook.errors import UnreachableError
from trialbook.server.store.embedded import postgres

WRITERS = 8
PATIENCE_SECONDS = 120
_BACKENDS = "SELECT {} FROM pg_stat_activity WHERE usename = %s"


class Proxy(socketserver.ThreadingTCPServer):
    """Passes bytes to a loopback port. While `cutting` names a direction, what goes that way is cut short."""

    request_queue_size = 64

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.cutting, self.cuts = port, "", 0

    def finish_request(self, client: Any, _: Any) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as server:
            routes = {client: (server, "requests"), server: (client, "replies")}
            for end in routes:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select(list(routes), [], [])[0][0]).recv(1 << 16):
                target, direction = routes[source]
                if direction == self.cutting:
                    self.cuts += 1
                    target.sendall(data[: len(data) // 2])
                    break
                target.sendall(data)


@dataclass
class Batch:
    """`added` is the server's count in the reply that acknowledged it, if one came."""

    name: str
    size: int
    failures: int = 0
    added: int | None = None


class Writer:
    """Posts batches, and checks each reply's checkpoint against the last as any client does.

    One that does not persist gives up on a failed batch, so that no retry can mend a partial one.
    """

    def __init__(self, name: str, book: Book, persists: bool) -> None:
        self.name, self.book, self.persists = name, book, persists
        self.batches: list[Batch] = []
        self.sent_last_acknowledged = 0.0

    def run(self, stopping: threading.Event) -> None:
        draw = random.Random(self.name)
        with self.book:
            while not stopping.is_set():
                self.batches.append(batch := Batch(f"{self.name}-{len(self.batches)}", draw.randint(1, 12)))
                periods = 3_000 if batch.size == 12 else 30  # The largest batches go by COPY, in a transaction.
                trials = [
                    {"key": f"{batch.name}/{n}", "values": [draw.gauss(0, 0.01) for _ in range(periods)]}
                    for n in range(batch.size)
                ]
                while not self._post(batch, trials) and not stopping.wait(0.1) and self.persists:
                    pass

    def _post(self, batch: Batch, trials: list[dict[str, Any]]) -> bool:
        sent = time.monotonic()
        try:
            reply = self.book.connection.send("POST", "/searches/faults/trials", json={"trials": trials})
        except UnreachableError:
            batch.failures += 1
            return False
        batch.added, self.sent_last_acknowledged = reply.json()["added"], sent
        return True


@dataclass
class Rig:
    server: Server
    proxy: Proxy
    writers: list[Writer]
    running: list[Future[None]]

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            for ended in filter(Future.done, self.running):
                ended.result()
            if time.monotonic() > deadline:
                raise TimeoutError("The service did not come back.")
            time.sleep(0.01)

    def recovered(self) -> None:
        """Wait until every writer has had a new batch acknowledged."""
        since = time.monotonic()
        self.wait(lambda: all(writer.sent_last_acknowledged > since for writer in self.writers))

    def _cluster(self) -> postgres.Cluster:
        if not (cluster := postgres.serving(self.server.folder / "postgres")):
            raise RuntimeError("PostgreSQL is down between faults.")
        return cluster

    def _backends(self, column: str) -> list[Any]:
        with psycopg.connect(self._cluster().owner_url) as owner:
            return [row[0] for row in owner.execute(_BACKENDS.format(column), [postgres.SERVING_ROLE])]

    def _kill_database(self, pid: int) -> None:
        """The survivors answer for a moment, so the fault is over only once a writer has felt it."""
        before = self.failures()
        os.kill(pid, signal.SIGKILL)
        self.wait(lambda: self.failures() > before)

    def _cut(self, direction: str) -> None:
        self.proxy.cutting, enough = direction, self.proxy.cuts + WRITERS
        self.wait(lambda: self.proxy.cuts >= enough)
        self.proxy.cutting = ""

    def failures(self) -> int:
        return sum(batch.failures for writer in self.writers for batch in writer.batches)

    def faults(self) -> dict[str, Callable[[], object]]:
        return {
            "kill -9 of the API": lambda: (self.server.kill(), self.server.start()),
            "kill -9 of PostgreSQL": lambda: self._kill_database(self._cluster().pid),
            "kill -9 of a PostgreSQL backend": lambda: self._kill_database(random.choice(self._backends("pid"))),
            "dropped database connections": lambda: self._backends("pg_terminate_backend(pid)"),
            "dropped requests": lambda: self._cut("requests"),
            "lost replies": lambda: self._cut("replies"),
        }


@contextmanager
def _writing(server: Server, folder: Path) -> Iterator[Rig]:
    stopping = threading.Event()
    with Proxy(server.port) as proxy, ThreadPoolExecutor(WRITERS + 1) as pool:
        pool.submit(proxy.serve_forever, 0.05)
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        books = [Book(Connection(url, server.key, "default", folder / f"w{n}", 60)) for n in range(WRITERS)]
        writers = [Writer(f"w{n}", book, persists=n % 2 == 0) for n, book in enumerate(books)]
        try:
            yield (rig := Rig(server, proxy, writers, [pool.submit(writer.run, stopping) for writer in writers]))
        finally:
            stopping.set()
            proxy.shutdown()
    for ended in rig.running:
        ended.result()


def violations(batches: list[Batch], logged: list[str]) -> list[str]:
    """What is wrong with a log whose trials have these keys, in order."""
    found = [f"{key} is there {count} times" for key, count in Counter(logged).items() if count > 1]
    runs = defaultdict(list)
    for name, keys in itertools.groupby(logged, lambda key: key.partition("/")[0]):
        runs[name].append(len(list(keys)))
    for batch in batches:
        held = runs.pop(batch.name, [])
        if held not in ([], [batch.size]) or batch.added not in (None, 0, batch.size):
            found.append(f"{batch.name} is partial")
        elif batch.added is not None and not held:
            found.append(f"{batch.name} was acknowledged and is lost")
    return found + [f"{name} was never posted" for name in runs]


def _round(rig: Rig, fault: Callable[[], object]) -> float:
    """Seconds from the fault until every writer is served again."""
    time.sleep(random.uniform(0, 0.05))
    began = time.monotonic()
    fault()
    rig.recovered()
    return time.monotonic() - began


def run(folder: Path, rounds: int) -> dict[str, Any]:
    """The figures. It raises if the log does not verify, or a writer gets any error but "unreachable"."""
    seconds = defaultdict(list)
    with Server(folder / "ledger") as server, Book(Connection(server.url, server.key, "default", folder)) as book:
        book.search("faults", dataset="noise", periods_per_year=252)
        key = book.verifier_key()
        with _writing(server, folder) as rig:
            rig.recovered()
            for name, fault in itertools.islice(itertools.cycle(rig.faults().items()), rounds):
                seconds[name].append(_round(rig, fault))
        kept = {
            writer.name: writer.book.connection.checkpoints.path.read_text(encoding="utf-8") for writer in rig.writers
        }
        verified = verify(book.export(folder / "bundle"), key, kept)
    logged = [entry.body.key for entry in verified.history.searches["faults"].trials]
    batches, present = [batch for writer in rig.writers for batch in writer.batches], set(logged)
    abandoned = Counter(f"{batch.name}/0" in present for batch in batches if batch.added is None)
    return {
        "recovery_seconds": {
            name: {"rounds": len(times), "median": round(median(times), 2), "longest": round(max(times), 2)}
            for name, times in seconds.items()
        },
        "verified_entries": verified.checkpoint.size,
        "acknowledged_batches": sum(batch.added is not None for batch in batches),
        "failed_requests": rig.failures(),
        "retries_that_found_their_batch": sum(batch.added == 0 for batch in batches),
        "abandoned_batches": {"whole": abandoned[True], "absent": abandoned[False]},
        "violations": violations(batches, logged),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(prefix="trialbook-faults-") as scratch:
        figures = run(Path(scratch), rounds)
    print(json.dumps(figures, indent=2))
    raise SystemExit(bool(figures["violations"]))
