"""Whose outboxes are whose. The state folder has a folder of outboxes for each key and project.

Its name is a hash, so a label in it lets another key of the project, such as a replacement, find what waits there.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from trialbook import files
from trialbook.client.connection import Connection, path
from trialbook.client.credentials import same_address
from trialbook.client.kept_checkpoints import pinned
from trialbook.errors import NotFoundError, VerificationError

DESCRIPTION = "search.json"
_LABEL = "label.json"


class _Label(BaseModel):
    url: str
    project: str
    pin_name: str


def own_root(connection: Connection) -> Path:
    return connection.state / "outbox" / connection.credential.outbox_name


def label(connection: Connection) -> None:
    """Say whose the connection's folder is, before anything waits in it."""
    if not (file := own_root(connection) / _LABEL).exists():
        owner = _Label(url=connection.url, project=connection.project, pin_name=connection.credential.pin_name)
        files.write(file, owner.model_dump_json())


def subfolders(folder: Path) -> list[Path]:
    """A folder that cannot be listed is an error, since trials may wait in it."""
    with files.using(folder), suppress(FileNotFoundError, NotADirectoryError):
        return sorted(child for child in folder.iterdir() if child.is_dir())
    return []


def other_roots(connection: Connection) -> list[Path]:
    """The folders of other keys and projects. A grant could send nothing that is in them."""
    own = own_root(connection)
    return [] if connection.credential.is_grant else [root for root in subfolders(own.parent) if root != own]


def belongs(root: Path, connection: Connection) -> bool | None:
    """Whether another key's folder is for this connection's ledger and project. None if nothing in it says."""
    try:
        owner = _Label.model_validate_json((root / _LABEL).read_bytes())
    except (OSError, ValueError):
        return _knows_its_searches(root, connection)
    if owner.project != connection.project:
        return False
    # A ledger keeps its name when it moves, and a new one at the old address has another.
    with suppress(VerificationError):
        if verifier := pinned(connection.state, owner.pin_name):
            return verifier.name == connection.checkpoints.verifier.name
    return same_address(owner.url, connection.url)


def _knows_its_searches(root: Path, connection: Connection) -> bool | None:
    """Release 0.1.0 left no label. A search that opened in the same microsecond is the same search."""
    known = None
    for name, opened in _described(root):
        known = False
        with suppress(NotFoundError):
            if connection.send("GET", path("searches", name)).json()["opened"] == opened:
                return True
    return known


def _described(root: Path) -> Iterator[tuple[str, str]]:
    for folder in subfolders(root):
        with suppress(OSError, ValueError, KeyError):
            description = json.loads((folder / DESCRIPTION).read_bytes())
            yield description["name"], description["opened"]
