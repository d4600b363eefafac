"""Where trialbook keeps its files, and writing one so that a crash leaves the old one or the new."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock, Timeout

from trialbook.errors import DiskError, SetupError

ADMIN_KEY = "admin.key"
ADDRESS = "url"
DEFAULT_PORT = 8000


def data_folder() -> Path:
    """The server's default folder, where local commands find its key and address."""
    return Path(os.environ.get("TRIALBOOK_DATA_DIR") or platformdirs.user_data_path("trialbook") / "ledger")


def state_folder() -> Path:
    """The client's checkpoints and outbox."""
    return Path(os.environ.get("TRIALBOOK_STATE_DIR") or platformdirs.user_state_path("trialbook") / "client")


def witness_folder() -> Path:
    return platformdirs.user_data_path("trialbook") / "witness"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A data folder, made if need be, for this process alone."""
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
def using(path: Path, remedy: str = "Check that it can be written, and that its disk has room.") -> Iterator[None]:
    """A failure of the disk becomes an error that names the place and the remedy."""
    try:
        yield
    except DiskError:
        raise
    except OSError as error:
        raise DiskError(f"Cannot use {path}: {error.strerror or error}. {remedy}") from error


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file, readable by its owner alone, that takes the place of `path` when the block ends well."""
    descriptor, temporary = tempfile.mkstemp(prefix=".partial-", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
    if durable:
        sync_folder(path.parent)


def write(path: Path, text: str, durable: bool = True) -> None:
    with replacing(path, durable) as file:
        file.write(text.encode())


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
