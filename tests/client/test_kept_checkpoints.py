import base64

import httpx
import pytest

import trialbook
from trialbook.errors import SetupError, VerificationError
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Signer
from trialbook.schema import headers


class Lying(httpx.HTTPTransport):
    """A server that swaps the checkpoint in its replies."""

    note = None

    def handle_request(self, request):
        reply = super().handle_request(request)
        if self.note is not None:
            reply.headers[headers.CHECKPOINT] = base64.b64encode(self.note.encode()).decode()
        return reply


def test_the_client_raises_on_a_log_that_does_not_extend_its_checkpoint(book, served):
    signer, transport = served.ledger.signer, Lying()
    book.search("first", dataset="d", periods_per_year=252)
    older = book.checkpoint()
    book.search("second", dataset="d", periods_per_year=252)
    kept = book.connection.checkpoints.kept()
    forked = Checkpoint(kept.origin, kept.size, bytes(32))
    with trialbook.connect(transport=transport) as other:
        for transport.note in (older, signer.sign(forked.text()), Signer.generate(signer.name).sign(kept.text()), ""):
            with pytest.raises(VerificationError, match="trialbook trust"):
                other.searches()
        transport.note = None
        assert len(other.searches()) == 2
    assert book.connection.checkpoints.kept() == kept


def test_the_local_admin_key_goes_to_the_local_ledger_alone(served, monkeypatch):
    monkeypatch.setenv("TRIALBOOK_DATA_DIR", str(served.folder))
    with trialbook.connect() as local:
        assert local.verifier_key() == str(served.ledger.signer.verifier)
    with pytest.raises(SetupError, match="TRIALBOOK_KEY"):
        trialbook.connect("http://127.0.0.1:1")
