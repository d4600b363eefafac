"""What was stored in a released format opens whole, verifies and replays. The files here are never made again.

Each folder holds one ledger with every kind of entry: as a pg_dump, as a `trialbook backup` (whose keys protect
nothing) and as a bundle.
"""

from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest

import trialbook
from tests.formats.frozen import migrated
from tests.ledgers import trial
from trialbook.server import backups

FROZEN = Path(__file__).parent / "1"
KEY = (FROZEN / "verifier.key").read_text()
EARLY = {"early": (FROZEN / "early.checkpoint").read_text(encoding="utf-8")}


def audit(path):
    verified = trialbook.verify(path, KEY, EARLY)
    replayed = trialbook.replay(verified)
    assert [item.kind for item in replayed] == ["selection", "holdout test", "selection", "selection", "selection"]
    assert [it for item in replayed for it in item.comparisons if not it.agrees] == []
    return verified


def test_the_bundle_holds_every_kind_of_entry_and_replays():
    assert {entry.body.kind for entry in audit(FROZEN / "project.bundle").history.entries} == {
        *("trial", "dataset", "link", "revision", "search", "amendment", "retraction", "note", "selection"),
        *("holdout", "deposit", "exposure", "outcome"),
    }


def from_dump(folder, owner):
    with psycopg.connect(owner) as connection:
        connection.execute((FROZEN / "database.sql").read_bytes())
    with ZipFile(FROZEN / "backup.zip") as archive:
        archive.extractall(folder, ["signing.key", "admin.key"])


def from_backup(folder, owner):
    backups.restore(folder, owner, FROZEN / "backup.zip")


@pytest.mark.parametrize("load", [from_dump, from_backup])
def test_the_database_opens_whole_and_goes_on(new_database, tmp_path, load):
    owner, serving = new_database(migrated=False)
    load(folder := tmp_path / "data", owner)
    with migrated(folder, owner, serving) as api:
        assert api.get("/bundle").content == (FROZEN / "project.bundle").read_bytes()
        look = api.read("/holdouts/h")["exposures"][0]
        assert api.get(f"/exposures/{look['id']}/data").content == b"sealed prices"
        assert api.read(f"/selections/{look['selection']}")["verdict"] == api.report()["verdict"] == "confirmed"
        assert api.rows("ic", contains="seeds")[0]["params"]["seed"] == 2**64 - 1
        assert api.record([trial(5, status="failed")])["added"] == 1
        (tmp_path / "bundle").write_bytes(api.get("/bundle").content)
    audit(tmp_path / "bundle")
