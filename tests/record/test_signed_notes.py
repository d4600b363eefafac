import json

import pytest

from tests.ledgers import shared
from trialbook.errors import InvalidError, VerificationError
from trialbook.record.checkpoints import Checkpoint, follow_handovers, handover_text
from trialbook.record.signed_notes import Signer, Verifier, open_note

SIGNER, OTHER = Signer.generate("ledger"), Signer.generate("ledger")
CHECKPOINT = Checkpoint("ledger/default", 12, bytes(range(32)))
NOTE = SIGNER.sign(CHECKPOINT.text())


def test_the_c2sp_example():
    case = json.loads(shared("vectors/signed_note.json").read_text())
    key = Verifier.parse(case["verifier_key"])
    assert (str(key), open_note(case["note"], key)) == (case["verifier_key"], "This is an example message.\n")


def test_keys_and_checkpoints_round_trip():
    assert Signer.parse(SIGNER.secret()).verifier == Verifier.parse(f" {SIGNER.verifier}\r\n") == SIGNER.verifier
    assert Checkpoint.open(NOTE, OTHER.verifier, SIGNER.verifier) == CHECKPOINT


def test_a_witness_may_cosign():
    cosigned = NOTE + OTHER.sign(CHECKPOINT.text()).partition("\n\n")[2]
    assert Checkpoint.open(cosigned, SIGNER.verifier) == Checkpoint.open(cosigned, OTHER.verifier)


def test_no_changed_character_and_no_other_key_passes():
    changed = [NOTE[:at] + chr(ord(NOTE[at]) ^ 1) + NOTE[at + 1 :] for at in range(len(NOTE))]
    for note in [*changed, NOTE[:-1], OTHER.sign(CHECKPOINT.text()), SIGNER.sign("ledger\n012\nAAAA\n")]:
        with pytest.raises(VerificationError):
            Checkpoint.open(note, SIGNER.verifier)


@pytest.mark.parametrize(
    "text",
    ["", "ledger", str(SIGNER.verifier).replace("ledger", "other"), SIGNER.secret()],
    ids=["empty", "name only", "renamed", "private"],
)
def test_a_malformed_verifier_key_is_refused(text):
    with pytest.raises(InvalidError):
        Verifier.parse(text)


def test_only_a_trusted_key_hands_over():
    third = Signer.generate("ledger")
    chain = [SIGNER.sign(handover_text(OTHER.verifier)), OTHER.sign(handover_text(third.verifier))]
    assert follow_handovers(SIGNER.verifier, chain) == third.verifier
    assert follow_handovers(SIGNER.verifier, [chain[1], NOTE]) == SIGNER.verifier
