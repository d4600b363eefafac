"""Reaching another tool's database so that nothing in it can change."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sqlalchemy import NullPool, StaticPool, make_url

from trialbook.errors import InvalidError

_SERVER_OPTIONS: dict[str, dict[str, Any]] = {
    "postgresql": {"execution_options": {"postgresql_readonly": True}},
    "mysql": {"connect_args": {"init_command": "SET SESSION TRANSACTION READ ONLY"}},
}
_SERVER_OPTIONS["mariadb"] = _SERVER_OPTIONS["mysql"]


def engine_options(tool: str, address: str) -> dict[str, Any]:
    """Arguments of SQLAlchemy's `create_engine` under which no write reaches the database."""
    url = make_url(address)
    if url.get_backend_name() != "sqlite":
        return {"poolclass": NullPool, **_SERVER_OPTIONS.get(url.get_backend_name(), {})}
    name = (url.database or "").removeprefix("file:")
    file = Path(name if Path(name).exists() else unquote(name))
    if not file.is_file():
        raise InvalidError(f"There is no {tool} store at {file}.")
    return {"creator": lambda: _open_sqlite(file.resolve()), "poolclass": StaticPool}


def _open_sqlite(file: Path) -> sqlite3.Connection:
    """A private copy. Even a read-only connection can leave files beside a database, so one at rest gets no lock."""
    if at_rest := _at_rest(file):
        with suppress(sqlite3.DatabaseError):  # A writer may have begun meanwhile.
            copy = _copy(file, "immutable=1")
            if _at_rest(file) == at_rest:
                return copy
            copy.close()
    shares_memory = Path(f"{file}-shm").exists()
    return _copy(file, "mode=ro&readonly_shm=1" if shares_memory else "mode=ro")


def _at_rest(file: Path) -> tuple[int, int] | None:
    """Its time and size, unless a journal beside it says that it is, or was left, in use."""
    stat = file.stat()
    in_use = any(Path(f"{file}{suffix}").exists() for suffix in ("-wal", "-journal"))
    return None if in_use else (stat.st_mtime_ns, stat.st_size)


def _copy(file: Path, how: str) -> sqlite3.Connection:
    copy = sqlite3.connect("", check_same_thread=False)  # An empty name is a file that goes when it is closed.
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?{how}", uri=True)) as source:
            source.backup(copy)
    except BaseException:
        copy.close()
        raise
    return copy
