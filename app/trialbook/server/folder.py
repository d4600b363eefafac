"""The data folder: its lock, its database, the signing key and the first admin key."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from trialbook import files
from trialbook.errors import InvalidError, SetupError
from trialbook.record.notes import Signer
from trialbook.server.ledger import new_secret
from trialbook.server.store import embedded, schema
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory

SIGNING_KEY = "signing.key"
POSTGRES = "postgres"
logger = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout:
            raise SetupError(f"Another trialbook is running on {folder}. Stop it, or use another --data-dir.") from None
        except OSError as error:
            raise SetupError(f"Cannot use the data folder {folder}: {error.strerror}.") from None
        yield


@contextmanager
def open_database(folder: Path, url: str | None) -> Iterator[Database]:
    """The migrated database: the one at `url`, or else the folder's own."""
    with locked(folder), ExitStack() as stack:
        if url:
            schema.migrate(database := stack.enter_context(closing(Database(url))))
            if schema.owns_log(database):
                logger.warning("This database role owns the log. Serve as one that does not: see `trialbook migrate`.")
        else:
            cluster = stack.enter_context(embedded.running(folder / POSTGRES))
            with closing(Database(cluster.owner_url)) as owner:
                schema.migrate(owner, embedded.SERVING_ROLE)
            database = stack.enter_context(closing(Database(cluster.serving_url)))
        yield database


def load_signer(folder: Path, directory: Directory) -> Signer:
    """The ledger's signing key, made on the first start. The file is written before the database hears of it."""
    path, known = folder / SIGNING_KEY, directory.signers()
    if not path.exists():
        if known:
            raise SetupError(f"The signing key {path} is missing. Put it back from a backup or another API process.")
        files.write(path, Signer.generate(f"trialbook/{secrets.token_hex(8)}").secret() + "\n")
    try:
        signer = Signer.parse(path.read_text(errors="replace"))
    except (InvalidError, OSError):
        raise SetupError(f"{path} cannot be read as a signing key. Put it back from a backup.") from None
    if not known:
        directory.add_signer(str(signer.verifier))
    if (current := directory.signers()[-1][0]) != str(signer.verifier):
        raise SetupError(f"{path} is a different signing key: this ledger's is {current}. Put that one back.")
    return signer


def first_start(folder: Path, directory: Directory) -> None:
    """Add the default project and the first admin key, unless they are there."""
    if "default" not in directory.projects():
        directory.add_project("default")
    if not directory.access_keys():
        files.write(folder / files.ADMIN_KEY, (secret := new_secret()) + "\n")
        directory.add_key("admin", "admin", None, secret)
