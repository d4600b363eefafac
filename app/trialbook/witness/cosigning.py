"""What a witness answers to a checkpoint, in the order that C2SP tlog-witness gives."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus

from trialbook.errors import InvalidError, VerificationError
from trialbook.record import stamps
from trialbook.record.checkpoints import Checkpoint, keys_for, signs_for
from trialbook.record.signed_notes import Verifier, split_note, vouched
from trialbook.record.tree import EMPTY_ROOT, check_consistency
from trialbook.record.witness_protocol import SIZE_TYPE, Submission
from trialbook.witness.memory import Evidence, Held, Memory, Offence

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    status: HTTPStatus
    text: str
    media_type: str = "text/plain"


class Witness:
    """`keys` are those of the logs that it follows. `clock` gives seconds since 1970."""

    def __init__(self, memory: Memory, keys: Sequence[Verifier], clock: Callable[[], float] = time.time) -> None:
        self.memory, self._keys, self._clock = memory, keys, clock
        self._lock = threading.Lock()

    def add_checkpoint(self, body: bytes) -> Answer:
        try:
            submission = Submission.parse(body.decode())
            shown = Checkpoint.parse(text := split_note(submission.note)[0])
        except (UnicodeDecodeError, InvalidError, VerificationError) as error:
            return Answer(HTTPStatus.BAD_REQUEST, f"{error}\n")
        if text != shown.text():
            return Answer(HTTPStatus.BAD_REQUEST, "The checkpoint must be three canonical lines, with no extension.\n")
        if not (keys := [key for key in self._keys if signs_for(key, shown.origin)]):
            return Answer(HTTPStatus.NOT_FOUND, "This witness does not follow that log.\n")
        try:
            _, lines = vouched(submission.note, *keys_for(shown.origin, keys))
        except VerificationError:
            return Answer(HTTPStatus.FORBIDDEN, "No key that this witness has for the log signed the checkpoint.\n")
        with self._lock:  # Between the check and the write, another request could roll the witness back.
            return self._answer(submission, shown, lines)

    def _answer(self, submission: Submission, shown: Checkpoint, lines: str) -> Answer:
        held = self.memory.held(shown.origin)
        if offence := _offence(held.checkpoint, shown, submission):
            self._keep(offence, held, shown, submission)
        if submission.old > shown.size:
            return Answer(HTTPStatus.BAD_REQUEST, "The old size is above the checkpoint's.\n")
        if submission.old != held.checkpoint.size:
            return Answer(HTTPStatus.CONFLICT, f"{held.checkpoint.size}\n", SIZE_TYPE)
        if not _extends(held.checkpoint, shown, submission.proof):
            return Answer(HTTPStatus.UNPROCESSABLE_ENTITY, "The checkpoint does not extend the last one cosigned.\n")
        # A clock that was set back must not date later entries before earlier ones.
        cosignature = self.memory.cosigner.cosign(shown.text(), max(int(self._clock()), held.seconds))
        self.memory.hold(shown.origin, f"{shown.text()}\n{lines}{cosignature}")
        return Answer(HTTPStatus.OK, cosignature)

    def _keep(self, offence: Offence, held: Held, shown: Checkpoint, submission: Submission) -> None:
        sizes = held.checkpoint.size, shown.size
        if self.memory.keep(Evidence(offence, shown.origin, stamps.now(), *sizes, held.note, submission.text()), shown):
            logger.warning("Kept evidence against %s (%s): held %d entries, shown %d.", shown.origin, offence, *sizes)


def _offence(held: Checkpoint, shown: Checkpoint, submission: Submission) -> Offence | None:
    """A fork or a rollback is one whatever old size came with it."""
    if shown.size < held.size:
        return "rollback"
    if shown.size == held.size:
        return "fork" if shown.root != held.root else None
    proved_from_held = submission.old == held.size > 0
    return "inconsistent" if proved_from_held and not _extends(held, shown, submission.proof) else None


def _extends(held: Checkpoint, shown: Checkpoint, proof: Sequence[bytes]) -> bool:
    try:
        check_consistency(held.size, held.root, shown.size, shown.root, proof)
    except VerificationError:
        return False
    return shown.size > 0 or shown.root == EMPTY_ROOT
