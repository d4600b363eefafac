"""Every table at one instant, as members of a zip file in the binary format of COPY.

That format holds across PostgreSQL versions, and any role that serves can read it out with no other program.
"""

import shutil
from dataclasses import dataclass
from typing import IO, cast
from zipfile import ZipFile

from psycopg import errors, sql

from trialbook.errors import InvalidError, SetupError
from trialbook.server.store import schema, tables
from trialbook.server.store.database import Connection, Database, driver, transaction
from trialbook.server.store.directory import Directory

_OUT, _IN = sql.SQL("COPY {} ({}) TO STDOUT BINARY"), sql.SQL("COPY {} ({}) FROM STDIN BINARY")


@dataclass(frozen=True)
class Snapshot:
    """`columns` has the tables in the order in which they load, and `sizes` the entries of each project."""

    revision: str
    columns: dict[str, list[str]]
    verifier: str
    sizes: dict[str, int]


def dump(database: Database, archive: ZipFile) -> Snapshot:
    # Heads are left out: loading the entries advances them, through the trigger that refuses a gap.
    ordered = dict.fromkeys([tables.projects, *tables.metadata.sorted_tables])
    del ordered[tables.sessions]  # A restore must not bring back a session that has since ended.
    columns = {
        table.name: [column.name for column in table.c if column is not tables.projects.c.size] for table in ordered
    }
    with database.connect() as connection, transaction(connection), driver(connection).cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL statement_timeout = 0")
        for table, names in columns.items():
            with archive.open(table, "w", force_zip64=True) as member, cursor.copy(_copy(_OUT, table, names)) as rows:
                member.writelines(rows)
        directory = Directory(database)
        return Snapshot(schema.revisions()[0], columns, directory.current_signer() or "", directory.sizes())


def prepare(connection: Connection, snapshot: Snapshot) -> None:
    """Give an empty database the schema that the snapshot was taken in."""
    if snapshot.revision not in schema.revisions():
        raise SetupError(f"The backup has schema {snapshot.revision}, from a newer release. Upgrade trialbook.")
    if (found := schema.revision(connection)) and (
        found != snapshot.revision
        or connection.exec_driver_sql("SELECT 1 FROM projects UNION SELECT 1 FROM signers").first()
    ):
        raise SetupError("The database holds a ledger, which a restore never overwrites. Restore into an empty one.")
    schema.upgrade(connection, snapshot.revision)


def load(connection: Connection, snapshot: Snapshot, archive: ZipFile) -> None:
    """Fill a prepared database, and bring it to the newest schema."""
    driver(connection).execute("SET LOCAL statement_timeout = 0")
    for table, names in snapshot.columns.items():
        try:
            with archive.open(table) as member:
                _fill(connection, table, names, member)
        except (errors.DataError, errors.IntegrityError) as error:
            reason = error.diag.message_primary
            raise InvalidError(f"The backup's {table} cannot be loaded: {reason}. Use another backup.") from None
    schema.upgrade(connection)


def _fill(connection: Connection, table: str, columns: list[str], member: IO[bytes]) -> None:
    with driver(connection).cursor() as cursor:
        with cursor.copy(_copy(_IN, table, columns)) as rows:
            shutil.copyfileobj(member, cast(IO[bytes], rows))
        if "id" in columns:
            resume = sql.SQL("SELECT setval(pg_get_serial_sequence(%s, 'id'), max(id)) FROM {}")
            cursor.execute(resume.format(sql.Identifier(table)), [table])


def _copy(statement: sql.SQL, table: str, columns: list[str]) -> sql.Composed:
    return statement.format(sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns)))
