"""One project's log, mirrored in memory. The one place that appends and commits."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass

from trialbook.errors import TrialbookError, VerificationError
from trialbook.record import encoding
from trialbook.record.checkpoints import Checkpoint, keys_for
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History
from trialbook.record.signed_notes import Signer
from trialbook.server.clock import Clock, system_clock
from trialbook.server.drafts import Added, Draft, Plan, State
from trialbook.server.store.cosignatures import Cosignatures
from trialbook.server.store.database import Connection, transaction
from trialbook.server.store.log import Log, Row


@dataclass(frozen=True)
class Written:
    state: State
    entries: list[Entry[Body]]


class Project:
    def __init__(self, name: str, log: Log, signer: Signer, clock: Clock = system_clock) -> None:
        self.name, self.log, self.signer, self.clock = name, log, signer, clock
        self.origin = f"{signer.name}/{name}"
        self.cosignatures = Cosignatures(log.database, log.project, self.origin)
        self.state = State()
        self._lock = threading.Lock()

    def head(self, state: State) -> Checkpoint:
        return Checkpoint(self.origin, state.size, state.tree.root(state.size))

    def checkpoint(self, state: State) -> str:
        """Signed under the ledger's name alone, since a client checks one in every reply."""
        return self.signer.sign(self.head(state).text())

    def published(self, state: State) -> str:
        """The checkpoint for others to keep or cosign: signed under the log's name too."""
        return self.signer.sign(self.head(state).text(), *keys_for(self.origin, [self.signer.verifier]))

    def refresh(self) -> State:
        """The state with everything that any process has committed."""
        with self.log.database.connect() as connection:
            state = self.state
            if self.log.head(connection) == state.head:
                return state
            with self._lock:
                return self._catch_up(connection)

    def write(self, author: str, decide: Callable[[History], Plan], key: str | None = None) -> Written:
        """Append what `decide` plans, all or nothing, and return once it is durable. Refresh first.

        The slow work (deciding, encoding, storing series) is done before the head is locked, and again
        under the lock only as far as another writer has changed the plan. A small write is one statement.
        """
        draft = Draft(self.log, decide, self.clock)
        with suppress(TrialbookError):  # The history may be halfway through another thread's batch.
            draft.plan_for(self.state)
        with self.log.database.connect() as connection, ExitStack() as locked:
            with transaction(connection) if draft.is_large else nullcontext():
                draft.stage(connection)
                locked.enter_context(self._lock)
                if (added := draft.append(connection, self.state, author, key)) is None:
                    with transaction(connection):  # Another process got in first, and must not do so again.
                        self.log.lock(connection)
                        added = draft.append(connection, self._catch_up(connection), author, key)
            assert added is not None
            if added:
                self._fold(self.state, added)
            return Written(self.state, [entry for _, entry in added])

    def _catch_up(self, connection: Connection) -> State:
        size, tip = self.log.head(connection)
        state = self.state
        if (size, tip) == state.head:
            return state
        last = [leaf for _, leaf, _ in self.log.entries(state.size - 1, state.size, connection)]
        if size < state.size or last != [state.head[1]]:
            state = State()  # The database was restored from a backup.
        # All is read before any is folded, so that a lost connection leaves the mirror as it was.
        self._fold(state, list(_parsed(self.log.entries(state.size, size, connection), state.size, size)))
        return self.state

    def _fold(self, state: State, added: Iterable[Added]) -> None:
        try:
            for leaf, entry in added:
                state.tree.append(leaf)
                state.history.add(entry, leaf)
        except BaseException:
            self.state = State()
            raise
        self.state = State(state.history, state.tree, state.history.size)


def _parsed(rows: Iterable[Row], position: int, size: int) -> Iterator[Added]:
    for _, leaf, data in rows:
        position += 1
        yield leaf, encoding.parse_checked(data, leaf, position)
    if position != size:
        raise VerificationError(f"Entry {position + 1} is missing from the database. Restore a backup.")
