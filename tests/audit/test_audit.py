import os
import re
import subprocess
from dataclasses import dataclass, replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.ledgers import Api, days, grid, noise, trial
from tests.processes import COMMAND
from trialbook.audit import bundle
from trialbook.audit.verify import verify
from trialbook.errors import UnknownVersionError, VerificationError
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Signer
from trialbook.record.tree import Tree, leaf_hash

DATES = days(400)
seeded = settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))


@dataclass
class Parts:
    """A bundle, taken apart by its documented format alone."""

    head: bytes
    entries: list
    series: list

    @classmethod
    def of(cls, data):
        at = data.index(b"\n") + 1
        for _ in range(2):
            heading = re.compile(rb"note (\d+)\n").match(data, at)
            at = heading.end() + int(heading[1])
        parts = cls(data[:at], [], [])
        while data[at:] != b"end\n":
            heading = re.compile(rb"series \w+ (\d+)\n").match(data, at)
            stop = heading.end() + int(heading[1]) if heading else data.index(b"\n", at) + 1
            (parts.series if heading else parts.entries).append(data[at:stop])
            at = stop
        return parts

    def __bytes__(self):
        return b"".join([self.head, *self.entries, *self.series, b"end\n"])


@dataclass
class Exported:
    data: bytes
    key: str
    signer: Signer
    early: str
    selection: int

    def resigned(self, old, new):
        """What someone with the database and the signing key can make."""
        parts, tree = Parts.of(self.data), Tree()
        texts = [line[65:-1].replace(old, new) for line in parts.entries]
        for text in texts:
            tree.append(leaf_hash(text))
        checkpoint = Checkpoint(self.early.split("\n")[0], tree.size, tree.root(tree.size))
        notes = [self.signer.sign(it).encode() for it in (checkpoint.text(), bundle.scope_text(checkpoint, "s"))]
        head = b"trialbook bundle 1\n" + b"".join(b"note %d\n%b" % (len(note), note) for note in notes)
        lines = [b"%b %b\n" % (leaf_hash(text).hex().encode(), text) for text in texts]
        return bytes(Parts(head, lines, parts.series))


@pytest.fixture(scope="module")
def exported(served):
    """A selection and its look, followed by more trials, a revision and an unrelated search."""
    with Api(served.url, served.key, "audited") as api:
        api.write(f"{served.url}/v1/projects", {"name": "audited"})
        api.open(space=grid(40), benchmark={"dates": DATES, "values": [1e-4] * 400})
        api.record_all(noise(36, 300, edge=5))
        api.record([trial(36, status="failed", error="crashed"), trial(37, status="pruned")])
        early, selection = api.get("/checkpoint").text, api.select()["id"]
        api.write("/holdouts", {"name": "h", "dataset": "d", "start": DATES[300], "end": DATES[-1]})
        look = api.write("/holdouts/h/exposures", {"selection": selection})["id"]
        result = {"key": "t0", "values": noise(1, 100, 7, edge=5)[0].tolist()}
        api.write(f"/exposures/{look}/results", {"dates": DATES[300:], "trials": [result]})
        api.write("/datasets/d/revisions", {"content_sha256": "a" * 64})
        api.record_all(noise(2, 300, 1, edge=9), first=38)
        api.open("unrelated", "e", new_dataset=True)
        api.record_all(noise(2, 50, seed=2), "unrelated")
        data = api.get("/bundle?search=s").content
        return Exported(data, api.get("/verifier-key").text, served.ledger.signer, early, selection)


@pytest.fixture
def save(tmp_path):
    def write(data, name="audit.bundle"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    return write


def test_a_bundle_holds_every_entry_and_only_its_familys_series(exported, save):
    parts = Parts.of(exported.data)
    assert bytes(parts) == exported.data == exported.resigned(b"", b"")
    assert len(parts.entries) == verify(save(exported.data), exported.key, {"early": exported.early}).checkpoint.size
    assert len(parts.series) == 2 + 1 + 38 + 2


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_selection_replays_after_later_work_with_any_thread_count(exported, save, threads):
    command = [*COMMAND, "replay", save(exported.data), "--key", save(exported.key + "\r\n", "key")]
    done = subprocess.run(command, env={**os.environ, "OPENBLAS_NUM_THREADS": threads}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"verdict +significant +significant +yes", done.stdout)
    for line in ("1 failed, such as t36", "1 pruned", "35 outranked", "holdout test", "Everything replays"):
        assert line in done.stdout


@seeded
@given(st.sampled_from(["entries", "series"]), st.sampled_from(["edit", "rehash", "drop", "swap", "append"]), st.data())
def test_no_change_to_an_entry_or_series_verifies(exported, save, part, change, data):
    parts = Parts.of(exported.data)
    items = getattr(parts, part)
    one, other = data.draw(st.lists(st.integers(0, len(items) - 1), min_size=2, max_size=2, unique=True))
    if change in ("edit", "rehash"):
        edited = bytearray(items[one])
        edited[data.draw(st.integers(65 * (change == "rehash"), len(edited) - 1))] ^= data.draw(st.integers(1, 255))
        if change == "rehash" and part == "entries":
            edited[:64] = leaf_hash(bytes(edited[65:-1])).hex().encode()
        items[one] = bytes(edited)
    elif change == "swap":
        items[one], items[other] = items[other], items[one]
    elif change == "drop":
        del items[one]
    else:
        items.insert(data.draw(st.sampled_from([other, len(items)])), items[one])
    with pytest.raises(VerificationError, match=r"audit\.bundle: .*([Ee]ntr(y|ies)|series)"):
        verify(save(bytes(parts)), exported.key)


def test_every_byte_of_the_head_matters_and_so_does_the_end(exported, save):
    data = exported.data
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(Parts.of(data).head))]
    for damaged in (*flipped, *(data[:stop] for stop in range(0, len(data), 997)), data[:-1], data + b"\n"):
        with pytest.raises((VerificationError, UnknownVersionError)):
            verify(save(damaged), exported.key)


@pytest.mark.parametrize("command", ["verify", "replay"])
def test_a_damaged_or_foreign_bundle_is_named_with_exit_code_one(exported, save, cli, command):
    parts = Parts.of(exported.data)
    stranger = str(Signer.generate(exported.signer.name).verifier)
    for data, key, fault in (
        (exported.data.replace(b"crashed", b"crushed"), exported.key, "Entry 39 was changed"),
        (bytes(replace(parts, series=parts.series[:-1])), exported.key, "of entry 47 is missing"),
        (exported.data[:3000], exported.key, "is missing or cut short"),
        (b"PK\3\4" * 99, exported.key, "not a trialbook bundle"),
        (exported.data, stranger, "not signed by the key given"),
    ):
        run = cli(command, save(data), "--key", key)
        assert (run.code, "audit.bundle" in run.err, fault in run.err) == (1, True, True), run.err


def test_a_resigned_rewrite_fails_against_an_earlier_checkpoint(exported, save, cli):
    arguments = ("verify", save(exported.resigned(b"crashed", b"crushed")), "--key", exported.key)
    assert cli(*arguments).code == 0
    run = cli(*arguments, "--checkpoint", save(exported.early.replace("\n", "\r\n"), "kept"))
    assert (run.code, "rewritten between entries 1 and 40" in run.err) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (b'"counted":40', b'"counted":1', "trials.counted"),
        (b'"selected":[{"attempt":1,"key":"t0"', b'"selected":[{"attempt":1,"key":"t1"', "selected[0].key"),
        (b'"blocked_by":[]', b'"blocked_by":["no_space"]', "decision.blocked_by"),
        (b'"passed":true', b'"passed":false', "trials[0].passed"),
        (b'"verdict":"significant",', b"", "verdict"),
    ],
)
def test_replay_catches_a_server_that_signed_a_false_result(exported, save, cli, old, new, name):
    run = cli("replay", save(exported.resigned(old, new)), "--key", exported.key, "--json")
    differing = [it["name"] for item in run.json()["replayed"] for it in item["comparisons"] if not it["agrees"]]
    assert (run.code, name in differing) == (1, True)


@pytest.mark.parametrize(
    ("old", "new"), [(b'"method_version":2', b'"method_version":9'), (b'"format":1', b'"format":9')]
)
def test_a_later_version_has_its_own_message_and_exit_code(exported, save, cli, old, new):
    run = cli("replay", save(exported.resigned(old, new)), "--key", exported.key)
    assert (run.code, "Upgrade" in run.err) == (3, True)
