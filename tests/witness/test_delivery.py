"""The ledger's side: what it sends, what it keeps, and what it shows when a witness fails."""

import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psycopg
import pytest

import trialbook
from tests.ledgers import noise
from trialbook.errors import InvalidError, VerificationError
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.cosignatures import Cosigner, WitnessKey
from trialbook.record.signed_notes import Signer, Verifier, open_note
from trialbook.server import backups, signing
from trialbook.server.store import schema
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory
from trialbook.server.witnesses import couriers, remote, vouching
from trialbook.server.witnesses.remote import Remote

STRANGER = Cosigner.generate("example.com/stranger")


@contextmanager
def answering(reply):
    """A witness that gives `reply()`, a status and a body, to anything."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            status, body = reply()
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Remote.parse(f"{STRANGER.verifier}@http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_a_checkpoint_is_signed_under_its_origin_and_under_the_old_name(book, api, cli):
    note, log_key = book.checkpoint(), cli("keys", "verifier", "--log").out.strip()
    assert log_key == api.get("/log-key").text
    assert Verifier.parse(log_key).name == note.split("\n")[0] != Verifier.parse(book.verifier_key()).name
    assert open_note(note, Verifier.parse(log_key)) == open_note(note, Verifier.parse(book.verifier_key()))
    kept = {"new": note, "old": note.replace(note.split("\n")[4] + "\n", "")}
    assert book.verify([log_key], kept) == book.verify([], kept)
    with pytest.raises(VerificationError, match="not signed by the key"):
        book.verify([api.get(f"{api.url}/v1/projects/default/log-key").text])


def test_an_entry_is_dated_by_the_first_cosignature_that_covers_it(pair):
    api = pair.api
    assert api.read("/witnessed") == {"position": 0, "time": None, "witnesses": []}
    for pair.now, name in ((1_700_000_000, "s"), (1_700_000_060, "t")):
        api.open(name)
        pair.deliver()
    assert [api.read("/witnessed", position=position)["time"][11:] for position in (1, 2, 3)] == [
        "22:13:20Z",
        "22:13:20Z",
        "22:14:20Z",
    ]
    note = api.read("/witnessed")["witnesses"][0]["checkpoint"]
    checkpoint = Checkpoint.open(note, Verifier.parse(pair.key))
    assert WitnessKey.parse(pair.witness.key).cosignature(checkpoint, note.split("\n\n")[1]).seconds == pair.now
    assert list(pair.metric("cosigned_timestamp_seconds").values()) == [pair.now]
    assert api.get("/witnessed?position=4").status_code == 422


def test_a_witness_that_was_away_shows_in_the_metrics_and_catches_up(pair):
    pair.api.open()
    pair.deliver()
    pair.stop_witness()
    pair.api.record_all(noise(3, 5))
    pair.deliver()
    name = pair.remote.key.name
    assert (pair.metric("lag_entries"), pair.metric("fault")) == ({name: 3}, {"away": 1})
    assert (pair.metric("failures_total")[name] > 0, pair.api.read("/witnessed")["time"]) == (True, None)
    with pytest.raises(VerificationError, match="has not cosigned entries 3 to 5"):
        trialbook.verify(pair.export(), pair.key, witnesses=pair.witness.key)
    pair.start_witness()
    trialbook.verify(pair.export(), pair.key, witnesses=pair.witness.key)
    assert (pair.metric("lag_entries"), pair.metric("fault")) == ({name: 0}, {})


def test_a_witness_that_hangs_holds_up_no_write_and_no_other_witness(pair, monkeypatch):
    asked, released = threading.Event(), threading.Event()
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(couriers, "PATIENCE_SECONDS", 600)
    monkeypatch.setattr(couriers, "WAIT_SECONDS", 0.05)

    def hang():
        asked.set()
        released.wait(600)
        return 503, ""

    with answering(hang) as slow:
        try:
            pair.api.open()
            pair.start_ledger([slow, pair.remote])
            assert asked.wait(60)
            assert pair.api.record_all(noise(3, 5))["added"] == 3
            assert pair.ledger.couriers[1].hurry().wait(60)
            assert pair.metric("lag_entries") == {slow.key.name: 5, pair.remote.key.name: 0}
            assert pair.api.get("/bundle").content.startswith(b"trialbook bundle 2\n")
        finally:
            released.set()


def test_nothing_but_a_true_cosignature_is_kept(pair):
    pair.api.open()
    text = pair.api.get("/checkpoint").text.split("\n\n")[0] + "\n"
    replies = [
        (200, "<html>", "bad_reply"),
        (200, "— a AAAA\n" * 20_000, "bad_reply"),
        (200, STRANGER.cosign(text + "other\n", 1000), "bad_reply"),
        (200, STRANGER.cosign(text, 2**63 - 1), "bad_reply"),
        (200, Cosigner.generate(STRANGER.name).cosign(text, 1000), "bad_reply"),
        (302, "", "bad_reply"),
        (409, "soon\n", "bad_reply"),
        (409, "0\n", "refused"),
        (409, "7\n", "refused"),
        (422, "", "refused"),
        (403, "", "unknown_key"),
        (404, "", "unknown_log"),
        (500, "", "away"),
    ]
    reply = [500, ""]
    with answering(lambda: tuple(reply)) as faulty:
        pair.start_ledger([faulty])
        for *reply[:], reason in replies:
            pair.deliver()
            assert pair.metric("fault") == {reason: 1}, reply
        assert pair.ledger.project("default").cosignatures.last(str(STRANGER.verifier)) is None
        reply[:] = 200, "— other AAAAAAAA\n" + STRANGER.cosign(text, 1000)
        pair.deliver()
        assert pair.api.read("/witnessed")["time"] == "1970-01-01T00:16:40Z"


def test_a_quiet_log_is_cosigned_again_and_a_bundle_takes_the_first_and_the_last(pair, monkeypatch):
    monkeypatch.setattr(couriers, "QUIET_SECONDS", 0)
    pair.now = 1000
    pair.api.open()
    for pair.now in (1000, 2000, 3000):
        pair.deliver()
    carried = vouching.for_bundle(pair.ledger.project("default"), 2)
    assert [pair.remote.key.cosignature(item.checkpoint, item.line).seconds for item in carried] == [1000, 3000]


def test_the_last_entries_are_offered_before_the_server_stops(pair):
    pair.api.open()
    pair.start_ledger([])
    assert pair.api.read("/witnessed")["witnesses"][0]["size"] == 2


def test_an_export_brings_the_witness_up_to_date(pair, monkeypatch):
    monkeypatch.setattr(couriers, "ROUND_SECONDS", 600)
    monkeypatch.setattr(couriers, "WAIT_SECONDS", 60)
    pair.deliver()
    pair.api.open()
    with trialbook.connect(pair.api.url, pair.api.key) as book:
        assert book.verify(witnesses=pair.witness.key).size == 2


def test_a_sender_that_does_not_know_the_witnesss_size_learns_it(pair):
    pair.api.open()
    pair.deliver()
    pair.api.record_all(noise(3, 5))
    with httpx.Client() as http:
        for old in (0, 1, 99):
            assert pair.remote.cosign(http, pair.ledger.project("default"), old).checkpoint.size == 5


def test_witnessing_goes_on_after_a_rotation_once_the_witness_has_the_new_key(pair):
    pair.api.open()
    pair.stop_ledger()
    with closing(Database(pair.urls[1])) as database:
        old, new = signing.rotate(pair.data, Directory(database))
    pair.start_ledger()
    pair.api.record_all(noise(3, 5))
    pair.deliver()
    assert pair.metric("fault") == {"unknown_key": 1}
    pair.start_witness(new)
    assert trialbook.verify(pair.export(), new, witnesses=pair.witness.key).cosigned[0].checkpoint.size == 5
    assert (old, pair.api.read("/witnessed", position=1)["witnesses"][0]["size"]) == (pair.key, 2)


def test_a_backup_carries_cosignatures_and_a_restore_that_loses_entries_needs_a_new_witness(pair, new_database):
    pair.now, first = 1000, pair.witness.key
    pair.api.open()
    pair.api.record_all(noise(3, 50))
    selection = pair.api.select()["id"]
    pair.deliver()
    backups.back_up(pair.data, pair.urls[1], pair.folder / "backup")
    pair.api.open("lost")
    pair.stop_ledger()
    pair.now, pair.data, pair.urls = 2000, pair.folder / "restored", new_database(migrated=False)
    backups.restore(pair.data, pair.urls[0], pair.folder / "backup")
    with closing(Database(pair.urls[0])) as owner:
        schema.migrate(owner, psycopg.conninfo.conninfo_to_dict(pair.urls[1])["user"])
    pair.start_ledger()
    pair.deliver()
    pair.api.open("other")
    with pytest.raises(VerificationError, match="rewritten or restored"):
        trialbook.verify(pair.export(), pair.key, witnesses=first)
    assert pair.metric("fault") == {"refused": 1}
    assert {path.name.split("-")[0] for path in (pair.folder / "witness/evidence").iterdir()} == {"rollback", "fork"}
    pair.start_witness(name="second")
    pair.start_ledger()
    for retired, time in (([], "00:33:20Z"), ([first], "00:16:40Z")):
        verified = trialbook.verify(pair.export(), pair.key, witnesses=pair.witness.key, retired_witnesses=retired)
        assert [(entry.id, entry.witnessed[11:]) for entry in verified.witnessed] == [(selection, time)]


@pytest.mark.parametrize("statement", ["UPDATE cosignatures SET seconds = 1", "DELETE FROM cosignatures"])
def test_the_database_refuses_to_change_a_cosignature(served, statement):
    with psycopg.connect(served.owner_url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute(statement)


@pytest.mark.parametrize(
    "listed", ["{key}", "http://127.0.0.1", "{key}@ftp://127.0.0.1", "{key}@http:///", "{log}@http://127.0.0.1"]
)
def test_a_witness_that_is_listed_wrongly_is_refused(listed):
    with pytest.raises(InvalidError, match="witness"):
        Remote.parse(listed.format(key=STRANGER.verifier, log=Signer.generate("log").verifier))
