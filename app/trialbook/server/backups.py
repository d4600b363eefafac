"""A whole ledger in one zip file: a snapshot of its database, its signing key and the folder's admin key."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from pydantic import TypeAdapter

from trialbook import files
from trialbook.errors import InvalidError, SetupError
from trialbook.record.signed_notes import Signer
from trialbook.server import folder as data_folder
from trialbook.server import signing
from trialbook.server.store import schema, snapshots
from trialbook.server.store.snapshots import Snapshot

_MANIFEST = "manifest.json"
_SNAPSHOT = TypeAdapter(Snapshot)


def back_up(folder: Path, url: str | None, out: Path) -> Snapshot:
    """Safe while the ledger is served. The file appears whole or not at all."""
    if out.exists() or not out.parent.is_dir():
        raise InvalidError(f"Cannot save {out}: name a new file in a folder that exists.")
    with (
        data_folder.existing_ledger(folder, url) as directory,
        files.replacing(out) as file,
        ZipFile(file, "w") as archive,
    ):
        snapshot = snapshots.dump(directory.database, archive)
        archive.writestr(signing.KEY, signing.load(folder, snapshot.verifier).secret() + "\n")
        if (folder / files.ADMIN_KEY).exists():
            archive.writestr(files.ADMIN_KEY, (folder / files.ADMIN_KEY).read_bytes())
        archive.writestr(_MANIFEST, _SNAPSHOT.dump_json(snapshot, indent=2))
    return snapshot


def restore(folder: Path, url: str | None, source: Path) -> Snapshot:
    """All or nothing, into a database that holds no ledger and a folder that holds no other key."""
    with _opened(source) as (archive, snapshot, signer), files.locked(folder):
        if (found := signing.read(folder / signing.KEY)) and found.verifier != signer.verifier:
            raise SetupError(f"{folder} holds another signing key, which a restore never overwrites. Use a new folder.")
        with data_folder.reach_database(folder, url) as database, schema.setting_up(database) as connection:
            snapshots.prepare(connection, snapshot)
            snapshots.load(connection, snapshot, archive)
            signing.stage(folder, signer)
            if files.ADMIN_KEY in archive.namelist() and not (found and (folder / files.ADMIN_KEY).exists()):
                files.write(folder / files.ADMIN_KEY, archive.read(files.ADMIN_KEY).decode())
        signing.load(folder, snapshot.verifier)
    return snapshot


@contextmanager
def _opened(source: Path) -> Iterator[tuple[ZipFile, Snapshot, Signer]]:
    """Every member's checksum is tested before anything is changed."""
    with source.open("rb") as file:
        try:
            archive = ZipFile(file)
            snapshot = _SNAPSHOT.validate_json(archive.read(_MANIFEST))
            signer = Signer.parse(archive.read(signing.KEY).decode())
            whole = archive.testzip() is None and set(snapshot.columns) <= set(archive.namelist())
        except (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError):
            whole = False
        if not whole or str(signer.verifier) != snapshot.verifier:
            raise InvalidError(f"{source} is damaged, or is not from `trialbook backup`. Use another copy.")
        yield archive, snapshot, signer
