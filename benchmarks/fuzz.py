"""Coverage-guided fuzzing of the readers: python -m benchmarks.fuzz bundle|cosigned|checkpoint|witness|arrow SECONDS

A reader may refuse its input with one of trialbook's errors. Any other exception is a fault, and so is
accepting something that the ledger did not sign.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["trialbook"]):
    from trialbook.audit import bundle as bundles
    from trialbook.audit.carried import Carried
    from trialbook.audit.verify import verify
    from trialbook.client import trials
    from trialbook.errors import TrialbookError
    from trialbook.record.checkpoints import Checkpoint
    from trialbook.record.cosignatures import Cosigner, WitnessKey
    from trialbook.record.series import Calendar
    from trialbook.record.signed_notes import Signer, Verifier
    from trialbook.record.tree import Tree, leaf_hash
    from trialbook.record.witness_protocol import Submission, stated_size
    from trialbook.schema import arrow, packing
    from trialbook.witness.cosigning import Witness
    from trialbook.witness.memory import Evidence, Held, Memory

FROZEN = Path(__file__).parents[1] / "tests" / "formats" / "1"
KEY, BUNDLE, NOTE = ((FROZEN / name).read_bytes() for name in ("verifier.key", "project.bundle", "early.checkpoint"))
SIGNER, COSIGNER = Signer.generate("fuzz"), Cosigner.generate("witness")
WITNESS = WitnessKey.parse(str(COSIGNER.verifier))
LOG, TREE = verify(FROZEN / "project.bundle", KEY.decode()), Tree()
ROWS = [(0, bytes.fromhex(line[:64].decode()), line[65:]) for line in BUNDLE.split(b"\n") if line[64:66] == b" {"]
for _, leaf, _ in ROWS:
    TREE.append(leaf)
# The cosigned bundle ends at OLD, and the witness has also seen NEW.
FIRST, OLD, NEW = (Checkpoint("fuzz", size, TREE.root(size)) for size in (1, 2, 7))


def _rehashed(data: bytes) -> bytes:
    """With each entry's leaf hash put right, so that a change gets past it to the parser and the fold."""
    lines = data.split(b"\n")
    return b"\n".join(
        leaf_hash(line[65:]).hex().encode() + line[64:] if line[64:66] == b" {" else line for line in lines
    )


def bundle(data: bytes, scratch: Path) -> None:
    scratch.write_bytes(data := _rehashed(data) if len(data) % 2 == len(BUNDLE) % 2 else data)
    with suppress(TrialbookError):
        verify(scratch, KEY.decode())
        assert data == BUNDLE


def checkpoint(data: bytes, scratch: Path) -> None:
    text, key = data.decode(errors="replace"), Verifier.parse(KEY.decode())
    with suppress(TrialbookError):
        assert Checkpoint.open(text, key) == Checkpoint.open(NOTE.decode(), key)
    with suppress(TrialbookError):
        Checkpoint.open(SIGNER.sign(text.partition("\n\n")[0] + "\n"), SIGNER.verifier)
    with suppress(TrialbookError):
        assert str(Verifier.parse(text)) == text.strip()


def _carried(head: Checkpoint) -> Carried:
    return Carried(head, COSIGNER.cosign(head.text(), 1000), TREE.consistency(OLD.size, NEW.size) * (head == NEW))


def cosigned(data: bytes, scratch: Path) -> None:
    """The operator signs whatever lines it likes. Only the witness's own may count."""
    lines = data.splitlines(keepends=True)
    scratch.write_bytes(
        b"".join(bundles.write(LOG.history, OLD, SIGNER, None, ROWS[: OLD.size], LOG.blobs.read, lines))
    )
    with suppress(TrialbookError):
        (last,) = verify(scratch, str(SIGNER.verifier), witnesses=str(WITNESS)).cosigned
        assert (last.checkpoint, last.seconds) == (NEW, 1000)


class _Holding(Memory):
    """A witness's memory that stays at OLD, and off the disk."""

    def held(self, origin: str) -> Held:
        return Held(OLD)

    def hold(self, origin: str, note: str) -> None:
        assert Checkpoint.open(note, SIGNER.verifier).size >= OLD.size

    def keep(self, evidence: Evidence, shown: Checkpoint) -> bool:
        return False


def witness(data: bytes, scratch: Path) -> None:
    """As a request, as the same request signed afresh by the log, and as a witness's reply."""
    text, judge = data.decode(errors="replace"), Witness(_Holding(scratch, COSIGNER), [SIGNER.verifier])
    proof, _, note = text.partition("\n\n")
    signed = SIGNER.sign(note.partition("\n\n")[0] + "\n")
    for body in (data, f"{proof}\n\n{signed}".encode()):
        if judge.add_checkpoint(body).status == 200:
            # A proof does not fix the size, which only the log's signature does.
            assert Checkpoint.open(Submission.parse(body.decode()).note, SIGNER.verifier).root in (OLD.root, NEW.root)
    stated_size(text)
    with suppress(TrialbookError):
        cosignature = WITNESS.cosignature(NEW, text)
        assert not cosignature or cosignature.seconds == 1000


def trial_table(data: bytes, scratch: Path) -> None:
    with suppress(TrialbookError):
        arrow.decode(data)


def main() -> None:
    table = packing.encode([trials.result(np.ones(3), Calendar.of(np.arange(3)), key="a", params={"n": 1}, score=1.0)])
    targets = {"bundle": (bundle, [BUNDLE]), "checkpoint": (checkpoint, [NOTE, KEY]), "arrow": (trial_table, [table])}
    request = Submission(OLD.size, TREE.consistency(OLD.size, NEW.size), SIGNER.sign(NEW.text())).text()
    targets["witness"] = witness, [request.encode(), _carried(NEW).line.encode(), b"7\n"]
    targets["cosigned"] = cosigned, [bytes(_carried(FIRST)) + bytes(_carried(NEW))]
    read, seeds = targets[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(seeds):
            (Path(corpus) / str(number)).write_bytes(seed)
        options = [
            corpus,
            f"-max_total_time={sys.argv[2]}",
            "-timeout=20",
            f"-artifact_prefix={tempfile.gettempdir()}/",
        ]
        atheris.Setup([sys.argv[0], *options], lambda data: read(data, Path(scratch) / "input"))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
