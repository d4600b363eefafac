"""A write on its way to the log: planned against a state, encoded, and planned again if the state moves."""

from collections.abc import Callable
from dataclasses import dataclass, field

from trialbook.errors import InvalidError, TooLargeError
from trialbook.record import encoding, limits
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History, series_of
from trialbook.record.series import Blob
from trialbook.record.tree import Tree, leaf_hash
from trialbook.server.clock import Clock
from trialbook.server.store.database import Connection
from trialbook.server.store.log import Log

# An entry and its leaf hash.
Added = tuple[bytes, Entry[Body]]
_INLINE_BYTES = 2**18


@dataclass(frozen=True)
class State:
    """The log up to `size`. The history and tree may have grown since, so read them only that far."""

    history: History = field(default_factory=History)
    tree: Tree = field(default_factory=Tree)
    size: int = 0

    @property
    def head(self) -> tuple[int, bytes | None]:
        return self.size, self.tree.leaf(self.size - 1) if self.size else None

    def position(self, asked: int | None) -> int:
        if asked is not None and asked > self.size:
            raise InvalidError(f"The log has {self.size} entries, so there is no position {asked}.", "position")
        return self.size if asked is None else asked


@dataclass
class Plan:
    """What a request adds to the log, given its history. Empty for a retry.

    A plan that depends on the time carries it, and its entries bear that time.
    """

    bodies: list[Body] = field(default_factory=list)
    blobs: dict[str, Blob] = field(default_factory=dict)
    deposits: dict[str, Blob] = field(default_factory=dict)
    time: str | None = None


class Draft:
    def __init__(self, log: Log, decide: Callable[[History], Plan], clock: Clock) -> None:
        self._log, self._decide, self._clock = log, decide, clock
        self._state: State | None = None
        self._plan = Plan()
        self._encoded: list[bytes] = []
        self._series: dict[str, Blob] = {}  # Those still to be stored.
        self._copied: set[str] = set()
        self._deposited = False

    @property
    def is_large(self) -> bool:
        return bool(self._plan.deposits) or sum(map(len, self._series.values())) > _INLINE_BYTES

    def plan_for(self, state: State) -> None:
        if state is not self._state:
            plan, stored = self._decide(state.history), state.history.blobs
            self._encoded = self._encoded if plan.bodies == self._plan.bodies else []
            self._series = {
                digest: data
                for digest, data in plan.blobs.items()
                if digest not in stored and digest not in self._copied
            }
            self._state, self._plan = state, plan

    def stage(self, connection: Connection) -> None:
        """In a transaction if it is large: its series then go ahead while the bodies are encoded, on both cores."""
        if self.is_large:
            self._copy_while_encoding(connection)
        self._put_deposits(connection)
        self._encode()

    def _put_deposits(self, connection: Connection) -> None:
        if self._plan.deposits and not self._deposited:
            with self._log.copying(connection, "deposits") as store:
                for digest, data in self._plan.deposits.items():
                    store(digest, data)
            self._deposited = True

    def _copy_while_encoding(self, connection: Connection) -> None:
        with self._log.copying(connection, "series") as store:
            for body in self._plan.bodies:
                for digest in (digest for series in series_of(body) for digest in (series.calendar, series.values)):
                    if digest in self._series:
                        store(digest, self._series.pop(digest))
                        self._copied.add(digest)
                self._encoded.append(encoding.body_bytes(body))

    def _encode(self) -> list[bytes]:
        self._encoded = self._encoded or list(map(encoding.body_bytes, self._plan.bodies))
        return self._encoded

    def append(self, connection: Connection, state: State, author: str, key: str | None) -> list[Added] | None:
        """None if the log has gone beyond `state`."""
        self.plan_for(state)
        self._put_deposits(connection)
        envelope = encoding.envelope(author, self._plan.time or self._clock(), key)
        bodies = enumerate(zip(self._plan.bodies, self._encode(), strict=True), state.size + 1)
        if not (data := [envelope(body.kind, encoded, position) for position, (body, encoded) in bodies]):
            return []
        if max(map(len, data)) > limits.ENTRY_BYTES:
            raise TooLargeError(f"An entry takes at most {limits.ENTRY_BYTES:,} bytes.")
        # Each is read back before it is stored, since one that cannot be read could never be removed.
        parsed = [encoding.parse(encoded, position) for position, encoded in enumerate(data, state.size + 1)]
        leaves = list(map(leaf_hash, data))
        if not self._log.append(connection, state.head, leaves, data, self._series):
            return None
        return list(zip(leaves, parsed, strict=True))
