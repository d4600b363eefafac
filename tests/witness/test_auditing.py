"""An auditor with only a bundle and two public keys, against an operator who holds the database and signing key."""

import pytest

import trialbook
from tests.ledgers import grid, noise, trial
from tests.test_docs import run_blocks
from trialbook.audit import bundle
from trialbook.audit.carried import Carried
from trialbook.errors import InvalidError, TrialbookError, VerificationError
from trialbook.record.cosignatures import Cosigner
from trialbook.server.drafts import State
from trialbook.server.witnesses import vouching


def research(pair):
    pair.api.open(space=grid(4))
    pair.deliver()
    pair.api.record([trial(3, status="failed", error="lost money")])
    pair.api.record_all(noise(3, 100))
    selection = pair.api.select()["id"]
    pair.deliver()
    return selection


def bundle_of(pair, size, carried):
    """What the operator can sign, whatever the witness said."""
    project, path = pair.ledger.project("default"), pair.folder / "made.bundle"
    state = project.refresh()
    head, rows = project.head(State(state.history, state.tree, size)), project.log.entries(0, size)
    path.write_bytes(
        b"".join(bundle.write(state.history, head, project.signer, None, rows, project.log.stored, carried))
    )
    return path


def test_verify_and_replay_say_by_when_a_selection_was_witnessed(pair, cli, monkeypatch):
    pair.now = 1_700_000_000
    selection = research(pair)
    pair.now += 86_400
    pair.api.open("later")
    keys = ["--key", pair.key, "--witness", pair.folder / "witness" / "witness.key"]
    monkeypatch.setenv("TRIALBOOK_URL", pair.api.url)
    monkeypatch.setenv("TRIALBOOK_KEY", pair.api.key)
    for command in (["verify", pair.export()], ["replay", pair.export()], ["verify"]):
        run, (dated,) = cli(*command, *keys), cli(*command, *keys, "--json").json()["witnessed"]
        assert (run.code, dated["id"], dated["witnessed"]) == (0, selection, "2023-11-14T22:13:20Z")
        assert "2023-11-14T22:13:20Z" in run.out
        assert "last cosigned at 2023-11-15T22:13:20Z" in run.out
    with trialbook.connect() as book:
        assert book.verify(witnesses=pair.witness.key).size == selection + 1
        assert book.witnessed(selection).time == dated["witnessed"]


@pytest.mark.parametrize("dropped", [False, True])
def test_a_log_that_was_rewritten_and_signed_again_is_caught(pair, cli, dropped):
    research(pair)
    pair.rewrite(3, b"lost money", b"a full disk", cosigned_from=3 if dropped else None)
    pair.start_ledger()
    pair.deliver()
    pair.api.open("later")
    path = pair.export()
    assert cli("verify", path, "--key", pair.key).code == 0, "the ledger's key alone shows nothing"
    for command in ("verify", "replay"):
        run = cli(command, path, "--key", pair.key, "--witness", pair.witness.key)
        assert run.code == 1
        assert ("has not cosigned entries 3 to" if dropped else "rewritten between entries 3 and") in run.err
    assert (pair.metric("fault"), pair.api.read("/witnessed", position=3)["time"]) == ({"refused": 1}, None)
    evidence = cli("witness", "--evidence", "--data-dir", pair.folder / "witness", "--json").json()
    assert [item["offence"] for item in evidence] == ["fork", "inconsistent"]


def test_a_log_that_grows_during_an_export_is_joined_to_the_later_cosignature(pair):
    research(pair)
    project = pair.ledger.project("default")
    *earlier, later = vouching.for_bundle(project, 3)
    verified = trialbook.verify(bundle_of(pair, 3, [*earlier, later]), pair.key, witnesses=pair.witness.key)
    assert verified.cosigned[0].checkpoint.size > verified.checkpoint.size == 3
    unproved = Carried(later.checkpoint, later.line, later.proof[::-1])
    with pytest.raises(VerificationError, match="rewritten"):
        trialbook.verify(bundle_of(pair, 3, [unproved]), pair.key, witnesses=pair.witness.key)


def test_only_the_named_witnesses_count_and_each_must_have_cosigned(pair):
    size, project = research(pair), pair.ledger.project("default")
    head, impostor = project.head(project.state), Cosigner.generate(pair.remote.key.name)
    forged = Carried(head, impostor.cosign(head.text(), 1000))
    for carried in ([], [forged]):
        with pytest.raises(VerificationError, match="has not cosigned entries 1 to"):
            trialbook.verify(bundle_of(pair, size, carried), pair.key, witnesses=pair.witness.key)
    early, *_, true = vouching.for_bundle(project, size)
    (dated,) = trialbook.verify(bundle_of(pair, size, [forged, true]), pair.key, witnesses=pair.witness.key).witnessed
    assert dated.witnessed > "2020"
    with pytest.raises(VerificationError, match="does not match"):
        trialbook.verify(bundle_of(pair, size, [Carried(head, early.line)]), pair.key, witnesses=pair.witness.key)
    with pytest.raises(VerificationError, match="has not cosigned"):
        trialbook.verify(pair.export(), pair.key, witnesses=[pair.witness.key, str(impostor.verifier)])
    for terms in ({"witnesses": pair.key}, {"retired_witnesses": pair.witness.key}):
        with pytest.raises(InvalidError, match="witness"):
            trialbook.verify(pair.export(), pair.key, **terms)


def test_no_byte_of_the_cosignatures_can_change_even_for_an_auditor_with_no_witness(pair):
    research(pair)
    data = (path := pair.export()).read_bytes()
    start, end = data.rindex(b"cosignatures "), data.index(b' {"') - 64
    stripped = data[:start].replace(b"bundle 2", b"bundle 1") + data[end:]
    for changed in (stripped, *(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(start, end))):
        path.write_bytes(changed)
        with pytest.raises(TrialbookError):
            trialbook.verify(path, pair.key)


def test_the_formats_own_verifier_reads_a_bundle_with_cosignatures(pair):
    size = research(pair)
    with pair.export().open("rb") as file:
        assert len(run_blocks("docs/format.md")["verify"](file, pair.key)) == size
