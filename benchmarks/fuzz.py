"""Coverage-guided fuzzing of the readers: python -m benchmarks.fuzz bundle|checkpoint|arrow SECONDS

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
    from trialbook.audit.verify import verify
    from trialbook.client import trials
    from trialbook.errors import TrialbookError
    from trialbook.record.checkpoints import Checkpoint
    from trialbook.record.series import Calendar
    from trialbook.record.signed_notes import Signer, Verifier
    from trialbook.record.tree import leaf_hash
    from trialbook.schema import arrow

FROZEN = Path(__file__).parents[1] / "tests" / "formats" / "1"
KEY, BUNDLE, NOTE = ((FROZEN / name).read_bytes() for name in ("verifier.key", "project.bundle", "early.checkpoint"))
SIGNER = Signer.generate("fuzz")


def _rehashed(data: bytes) -> bytes:
    """With each entry's leaf hash put right, so that a change gets past it to the parser and the fold."""
    lines = data.split(b"\n")
    return b"\n".join(leaf_hash(it[65:]).hex().encode() + it[64:] if it[64:66] == b" {" else it for it in lines)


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


def trial_table(data: bytes, scratch: Path) -> None:
    with suppress(TrialbookError):
        arrow.decode(data)


def main() -> None:
    table = arrow.encode([trials.result(np.ones(3), Calendar.of(np.arange(3)), key="a", params={"n": 1}, score=1.0)])
    targets = {"bundle": (bundle, [BUNDLE]), "checkpoint": (checkpoint, [NOTE, KEY]), "arrow": (trial_table, [table])}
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
