"""The data folder: its lock, its database and its admin key."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from trialbook import files
from trialbook.errors import SetupError
from trialbook.server import signing
from trialbook.server.ledger import new_secret
from trialbook.server.store import schema
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory
from trialbook.server.store.embedded import postgres

POSTGRES = "postgres"
logger = logging.getLogger(__name__)


@contextmanager
def open_database(folder: Path, url: str | None) -> Iterator[Database]:
    """The migrated database, to serve from: the one at `url`, or else the folder's own."""
    with files.locked(folder), ExitStack() as stack:
        if url:
            schema.migrate(database := stack.enter_context(closing(Database(url))))
            for weakness in schema.weaknesses(database):
                logger.warning(weakness)
        else:
            if not postgres.exists(folder / POSTGRES):
                signing.refuse_stranded(folder)
            cluster = stack.enter_context(postgres.running(folder / POSTGRES))
            with closing(Database(cluster.owner_url)) as owner:
                schema.migrate(owner, postgres.SERVING_ROLE)
            database = stack.enter_context(closing(Database(cluster.serving_url, cluster.data)))
        yield database


@contextmanager
def reach_database(folder: Path, url: str | None) -> Iterator[Database]:
    """The database as it is. The folder's own is started for the occasion, unless it is being served."""
    with ExitStack() as stack:
        if not url:
            own = folder / POSTGRES
            url = (postgres.serving(own) or stack.enter_context(postgres.running(own))).owner_url
        yield stack.enter_context(closing(Database(url)))


@contextmanager
def existing_ledger(folder: Path, url: str | None) -> Iterator[Directory]:
    """For upkeep, which must never start a new ledger because of a mistyped path."""
    if not (folder.is_dir() if url else postgres.exists(folder / POSTGRES)):
        raise SetupError(f"There is no ledger in {folder}. Check --data-dir and TRIALBOOK_DATABASE_URL.")
    with reach_database(folder, url) as database:
        schema.require_current(database)
        if not (directory := Directory(database)).current_signer():
            raise SetupError("This database holds no ledger yet. Run `trialbook serve` first.")
        yield directory


def first_start(folder: Path, directory: Directory) -> None:
    """Add the default project and the first admin key, unless they are there."""
    with directory.database.exclusive():
        if "default" not in directory.projects():
            directory.add_project("default")
        if not directory.access_keys():
            add_admin(folder, directory)


def add_admin(folder: Path, directory: Directory) -> str:
    """Make an admin of every project, put its secret in the folder, and return its name."""
    with directory.database.exclusive():
        name, secret = "admin", new_secret()
        while not directory.add_key(name, "admin", None, secret):
            name = f"admin-{secrets.token_hex(3)}"
        # Before the commit, so that no key exists whose secret nobody has.
        files.write(folder / files.ADMIN_KEY, secret + "\n")
    return name
