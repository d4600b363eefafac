"""Connections to PostgreSQL, and its failures in the ledger's words."""

import logging
import os
import select
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, cast

import psycopg
import sqlalchemy
from psycopg import errors
from psycopg.pq import TransactionStatus
from sqlalchemy.exc import DBAPIError, DisconnectionError, InvalidRequestError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from trialbook.errors import SetupError, UnreachableError

Connection: TypeAlias = sqlalchemy.Connection
logger = logging.getLogger(__name__)
logger.addHandler(logging.NullHandler())  # A command prints the error itself.
_DEFAULTS = {"connect_timeout": 10, "fallback_application_name": "trialbook", "keepalives_idle": 60}
# Whatever the server's defaults: a reply must mean that the entry is durable, the head lock needs READ COMMITTED,
# and psycopg reads no other style of timestamp. A plan made while the log was small is kept when it grows, so it
# must use the indexes; the cost that this puts on a scan would set off the JIT compiler.
_SESSION = """
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '5min';
SET enable_seqscan = off;
SET jit = off;
SET datestyle = 'ISO';
SET timezone = 'UTC'
"""
# psycopg does not class these two as operational. The first comes from a primary that has become a standby.
_SPENT = errors.ReadOnlySqlTransaction | errors.IdleInTransactionSessionTimeout
_OTHERS = """
SELECT pid FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'trialbook' AND pid <> pg_backend_pid()
"""
_SETUP_LOCK = 0x747269616C
_WAL_SEGMENT_BYTES = 16 * 2**20


class Database:
    """A pool of connections. It pickles as its URL without the password, so that another process opens its own.

    `disk` is where its files are, if they are on this machine: a server stopped by a full disk cannot say so itself.
    """

    def __init__(self, url: str, disk: Path | None = None) -> None:
        self.url, self._disk = _plain(url), disk
        self._options = {**_DEFAULTS, **_parsed(self.url), "client_encoding": "UTF8"}
        self._held = threading.local()
        self._engine = sqlalchemy.create_engine(
            "postgresql+psycopg://",
            creator=self._open,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        sqlalchemy.event.listen(self._engine, "checkout", _refuse_unfit)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (_without_passwords(self.url),)

    def _open(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(autocommit=True, **self._options)
        try:
            connection.execute(_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which each statement commits, unless it is inside `transaction`.

        A thread that has one gets it again, or a writer could wait for a pool held by those who wait for it.
        """
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            with self._engine.connect() as self._held.connection:
                yield self._held.connection
        except (psycopg.Error, DBAPIError, PoolTimeoutError, InvalidRequestError) as error:
            if not _is_outage(cause := cause_of(error)):
                raise
            if isinstance(cause, errors.ReadOnlySqlTransaction):
                self._engine.dispose()  # New connections may reach the new primary.
            raise self._unreachable(cause) from cause
        finally:
            self._held.connection = None

    def _unreachable(self, cause: BaseException) -> UnreachableError:
        full = isinstance(cause, errors.DiskFull) or self._out_of_space()
        event = "database disk full" if full else "database unavailable"
        logger.warning(event, extra={"sqlstate": getattr(cause, "sqlstate", None)})
        if full:
            return UnreachableError("The database's disk is full. Free some space, then retry.")
        if getattr(getattr(cause, "pgconn", None), "needs_password", False):
            return UnreachableError(
                "The database asks for a password. Set TRIALBOOK_DATABASE_URL, on Dask workers too."
            )
        return UnreachableError("The database is not answering. It is safe to retry.")

    def _out_of_space(self) -> bool:
        with suppress(OSError):
            return self._disk is not None and shutil.disk_usage(self._disk).free < _WAL_SEGMENT_BYTES
        return False

    def has_company(self) -> bool:
        """Whether another trialbook stays connected. One that has just stopped gets a second to disappear."""
        with self.connect() as connection:
            for _ in range(20):
                if not driver(connection).execute(_OTHERS).fetchone():
                    return False
                driver(connection).execute("SELECT pg_stat_clear_snapshot(), pg_sleep(0.05)")
        return True

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A transaction for setting the ledger up, which one process has at a time. This thread's work joins it."""
        with self.connect() as connection, transaction(connection):
            driver(connection).execute("SELECT pg_advisory_xact_lock(%s)", [_SETUP_LOCK])
            yield connection


def _is_outage(error: BaseException) -> bool:
    """A lost connection can come as a base class: from psycopg with no SQLSTATE, and from a pool that loses two."""
    bare = type(error) in (psycopg.DatabaseError, InvalidRequestError)
    return bare or isinstance(error, psycopg.OperationalError | PoolTimeoutError | _SPENT)


def _parsed(url: str) -> dict[str, Any]:
    """An unescaped @ or / puts a part of the password in another field, which an error would then quote."""
    with suppress(psycopg.Error):
        options: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
        if "@" not in options.get("host", "")[1:] + options.get("port", "") + options.get("dbname", ""):
            return options
    raise SetupError("The database URL must read postgresql://user:password@host/database, with each part %-escaped.")


def _refuse_unfit(connection: psycopg.Connection[Any], *_: Any) -> None:
    """Have the pool replace a connection that is lost or was left busy.

    An idle one has something to read when the server has ended it. Unlike a ping, this costs no trip.
    """
    if connection.pgconn.transaction_status != TransactionStatus.IDLE:
        raise DisconnectionError
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    if poll.poll(0):
        raise DisconnectionError


@cache
def _shared(url: str) -> Database:
    """A worker's password comes from its own URL for the same database, or else from wherever libpq looks."""
    own = os.environ.get("TRIALBOOK_DATABASE_URL")
    return Database(own if own and _without_passwords(_plain(own)) == url else url)


def _plain(url: str) -> str:
    return url.replace("postgresql+psycopg://", "postgresql://", 1)


def _without_passwords(url: str) -> str:
    options = {name: value for name, value in sorted(_parsed(url).items()) if not name.endswith("password")}
    return psycopg.conninfo.make_conninfo(**options)


def cause_of(error: BaseException) -> BaseException:
    """The driver's own error, if SQLAlchemy has wrapped one."""
    return getattr(error, "orig", error)


def driver(connection: Connection) -> psycopg.Connection[Any]:
    """The psycopg connection underneath, for COPY and binary results."""
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)


def fetch(connection: Connection, query: str, *parameters: Any) -> list[Any]:
    """A query's rows, straight from the driver: for those that every request makes, and for large binary results."""
    return driver(connection).execute(query.encode(), parameters, binary=True).fetchall()


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    with driver(connection).transaction():
        yield
    if driver(connection).closed:  # psycopg then leaves the block without a commit, and without an error.
        raise psycopg.OperationalError
