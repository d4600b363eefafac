"""Entries of the log, and proofs about them."""

from trialbook.schema.replies import Reply


class LogEntry(Reply):
    position: int
    kind: str
    time: str
    author: str
    leaf_hash: str
    canonical: str


class InclusionProof(Reply):
    position: int
    size: int
    leaf_hash: str
    root: str
    proof: list[str]


class ConsistencyProof(Reply):
    old: int
    size: int
    old_root: str
    root: str
    proof: list[str]


class Sighting(Reply):
    """One witness's first cosignature on a log that holds the entry. `checkpoint` is the note that it cosigned."""

    witness: str
    key: str
    time: str
    size: int
    checkpoint: str


class Witnessing(Reply):
    """By when the entry at `position` had been seen by any witness, or null if by none yet."""

    position: int
    time: str | None
    witnesses: list[Sighting]
