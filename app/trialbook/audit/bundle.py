"""Writing a bundle: every entry up to a checkpoint, and the series that its scope needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256

from trialbook.audit.carried import Carried
from trialbook.record import canonical
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History, SearchLog, series_of, upto
from trialbook.record.series import Blob
from trialbook.record.signed_notes import Signer
from trialbook.runners import batches

MAGIC = b"trialbook bundle "
# Version 2 adds cosignatures. A bundle that has none is written as version 1, which every release reads.
PLAIN, COSIGNED = 1, 2
END = b"end\n"
_CHUNK = 4 * 2**20


def scope_text(checkpoint: Checkpoint, search: str | None, cosignatures: bytes = b"") -> str:
    """Signed beside the checkpoint, or else series could be dropped by claiming a narrower scope."""
    carried = f"cosignatures {sha256(cosignatures).hexdigest()}\n" if cosignatures else ""
    return f"trialbook bundle scope\n{checkpoint.text()}{carried}{canonical.dumps(search).decode()}\n"


def in_scope(history: History, size: int, search: str | None) -> list[SearchLog]:
    """All that were ever in a search's family, which its earlier selections counted, or every search."""
    if search is not None:
        return history.family(history.searches[search].dataset, size, ever=True)
    return [log for log in list(history.searches.values()) if log.opening.position <= size]


def needed(history: History, size: int, search: str | None) -> dict[str, tuple[int, int]]:
    """Each hash that the bundle holds, in order, with its length and the first entry in scope to name it."""
    entries: list[Entry[Body]] = []
    for log in (logs := in_scope(history, size, search)):
        entries += [*log.protocols(size), *upto(log.trials, size), *upto(log.placebos, size)]
    for holdout in {holdout for dataset in {log.dataset for log in logs} for holdout in history.sealed(dataset, size)}:
        outcomes = (history.outcomes.get(look.position) for look in holdout.exposures)
        entries += [outcome for outcome in outcomes if outcome and outcome.position <= size]
    names = {log.name for log in logs}
    followed = (test for test in list(history.forward.values()) if test.search in names)
    entries += [posting for test in followed for posting in upto(test.postings, size)]
    hashes: dict[str, tuple[int, int]] = {}
    for entry in sorted(entries, key=lambda entry: entry.position):
        for series in series_of(entry.body):
            for digest in (series.calendar, series.values):
                hashes.setdefault(digest, (8 * series.observations, entry.position))
    return hashes


def write(
    history: History,
    checkpoint: Checkpoint,
    signer: Signer,
    search: str | None,
    rows: Iterable[tuple[int, bytes, bytes]],
    stored: Callable[[Sequence[str]], Sequence[Blob | None]],
    carried: Sequence[Carried] = (),
) -> Iterator[bytes]:
    """The bundle in chunks. What the store holds goes in unchecked, so that the auditor sees any damage."""
    cosignatures = b"".join(map(bytes, carried))
    yield b"%b%d\n" % (MAGIC, COSIGNED if cosignatures else PLAIN)
    for text in (checkpoint.text(), scope_text(checkpoint, search, cosignatures)):
        note = signer.sign(text).encode()
        yield b"note %d\n%b" % (len(note), note)
    if cosignatures:
        yield b"cosignatures %d\n%b" % (len(carried), cosignatures)
    lines = (b"%b %b\n" % (leaf.hex().encode(), data) for _, leaf, data in rows)
    yield from map(b"".join, batches(((line, len(line)) for line in lines), _CHUNK))
    wanted = needed(history, checkpoint.size, search)
    for hashes in batches(((digest, length) for digest, (length, _) in wanted.items()), _CHUNK):
        pairs = zip(hashes, stored(hashes), strict=True)
        yield b"".join(part for digest, data in pairs if data for part in (heading(digest, len(data)), data))
    yield END


def heading(digest: str, length: int) -> bytes:
    return b"series %b %d\n" % (digest.encode(), length)
