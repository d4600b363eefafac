"""The RFC 6962 Merkle tree and its proofs. Leaves are indexed from 0."""

from collections.abc import Sequence
from hashlib import sha256

from trialbook.errors import VerificationError

EMPTY_ROOT = sha256().digest()


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _split(size: int) -> int:
    """The largest power of two below `size`."""
    return 1 << ((size - 1).bit_length() - 1)


def _path(index: int, size: int) -> list[tuple[int, int]]:
    """The leaf ranges of the siblings on the way from a leaf up to the root."""
    low, high, siblings = 0, size, []
    while high - low > 1:
        middle = low + _split(high - low)
        siblings.append((middle, high) if index < middle else (low, middle))
        low, high = (low, middle) if index < middle else (middle, high)
    return siblings[::-1]


def _consistency_path(old: int, new: int) -> list[tuple[int, int]]:
    """The last whole subtree of the old tree, then its siblings up to the new root."""
    whole = old & -old
    return [(old - whole, old), *_path(old - 1, new)[whole.bit_length() - 1 :]]


class Tree:
    """Every whole subtree's hash, so that roots and proofs at any past size cost O(log n)."""

    def __init__(self) -> None:
        self._levels = [bytearray() for _ in range(64)]
        self.size = 0

    def append(self, leaf: bytes) -> None:
        for level in self._levels:
            level += leaf
            if len(level) % 64:
                break
            leaf = _node_hash(bytes(level[-64:-32]), leaf)
        self.size += 1

    def leaf(self, index: int) -> bytes:
        return self._hash(index, index + 1)

    def root(self, size: int) -> bytes:
        return self._hash(0, size) if size else EMPTY_ROOT

    def inclusion(self, index: int, size: int) -> list[bytes]:
        return [self._hash(*leaves) for leaves in _path(index, size)]

    def consistency(self, old: int, new: int) -> list[bytes]:
        if old in (0, new):
            return []
        return [self._hash(*leaves) for leaves in _consistency_path(old, new) if leaves != (0, old)]

    def _hash(self, low: int, high: int) -> bytes:
        count = high - low
        if count & (count - 1):
            middle = low + _split(count)
            return _node_hash(self._hash(low, middle), self._hash(middle, high))
        offset = low // count * 32
        return bytes(self._levels[count.bit_length() - 1][offset : offset + 32])


def _climb(node: bytes, index: int, path: Sequence[tuple[int, int]], proof: Sequence[bytes]) -> tuple[bytes, bytes]:
    """The roots reached from the node over `index`: by left siblings alone, and by all."""
    if len(proof) != len(path):
        raise VerificationError(f"The proof has {len(proof)} hashes where {len(path)} are needed.")
    prefix = node
    for (low, _), sibling in zip(path, proof, strict=True):
        if low < index:
            prefix, node = _node_hash(sibling, prefix), _node_hash(sibling, node)
        else:
            node = _node_hash(node, sibling)
    return prefix, node


def check_inclusion(leaf: bytes, index: int, size: int, root: bytes, proof: Sequence[bytes]) -> None:
    """Raise unless the proof puts the leaf at `index` in the tree with this size and root."""
    if not 0 <= index < size or _climb(leaf, index, _path(index, size), proof)[1] != root:
        raise VerificationError(f"Entry {index + 1} is not in the log of {size} entries.")


def check_consistency(old: int, old_root: bytes, new: int, new_root: bytes, proof: Sequence[bytes]) -> None:
    """Raise unless the proof shows that the new tree begins with the old one."""
    if old == 0:
        holds = not proof and old_root == EMPTY_ROOT
    elif old >= new:
        holds = not proof and (old, old_root) == (new, new_root)
    else:
        first, *path = _consistency_path(old, new)
        node, *siblings = [old_root, *proof] if first == (0, old) or not proof else proof
        holds = _climb(node, old - 1, path, siblings) == (old_root, new_root)
    if not holds:
        raise VerificationError(f"The log of {new} entries does not extend the log of {old} entries.")
