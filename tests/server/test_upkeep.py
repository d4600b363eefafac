"""Backup, restore, rotation of the signing key, and a new admin key."""

import os
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.ledgers import Api, noise
from trialbook import files
from trialbook.errors import SetupError
from trialbook.server import service, signing
from trialbook.server.store import schema, snapshots, tables
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory
from trialbook.server.store.embedded import postgres


class Site:
    """A data folder with its database. Commands find the one that was last served."""

    def __init__(self, folder, monkeypatch, owner_url=None, url=None):
        self.folder, self.monkeypatch, self.owner_url, self.url = folder, monkeypatch, owner_url, url
        self.options = ["--data-dir", folder, *(["--database-url", url] if url else [])]

    @contextmanager
    def serving(self):
        self.monkeypatch.setenv("TRIALBOOK_DATA_DIR", str(self.folder))
        with (
            service.running(self.folder, database_url=self.url) as running,
            Api(running.url, (self.folder / "admin.key").read_text().strip()) as api,
        ):
            yield api

    def rows(self):
        with psycopg.connect(self.owner_url) as owner:
            return {name: sorted(owner.execute(f"TABLE {name}"), key=str) for name in tables.metadata.tables}


@pytest.fixture
def external(new_database, tmp_path, monkeypatch):
    def make(name, migrated=True):
        owner_url, url = new_database(migrated)
        return Site(tmp_path / name, monkeypatch, owner_url, url if migrated else owner_url)

    return make


@pytest.fixture
def site(external):
    """A stopped ledger with a row in every table."""
    with (made := external("first")).serving() as api:
        api.open()
        api.record_all(noise(3, 40))
        api.write("/holdouts", {"name": "h", "dataset": "d", "start": "2030-01-01", "end": "2030-12-31"})
        api.put("/holdouts/h/data", content=b"sealed").raise_for_status()
        api.write(f"{api.url}/v1/projects", {"name": "second"})
    with psycopg.connect(made.url) as connection:
        connection.execute("INSERT INTO cosignatures SELECT id, 'witness', 1, 1, '', '' FROM projects WHERE size = 0")
    return made


def succeeds(run):
    assert run.code == 0, run.err
    return run


def refused(run, words):
    assert (run.code, words in run.err) == (2, True), run.err


def test_an_embedded_ledger_is_restored_and_clients_report_the_rollback(cli, tmp_path, monkeypatch):
    first, second = Site(tmp_path / "a folder", monkeypatch), Site(tmp_path / "restored", monkeypatch)
    with first.serving() as api:
        api.open()
        api.record_all(noise(3, 40))
        saved = succeeds(cli("backup", tmp_path / "backup", "--json")).json()
        checkpoint, report = api.get("/checkpoint").text, api.report()
        assert saved["projects"] == {"default": api.size()}
        api.record_all(noise(2, 40, seed=1), first=3)
        seen = succeeds(cli("verify", "--json")).json()["size"]
        refused(cli("restore", tmp_path / "backup"), "Another trialbook is running")
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600
    refused(cli("restore", tmp_path / "backup"), "never overwrites")
    assert succeeds(cli("backup", tmp_path / "stopped", "--json")).json()["projects"] == {"default": seen}

    succeeds(cli("restore", tmp_path / "backup", *second.options))
    with second.serving() as api:
        assert (api.get("/checkpoint").text, api.report()) == (checkpoint, report)
        for first_new in (10, 12, 14):  # Shorter than the client's checkpoint, as long, and longer.
            rolled_back = cli("verify")
            assert (rolled_back.code, "rolled back" in rolled_back.err) == (1, True)
            api.record_all(noise(2, 40, seed=first_new), first=first_new)
        succeeds(cli("trust"))
        assert succeeds(cli("verify", "--json")).json()["size"] == seen + 4


@pytest.mark.parametrize("migrated", [False, True])
def test_an_external_ledger_is_restored_row_for_row_and_carries_on(site, external, cli, tmp_path, migrated):
    succeeds(cli("backup", tmp_path / "backup", *site.options))
    copy = external("copy", migrated)
    succeeds(cli("restore", tmp_path / "backup", "--data-dir", copy.folder, "--database-url", copy.owner_url))
    assert copy.rows() == site.rows()
    assert [table for table, rows in copy.rows().items() if not rows] == ["sessions"]
    succeeds(cli("rotate-key", *copy.options))
    with copy.serving() as api:
        api.write(f"{api.url}/v1/projects", {"name": "third"}, expect=201)
        api.record_all(noise(1, 40, seed=1), first=3)
        succeeds(cli("verify"))


def test_pg_dump_and_pg_restore_with_a_copy_of_the_folder(site, external, cli, tmp_path):
    with psycopg.connect(site.owner_url) as owner:
        programs = Path(f"/usr/lib/postgresql/{owner.info.server_version // 10_000}/bin")
    programs, copy = programs if programs.is_dir() else postgres._binaries(), external("copy", migrated=False)
    subprocess.run([programs / "pg_dump", "-Fc", "-f", tmp_path / "dump", site.owner_url], check=True)
    restore = [programs / "pg_restore", "--single-transaction", "--no-owner", "--no-privileges"]
    subprocess.run([*restore, "-d", copy.owner_url, tmp_path / "dump"], check=True)
    shutil.copytree(site.folder, copy.folder)
    assert copy.rows() == site.rows()
    with copy.serving() as api:
        api.record_all(noise(1, 40, seed=1), first=3)
        succeeds(cli("verify"))
    with psycopg.connect(copy.owner_url) as owner, pytest.raises(psycopg.Error, match="append-only"):
        owner.execute("DELETE FROM entries")


def test_a_backup_is_of_one_instant(site, external, cli, tmp_path, monkeypatch):
    statement, before = snapshots._copy, site.rows()
    with site.serving() as api, monkeypatch.context() as patch:

        def write_first(template, table, columns):
            api.record_all(noise(1, 40, seed=(size := api.size())), first=size)
            return statement(template, table, columns)

        patch.setattr(snapshots, "_copy", write_first)
        succeeds(cli("backup", tmp_path / "backup", *site.options))
    succeeds(cli("restore", tmp_path / "backup", *(copy := external("copy", migrated=False)).options))
    assert len(copy.rows()["entries"]) == len(before["entries"]) + 1
    assert len(copy.rows()["series"]) == len(before["series"]) + 1


def rewritten(backup, member, change):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(path := backup.with_name("changed"), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return path


def test_a_refused_restore_changes_nothing(site, external, cli, tmp_path):
    backup, empty, before = tmp_path / "backup", external("empty", migrated=False), site.rows()
    succeeds(cli("backup", backup, *site.options))
    whole = backup.read_bytes()
    for damaged in (b"", whole[:-30], whole.replace(b"sealed", b"Sealed")):
        (tmp_path / "damaged").write_bytes(damaged)
        refused(cli("restore", tmp_path / "damaged", *empty.options), "is damaged")
    assert not empty.folder.exists()
    newer = rewritten(backup, "manifest.json", lambda it: it.replace(b'"revision": "', b'"revision": "9'))
    refused(cli("restore", newer, *empty.options), "newer release")
    refused(cli("restore", rewritten(backup, "keys", lambda it: it[:-9]), *empty.options), "cannot be loaded")
    refused(cli("restore", backup, "--data-dir", empty.folder, "--database-url", site.owner_url), "never overwrites")
    assert site.rows() == before
    assert set(os.listdir(empty.folder)) <= {"lock"}
    with empty.serving() as api:
        assert api.size() == 0
    refused(cli("restore", backup, *empty.options), "another signing key")


def test_upkeep_neither_overwrites_a_file_nor_starts_a_ledger(site, external, cli, tmp_path):
    refused(cli("backup", site.folder / "signing.key", *site.options), "name a new file")
    for command in (["backup", tmp_path / "backup"], ["rotate-key"], ["new-admin-key"]):
        refused(cli(*command, "--data-dir", tmp_path / "typo"), "no ledger")
    for migrated in (False, True):
        empty = ["--data-dir", site.folder, "--database-url", external("empty", migrated).url]
        refused(cli("backup", tmp_path / "backup", *empty), "no ledger")
    assert os.listdir(tmp_path) == ["first"]


def test_clients_follow_rotations_and_earlier_checkpoints_verify(site, cli, tmp_path):
    with site.serving() as api:
        old = succeeds(cli("keys", "verifier")).out.strip()
        (tmp_path / "earlier").write_text(api.get("/checkpoint").text)
        refused(cli("rotate-key", *site.options), "Another trialbook is running")
    between = succeeds(cli("rotate-key", *site.options, "--json")).json()["verifier_key"]
    rotated = succeeds(cli("rotate-key", *site.options, "--json")).json()
    new = rotated["verifier_key"]
    assert rotated["earlier"] == [old, between]
    with site.serving() as api:
        api.record_all(noise(1, 40, seed=1), first=3)
        assert succeeds(cli("keys", "verifier")).out.strip() == new
        succeeds(cli("export", "--out", tmp_path / "bundle"))
    check = ["verify", tmp_path / "bundle", "--checkpoint", tmp_path / "earlier"]
    assert [cli(*check, "--key", key).code for key in (old, new)] == [1, 1]
    succeeds(cli(*check, "--key", old, "--key", new))


def test_a_second_api_process_blocks_a_rotation_and_then_needs_the_new_key(site, cli, tmp_path, monkeypatch):
    other = Site(shutil.copytree(site.folder, tmp_path / "other"), monkeypatch, url=site.url)
    with site.serving() as one, other.serving() as two:
        one.record_all(noise(1, 40, seed=1), first=3)
        two.record_all(noise(1, 40, seed=2), first=4)
        assert one.get("/checkpoint").text == two.get("/checkpoint").text
    with other.serving():
        refused(cli("rotate-key", *site.options), "Stop every API process")
    succeeds(cli("rotate-key", *site.options))
    with pytest.raises(SetupError, match="different signing key"), other.serving():
        pass


def test_after_a_lost_key_clients_must_trust_the_new_one(site, cli):
    with site.serving():
        succeeds(cli("verify"))
    refused(cli("rotate-key", "--lost", *site.options), "is there")
    (site.folder / "signing.key").unlink()
    refused(cli("rotate-key", *site.options), "--lost")
    succeeds(cli("rotate-key", "--lost", *site.options))
    with site.serving():
        untrusted = cli("verify")
        assert (untrusted.code, "trialbook trust" in untrusted.err) == (1, True)
        succeeds(cli("trust"))
        succeeds(cli("verify"))


@pytest.mark.parametrize(
    ("owner", "step", "signers"),
    [(files, "write", 1), (signing, "stage", 1), (Directory, "add_signer", 1), (Database, "exclusive", 2)],
)
def test_a_rotation_that_stops_after_any_step_leaves_a_key_that_clients_accept(
    site, cli, monkeypatch, owner, step, signers
):
    with site.serving():
        succeeds(cli("verify"))
    original = getattr(owner, step)

    def then_stop(*arguments):
        original(*arguments)
        raise KeyboardInterrupt

    @contextmanager
    def commit_then_stop(database):
        with original(database) as connection:
            yield connection
        raise KeyboardInterrupt

    with closing(Database(site.url)) as database, monkeypatch.context() as patch:
        patch.setattr(owner, step, commit_then_stop if owner is Database else then_stop)
        with pytest.raises(KeyboardInterrupt):
            signing.rotate(site.folder, Directory(database))
    assert len(site.rows()["signers"]) == signers
    with site.serving():
        succeeds(cli("verify"))


def test_of_several_first_starts_at_once_only_one_makes_the_key(new_database, tmp_path):
    def start(folder):
        folder.mkdir()
        with closing(Database(url)) as database:
            schema.migrate(database)
            return signing.establish(folder, Directory(database))

    url, _ = new_database(migrated=False)
    with ThreadPoolExecutor(4) as pool:
        starts = [pool.submit(start, tmp_path / str(number)) for number in range(4)]
    assert sorted("is missing" in str(start.exception()) for start in starts) == [False, True, True, True]
    assert len(list(tmp_path.glob("*/signing.key*"))) == 1


def test_a_new_admin_key_needs_only_the_folder(site, cli):
    with site.serving():
        (site.folder / "admin.key").unlink()
        refused(cli("keys", "list"), "no usable key")
        succeeds(cli("new-admin-key", *site.options))
        assert succeeds(cli("keys", "revoke", "admin", "--json")).json()["revoked"]
    assert (site.folder / "admin.key").stat().st_mode & 0o777 == 0o600
