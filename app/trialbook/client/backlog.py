"""Sending all that waits on this machine for a project, since a verdict on part of the trials flatters its winner."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from trialbook.client import outbox_folders
from trialbook.client.connection import Connection
from trialbook.client.credentials import same_address
from trialbook.client.outbox import Outbox
from trialbook.errors import ConflictError

_sources: WeakKeyDictionary[Any, tuple[Connection, Callable[[Any], None]]] = WeakKeyDictionary()


def watch(source: Any, connection: Connection, catch_up: Callable[[Any], None]) -> None:
    """For as long as a source of trials lives, such as a study, `settle` first has it record what it has missed."""
    _sources[source] = connection, catch_up


def settle(connection: Connection, retry: bool = False, root: Path | None = None) -> int:
    """Send what waits for the project, in any search and under any key, and count the trials. Raise if any is left.

    Call it before asking for anything that judges. With `root`, only the outboxes in that folder are sent.
    """
    if connection.credential.is_grant:
        return 0  # The ledger gives it no verdict.
    for source, (recording, catch_up) in list(_sources.items()):
        is_here = (recording.project, recording.state) == (connection.project, connection.state)
        if is_here and same_address(recording.url, connection.url):
            catch_up(source)
    outboxes, unplaced = (_outboxes(connection, root), []) if root else _of_project(connection)
    if retry:
        for outbox in outboxes:
            outbox.retry_refused()
    # One search's refusal does not hold up the others.
    sent = sum(outbox.drain(persist=True) for outbox in outboxes)
    sent += sum(outbox.flush() for outbox in outboxes)
    if unplaced:
        raise ConflictError(
            f"Trials wait in {unplaced[0]}, and nothing there says for which project. If they are for this one, run "
            "`trialbook sync --folder` with that folder. If not, run `trialbook sync` with their key and project."
        )
    return sent


def _outboxes(connection: Connection, root: Path) -> list[Outbox]:
    outboxes = (Outbox(connection, folder) for folder in (root, *outbox_folders.subfolders(root)))
    return [outbox for outbox in outboxes if not outbox.is_empty()]


def _of_project(connection: Connection) -> tuple[list[Outbox], list[Path]]:
    """The project's outboxes that hold something, earlier keys' first, and the folders that might be its too."""
    outboxes, unplaced = [], []
    for root in outbox_folders.other_roots(connection):
        if held := _outboxes(connection, root):
            if (belongs := outbox_folders.belongs(root, connection)) is None:
                unplaced.append(root)
            elif belongs:
                outboxes += held
    return outboxes + _outboxes(connection, outbox_folders.own_root(connection)), unplaced
