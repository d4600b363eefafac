"""The witness alone, against the statuses and bytes of C2SP tlog-witness and tlog-cosignature."""

import os
import shutil
import subprocess
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import sha256

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tests.processes import COMMAND
from trialbook.errors import SetupError
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Signer
from trialbook.record.tree import Tree, leaf_hash
from trialbook.record.witness_protocol import MESSAGE_BYTES, Submission
from trialbook.witness import memory, service
from trialbook.witness.cosigning import Witness

ORIGIN = "example.com/log"
SIGNER = Signer.generate(ORIGIN)


def request(old, size, fork=None, signer=SIGNER, origin=ORIGIN):
    """From a log whose entries from the fifth on depend on `fork`."""
    tree = Tree()
    for index in range(size):
        tree.append(leaf_hash(f"{index} {fork if index >= 4 else None}".encode()))
    note = signer.sign(Checkpoint(origin, size, tree.root(size)).text())
    return Submission(old, tree.consistency(old, size) if old <= size else [], note).text().encode()


@pytest.fixture
def witness(tmp_path):
    with memory.opened(tmp_path, "example.com/w1") as remembered:
        yield Witness(remembered, [SIGNER.verifier], lambda: 1679315147.9)


def test_a_cosignature_has_the_specifications_bytes(witness):
    dash, name, encoded = witness.add_checkpoint(body := request(0, 5)).text.removesuffix("\n").split(" ")
    key_name, key_id, key = str(witness.memory.cosigner.verifier).split("+", 2)
    signature, key = b64decode(encoded), b64decode(key)
    assert (dash, name, key_name, key[0]) == ("—", "example.com/w1", "example.com/w1", 4)
    assert signature[:4].hex() == key_id == sha256(b"example.com/w1\n" + key).hexdigest()[:8]
    assert signature[4:12] == (1679315147).to_bytes(8, "big")
    message = b"cosignature/v1\ntime 1679315147\n" + body.split(b"\n\n")[1] + b"\n"
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature[12:], message)


EXTENDED = SIGNER.sign(Checkpoint(ORIGIN, 6, bytes(32)).text() + "more\n")
CASES = {
    "the next": (request(6, 9), 200, None),
    "the same again": (request(6, 6), 200, None),
    "an unknown signature too": (request(6, 9) + "— other AAAAAAAA\n".encode(), 200, None),
    "a wrong old size": (request(3, 9), 409, None),
    "a fork of the same size": (request(6, 6, "fork"), 422, "fork"),
    "a fork from nothing": (request(0, 6, "fork"), 409, "fork"),
    "a larger fork": (request(6, 9, "fork"), 422, "inconsistent"),
    "a rollback": (request(6, 5), 400, "rollback"),
    "a rollback from nothing": (request(0, 5), 409, "rollback"),
    "another log": (request(0, 5, origin="example.com/other"), 404, None),
    "another key": (request(6, 6, "fork", Signer.generate(ORIGIN)), 403, None),
    "a false signature": (request(6, 9).replace(b"\n9\n", b"\n8\n"), 403, None),
    "a leading zero": (request(6, 9).replace(b"old 6", b"old 06"), 400, None),
    "64 hashes": (Submission(6, [bytes(32)] * 64, EXTENDED).text().encode(), 400, None),
    "an extension line": (Submission(6, [], EXTENDED).text().encode(), 400, None),
    "no text": (b"\xff", 400, None),
}


@pytest.mark.parametrize("case", CASES)
def test_each_request_gets_its_status_and_each_offence_is_kept_once(witness, tmp_path, case):
    body, status, offence = CASES[case]
    witness.add_checkpoint(request(0, 6))
    before = witness.memory.held(ORIGIN)
    assert witness.add_checkpoint(body).status == status
    witness.add_checkpoint(body)
    kept = [(found.offence, found.held, found.request.encode()) for found in memory.evidence_in(tmp_path)]
    assert kept == ([(offence, before.note, body)] if offence else [])
    assert status == 200 or witness.memory.held(ORIGIN) == before


def test_the_first_checkpoint_has_no_proof_and_an_empty_one_the_empty_root(witness):
    for proof, size in (([bytes(32)], 3), ([], 0)):
        note = SIGNER.sign(Checkpoint(ORIGIN, size, bytes(32)).text())
        assert witness.add_checkpoint(Submission(0, proof, note).text().encode()).status == 422
    assert witness.add_checkpoint(request(0, 0)).status == 200


def test_of_forks_that_race_one_is_cosigned(witness):
    witness.add_checkpoint(request(0, 4))
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(witness.add_checkpoint, [request(4, 5 + fork, fork) for fork in range(16)])
    assert sorted(answer.status for answer in answers) == [200] + [409] * 15


def test_its_times_never_go_back(witness):
    witness.add_checkpoint(request(0, 4))
    Witness(witness.memory, [SIGNER.verifier], lambda: 1000).add_checkpoint(request(4, 5))
    assert (witness.memory.held(ORIGIN).checkpoint.size, witness.memory.held(ORIGIN).seconds) == (5, 1679315147)


@pytest.mark.parametrize(("step", "calls"), [("fsync", 0), ("replace", 0), ("fsync", 1)])
def test_nothing_is_cosigned_that_is_not_on_the_disk(tmp_path, monkeypatch, step, calls):
    real, left = getattr(os, step), iter(range(calls))

    def failing(*arguments):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    with service.running(tmp_path, [SIGNER.verifier]) as running, httpx.Client(base_url=running.url) as http:
        assert http.post("/add-checkpoint", content=request(0, 4)).status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(os, step, failing)
            assert http.post("/add-checkpoint", content=request(4, 6)).status_code == 503
        # The last step fails with the file in place, so that side of the fork is the one held.
        assert http.post("/add-checkpoint", content=request(4, 6, "fork")).status_code == (409 if calls else 200)


def test_a_witness_that_has_forgotten_cosigns_nothing(tmp_path):
    with service.running(tmp_path, [SIGNER.verifier]) as running, httpx.Client(base_url=running.url) as http:
        http.post("/add-checkpoint", content=request(0, 6))
        with pytest.raises(SetupError, match="Another trialbook"), memory.opened(tmp_path):
            pass
        (held,) = (tmp_path / "logs").iterdir()
        for damaged in (b"", held.read_bytes().replace(b"\n6\n", b"\n0\n")):
            held.write_bytes(damaged)
            assert http.post("/add-checkpoint", content=request(0, 6, "fork")).status_code == 503
    shutil.rmtree(tmp_path / "logs")
    with pytest.raises(SetupError, match="could cosign a fork"), memory.opened(tmp_path):
        pass


@contextmanager
def killed_afterwards(folder):
    command = [*COMMAND, "witness", "--key", str(SIGNER.verifier), "--data-dir", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            url, key = (process.stdout.readline().split()[-1] for _ in range(2))
            with httpx.Client(base_url=url) as http:
                yield http, key
        finally:
            process.kill()


def test_the_command_remembers_across_a_kill_and_lists_its_evidence(tmp_path, cli):
    with killed_afterwards(tmp_path) as (http, key):
        line = http.post("/add-checkpoint", content=request(0, 6)).raise_for_status().text
    assert cli("witness", "--evidence", "--data-dir", tmp_path).code == 0
    with killed_afterwards(tmp_path) as (http, again):
        conflict = http.post("/add-checkpoint", content=request(0, 9, "fork"))
        assert (conflict.status_code, conflict.text) == (409, "6\n")
        assert conflict.headers["content-type"] == "text/x.tlog.size"
        assert http.post("/add-checkpoint", content=request(6, 6, "fork")).status_code == 422
        assert http.post("/add-checkpoint", content=bytes(MESSAGE_BYTES + 1)).status_code == 413
        latest = http.get(f"/{sha256(ORIGIN.encode()).hexdigest()}/checkpoint").text
        assert latest == request(0, 6).decode().removeprefix("old 0\n\n") + line
        assert http.get(f"/{'0' * 64}/checkpoint").status_code == 404
    assert key == again == (tmp_path / "witness.key").read_text().strip()
    listed = cli("witness", "--evidence", "--data-dir", tmp_path, "--json")
    (evidence,) = listed.json()
    sides = {Checkpoint.open(note, SIGNER.verifier) for note in (evidence["held"], evidence["request"][7:])}
    assert (listed.code, evidence["offence"], [side.size for side in sides]) == (1, "fork", [6, 6])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "--key"),
        (["--key", "nonsense"], "not a verifier key"),
        (["--key", SIGNER.verifier, "--name", "two words", "--port", "0"], "no space"),
        (["--evidence"], "no witness in"),
    ],
)
def test_the_command_refuses_bad_input(tmp_path, cli, monkeypatch, arguments, said):
    monkeypatch.setattr("trialbook.listening.stop_on_signals", lambda: None)
    run = cli("witness", "--data-dir", tmp_path, *arguments)
    assert (run.code, said in run.err) == (2, True)
