"""Connections to PostgreSQL, and its failures in the ledger's words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias, cast

import psycopg
import sqlalchemy
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from trialbook.errors import SetupError, UnreachableError

Connection: TypeAlias = sqlalchemy.Connection
logger = logging.getLogger(__name__)
# A reply must mean that the entry is durable, and the head lock needs READ COMMITTED, whatever the defaults.
_SESSION = """
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '5min'
"""


class Database:
    """A pool of connections. It pickles as its URL, so that another process opens its own."""

    def __init__(self, url: str) -> None:
        self.url = url.replace("postgresql+psycopg://", "postgresql://", 1)
        try:
            self._options: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(self.url)
        except psycopg.Error:
            raise SetupError("The database URL must read postgresql://user:password@host/database.") from None
        self._engine = sqlalchemy.create_engine(
            "postgresql+psycopg://",
            creator=self._open,
            isolation_level="AUTOCOMMIT",
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.url,)

    def _open(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(autocommit=True, **{"connect_timeout": 10, **self._options})
        connection.execute(_SESSION)
        return connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which each statement commits, unless it is inside `transaction`."""
        try:
            with self._engine.connect() as connection:
                try:
                    yield connection
                finally:
                    if not connection.invalidated and driver(connection).closed:
                        connection.invalidate()
        except (psycopg.Error, DBAPIError, PoolTimeoutError) as error:
            cause = getattr(error, "orig", error)
            if not isinstance(cause, psycopg.OperationalError | PoolTimeoutError):
                raise
            logger.warning("database unavailable", extra={"sqlstate": getattr(cause, "sqlstate", None)})
            if isinstance(cause, psycopg.errors.DiskFull):
                raise UnreachableError("The database's disk is full. Free some space, then retry.") from cause
            raise UnreachableError("The database is not answering. It is safe to retry.") from cause


@cache
def _shared(url: str) -> Database:
    return Database(url)


def driver(connection: Connection) -> psycopg.Connection[Any]:
    """The psycopg connection underneath, for COPY and binary results."""
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    with driver(connection).transaction():
        yield
