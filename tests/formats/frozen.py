"""Opening the files of a frozen format."""

import gzip
from contextlib import closing, contextmanager

import psycopg

from tests.ledgers import Api
from trialbook.server import backups, service
from trialbook.server.store import schema
from trialbook.server.store.database import Database


def unpack(frozen, folder):
    for packed in frozen.glob("*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


@contextmanager
def migrated(folder, owner, serving):
    """The API of a stored ledger, after the upgrade that an operator would run."""
    with closing(Database(owner)) as database:
        schema.migrate(database, psycopg.conninfo.conninfo_to_dict(serving)["user"])
    key = (folder / "admin.key").read_text().strip()
    with service.running(folder, database_url=serving) as running, Api(running.url, key) as api:
        yield api


def restored(backup, folder, new_database):
    owner, serving = new_database(migrated=False)
    backups.restore(folder, owner, backup)
    return migrated(folder, owner, serving)
