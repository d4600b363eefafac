"""One project's log, mirrored in memory. The one place that appends and commits."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from trialbook.errors import InvalidError, TooLargeError, TrialbookError, VerificationError
from trialbook.record import entries, limits, stamps
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History, series_of
from trialbook.record.notes import Signer
from trialbook.record.series import Blob
from trialbook.record.tree import Tree, leaf_hash
from trialbook.server.store.database import Connection, transaction
from trialbook.server.store.log import Log, Row


@dataclass(frozen=True)
class State:
    """The log up to `size`. The history and tree may have grown since, so read them only that far."""

    history: History = field(default_factory=History)
    tree: Tree = field(default_factory=Tree)
    size: int = 0

    def position(self, asked: int | None) -> int:
        if asked is not None and asked > self.size:
            raise InvalidError(f"The log has {self.size} entries, so there is no position {asked}.", "position")
        return self.size if asked is None else asked


@dataclass
class Plan:
    """What a request adds to the log, given its history. Empty for a retry."""

    bodies: list[Body] = field(default_factory=list)
    blobs: dict[str, Blob] = field(default_factory=dict)
    deposits: dict[str, Blob] = field(default_factory=dict)


@dataclass(frozen=True)
class Written:
    state: State
    entries: list[Entry[Body]]


class Project:
    def __init__(self, name: str, log: Log, signer: Signer) -> None:
        self.name, self.log, self.signer = name, log, signer
        self.origin = f"{signer.name}/{name}"
        self.state = State()
        self._lock = threading.Lock()

    def checkpoint(self, state: State) -> str:
        return self.signer.sign(Checkpoint(self.origin, state.size, state.tree.root(state.size)).text())

    def refresh(self) -> State:
        """The state with everything that any process has committed."""
        with self.log.database.connect() as connection:
            state = self.state
            if self.log.head(connection) == (state.size, _tip(state)):
                return state
            with self._lock:
                return self._catch_up(connection)

    def write(self, author: str, decide: Callable[[History], Plan], key: str | None = None) -> Written:
        """Append what `decide` plans, all or nothing, and return once it is durable.

        The slow work (deciding, encoding, storing series) is done before the head is locked, and again
        under the lock only as far as another writer has changed the plan.
        """
        seen, plan = self.state, None
        with suppress(TrialbookError):
            plan = decide(seen.history)
        with self.log.database.connect() as connection, ExitStack() as locked:
            with transaction(connection):
                encoded = self._stage(connection, plan, seen.history) if plan else []
                locked.enter_context(self._lock)
                self.log.lock(connection)
                state = self._catch_up(connection)
                if plan is None or state is not seen:
                    fresh = decide(state.history)
                    if plan is None or fresh.bodies != plan.bodies or state.history is not seen.history:
                        encoded = self._stage(connection, fresh, state.history)
                added = list(_seal(encoded, state.size, author, key))
                if not added:
                    return Written(state, [])
                self.log.append(connection, (row for row, _ in added))
            self._fold(state, ((row[1], entry) for row, entry in added))
            return Written(self.state, [entry for _, entry in added])

    def _stage(self, connection: Connection, plan: Plan, history: History) -> list[bytes]:
        """Encode the bodies while PostgreSQL takes in their series, so that both cores work."""
        encoded: list[bytes] = []
        new = {digest: data for digest, data in plan.blobs.items() if digest not in history.blobs}

        def blobs() -> Iterator[tuple[str, Blob]]:
            for body in plan.bodies:
                for series in series_of(body):
                    yield from ((it, new.pop(it)) for it in (series.calendar, series.values) if it in new)
                encoded.append(entries.body_bytes(body))

        if plan.deposits:
            self.log.put(connection, "deposits", plan.deposits.items())
        if not new:
            return list(map(entries.body_bytes, plan.bodies))
        self.log.put(connection, "series", blobs())
        return encoded

    def _catch_up(self, connection: Connection) -> State:
        size, tip = self.log.head(connection)
        state = self.state
        if (size, tip) == (state.size, _tip(state)):
            return state
        last = [leaf for _, leaf, _ in self.log.entries(state.size - 1, state.size, connection)]
        if size < state.size or last != [_tip(state)]:
            state = State()  # The database was restored from a backup.
        # All is read before any is folded, so that a lost connection leaves the mirror as it was.
        self._fold(state, list(_parsed(self.log.entries(state.size, size, connection), state.size, size)))
        return self.state

    def _fold(self, state: State, added: Iterable[tuple[bytes, Entry[Body]]]) -> None:
        try:
            for leaf, entry in added:
                state.tree.append(leaf)
                state.history.add(entry, leaf)
        except BaseException:
            self.state = State()
            raise
        self.state = State(state.history, state.tree, state.history.size)


def _tip(state: State) -> bytes | None:
    return state.tree.leaf(state.size - 1) if state.size else None


def _seal(bodies: list[bytes], size: int, author: str, key: str | None) -> Iterator[tuple[Row, Entry[Body]]]:
    """Each entry is read back before it is stored, since one that cannot be read could never be removed."""
    envelope = entries.envelope(author, stamps.now(), key)
    for position, body in enumerate(bodies, size + 1):
        data = envelope(body, position)
        if len(data) > limits.ENTRY_BYTES:
            raise TooLargeError(f"An entry takes at most {limits.ENTRY_BYTES:,} bytes.")
        yield (position, leaf_hash(data), data), entries.parse(data, position)


def _parsed(rows: Iterable[Row], position: int, size: int) -> Iterator[tuple[bytes, Entry[Body]]]:
    for _, leaf, data in rows:
        position += 1
        yield leaf, entries.parse_checked(data, leaf, position)
    if position != size:
        raise VerificationError(f"Entry {position + 1} is missing from the database. Restore a backup.")
