"""Verifying a bundle with nothing but its bytes and a public key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from trialbook.audit import bundle
from trialbook.audit.carried import Carried
from trialbook.audit.witnessed import Witnessed, dated, hear, require_whole
from trialbook.errors import InvalidError, UnknownVersionError, VerificationError
from trialbook.record import canonical, encoding, limits
from trialbook.record.checkpoints import Checkpoint, keys_for
from trialbook.record.cosignatures import Cosignature, WitnessKey
from trialbook.record.history import History
from trialbook.record.series import Blob, checked
from trialbook.record.signed_notes import Verifier, open_note
from trialbook.record.tree import Tree, leaf_hash
from trialbook.record.witness_protocol import MESSAGE_BYTES


@dataclass(frozen=True)
class BundleBlobs:
    """Series read from their place in the file, and checked again in case it has changed since."""

    path: Path
    places: Mapping[str, tuple[int, int]]

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        blobs = []
        with self.path.open("rb", buffering=0) as file:
            for digest in hashes:
                offset, length = self.places.get(digest, (0, 0))
                file.seek(offset)
                blobs.append(checked(digest, file.read(length) or None))
        return blobs


@dataclass(frozen=True)
class Verified:
    """A bundle that holds. `search` is its scope, or None for the whole project.

    If it was checked against witnesses, `witnessed` dates each selection and forward test, and `cosigned` has each
    witness's last cosignature.
    """

    checkpoint: Checkpoint
    search: str | None
    history: History
    blobs: BundleBlobs
    witnessed: Sequence[Witnessed] = ()
    cosigned: Sequence[Cosignature] = ()


def verify(
    path: str | Path,
    keys: str | Sequence[str],
    checkpoints: Mapping[str, str] | None = None,
    name: str = "",
    *,
    witnesses: str | Sequence[str] = (),
    retired_witnesses: str | Sequence[str] = (),
) -> Verified:
    """Raise `VerificationError`, naming the place, unless the bundle holds and extends each checkpoint.

    `keys` are verifier keys. `checkpoints` maps a label, such as a file name, to a signed note kept earlier.
    Each of `witnesses`, by its public key, must have cosigned every entry. A retired one dates those that it saw.
    """
    verifiers = list(map(Verifier.parse, _listed(keys)))
    current, retired = (list(map(WitnessKey.parse, _listed(given))) for given in (witnesses, retired_witnesses))
    if retired and not current:
        raise InvalidError("A retired witness cannot vouch for the whole log. Name the one that replaced it too.")
    with Path(path).open("rb") as file, _blaming(name or str(path)):
        checkpoint, search, carried = _read_head(file, verifiers)
        history, tree = _read_entries(file, checkpoint)
        if search is not None and search not in history.searches:
            raise VerificationError(f"Its scope is search {search!r}, which no entry opens.")
        places = _read_series(file, bundle.needed(history, checkpoint.size, search))
        if file.read(len(bundle.END) + 1) != bundle.END:
            raise VerificationError("It does not end after its last series: something was added or cut off.")
    _check_earlier(tree, checkpoint, checkpoints or {}, verifiers)
    blobs = BundleBlobs(Path(path), places)
    with _blaming(name or str(path)):
        testimonies = [hear(key, carried, checkpoint, tree) for key in (*current, *retired)]
        for testimony in testimonies[: len(current)]:
            require_whole(testimony, checkpoint)
        witnessed = dated(history, search, blobs, testimonies) if current else []
    cosigned = [testimony.cosignatures[-1] for testimony in testimonies if testimony.cosignatures]
    return Verified(checkpoint, search, history, blobs, witnessed, cosigned)


def _listed(keys: str | Sequence[str]) -> Sequence[str]:
    return [keys] if isinstance(keys, str) else keys


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except VerificationError as error:
        raise VerificationError(f"{place}: {error}") from None


def _read_head(file: BinaryIO, keys: list[Verifier]) -> tuple[Checkpoint, str | None, list[Carried]]:
    version = re.fullmatch(bundle.MAGIC + rb"([1-9][0-9]*)\n", file.readline(32))
    if not version:
        raise VerificationError("It is not a trialbook bundle.")
    if int(version[1]) not in (bundle.PLAIN, bundle.COSIGNED):
        raise UnknownVersionError(f"The bundle has format {int(version[1])}, which this release lacks. Upgrade it.")
    with _blaming("its checkpoint"):
        checkpoint = Checkpoint.open(_read_note(file), *keys)
    with _blaming("its scope"):
        text = open_note(_read_note(file), *keys_for(checkpoint.origin, keys))
    with _blaming("its cosignatures"):
        carried = _read_cosignatures(file, checkpoint.origin) if int(version[1]) == bundle.COSIGNED else []
    named = text.split("\n")[-2]
    search = canonical.loads(named.encode()) if re.fullmatch(r'"(?:[^"\\]|\\["\\])*"', named) else None
    if text != bundle.scope_text(checkpoint, search, b"".join(map(bytes, carried))):
        raise VerificationError("its scope: It belongs to another checkpoint, or to other cosignatures.")
    return checkpoint, search, carried


def _read_cosignatures(file: BinaryIO, origin: str) -> list[Carried]:
    count = re.fullmatch(rb"cosignatures ([1-9][0-9]{0,8})\n", file.readline(32))
    if not count:
        raise VerificationError("They are missing.")
    return [Carried.parse(origin, file.readline(MESSAGE_BYTES)) for _ in range(int(count[1]))]


def _read_note(file: BinaryIO) -> str:
    length = re.fullmatch(rb"note ([1-9][0-9]{0,4})\n", file.readline(16))
    if not length:
        raise VerificationError("It is missing.")
    return file.read(int(length[1])).decode(errors="replace")


def _read_entries(file: BinaryIO, checkpoint: Checkpoint) -> tuple[History, Tree]:
    history, tree, later_format = History(), Tree(), None
    for position in range(1, checkpoint.size + 1):
        line = file.readline(limits.ENTRY_BYTES + 66)
        if not line.endswith(b"\n") or line.startswith((b"series ", bundle.END)):
            raise VerificationError(f"Entry {position} of {checkpoint.size} is missing or cut short.")
        tree.append(leaf := leaf_hash(data := line[65:-1]))
        if line[:65] != leaf.hex().encode() + b" ":
            raise VerificationError(f"Entry {position} was changed: its bytes do not have its leaf hash.")
        try:
            if not later_format:
                history.add(encoding.parse(data, position), leaf)
        except UnknownVersionError as error:
            later_format = error  # Believed only once the root shows that the ledger wrote it.
    if tree.root(tree.size) != checkpoint.root:
        raise VerificationError(
            f"Entries 1 to {tree.size} do not have the signed root: one was rewritten with its leaf hash."
        )
    if later_format:
        raise later_format
    return history, tree


def _read_series(file: BinaryIO, needed: Mapping[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
    places = {}
    for digest, (length, position) in needed.items():
        if (line := file.readline(128)) != bundle.heading(digest, length):
            if re.match(rb"[0-9a-f]{64} ", line):
                raise VerificationError("An entry was added after the last one that the checkpoint covers.")
            raise VerificationError(f"Series {digest} of entry {position} is missing or out of place.")
        places[digest] = file.tell(), length
        if sha256(file.read(length)).hexdigest() != digest:
            raise VerificationError(f"Series {digest} of entry {position} was changed or cut short.")
    return places


def _check_earlier(tree: Tree, latest: Checkpoint, notes: Mapping[str, str], keys: list[Verifier]) -> None:
    kept = {}
    for label, note in notes.items():
        with _blaming(label):
            kept[label] = Checkpoint.open(note, *keys)
    agreed = 0
    for label, earlier in sorted(kept.items(), key=lambda item: item[1].size):
        with _blaming(label):
            if earlier.origin != latest.origin:
                raise VerificationError(f"It is a checkpoint of {earlier.origin}, not of {latest.origin}.")
            if earlier.size > latest.size:
                raise VerificationError(
                    f"It covers {earlier.size} entries and the bundle {latest.size}: entry {latest.size + 1} "
                    "onwards was cut, or the bundle is older than this checkpoint."
                )
            if tree.root(earlier.size) != earlier.root:
                raise VerificationError(f"The log was rewritten between entries {agreed + 1} and {earlier.size}.")
        agreed = earlier.size
