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
