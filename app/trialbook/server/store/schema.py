"""Migrations, and the rights of the role that serves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg import errors, sql
from sqlalchemy.exc import ProgrammingError

import trialbook
from trialbook.errors import SetupError, UnreachableError
from trialbook.server.store.database import Connection, Database, cause_of, driver

_OLDEST_POSTGRES = 15
# Every role may make temporary tables unless that is revoked, and one of those would hide a table from the triggers.
_GRANTS = """
REVOKE TEMPORARY ON DATABASE {database} FROM PUBLIC;
GRANT SELECT ON alembic_version, projects, entries, series, deposits, signers, keys TO {role};
GRANT INSERT ON entries, series, deposits, signers, keys TO {role};
GRANT INSERT (name), UPDATE (size) ON projects TO {role};
GRANT SELECT, INSERT ON cosignatures TO {role};
GRANT SELECT, INSERT, DELETE ON sessions TO {role};
GRANT UPDATE (revoked, grantor) ON keys TO {role}
"""
_WEAKNESSES = {
    "This database role owns the log. Serve as one that does not: see `trialbook migrate`.": (
        "SELECT pg_has_role(relowner, 'MEMBER') FROM pg_class WHERE oid = 'entries'::regclass"
    ),
    "PostgreSQL has fsync off, so a power cut can lose acknowledged entries. Turn it on.": (
        "SELECT current_setting('fsync') = 'off'"
    ),
}


def _config() -> Config:
    package = Path(trialbook.__file__).parent
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def revisions() -> list[str]:
    """The schemas that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def revision(connection: Connection) -> str | None:
    """The database's schema, or None if it has none yet."""
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in revisions():
        raise SetupError(f"The database has schema {current}, from a newer release. Upgrade trialbook.")
    return current


def upgrade(connection: Connection, target: str | None = None) -> None:
    """To `target`, or else to the newest schema."""
    if revision(connection) != (target := target or revisions()[0]):
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, target)


@contextmanager
def setting_up(database: Database) -> Iterator[Connection]:
    """`Database.exclusive` on a server that is fit for a ledger, with failures in an operator's terms."""
    try:
        with database.exclusive() as connection:
            info = driver(connection).info
            if (major := info.server_version // 10_000) < _OLDEST_POSTGRES:
                raise SetupError(f"This is PostgreSQL {major}; trialbook needs {_OLDEST_POSTGRES} or later.")
            if (encoding := info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
                raise SetupError(f"The database's encoding is {encoding}. Create one with ENCODING 'UTF8'.")
            yield connection
    except UnreachableError as error:
        raise SetupError(f"Cannot use the database: {_headline(error.__cause__ or error)}") from None
    except (ProgrammingError, errors.ProgrammingError) as error:
        raise SetupError(
            f"Cannot set up the schema ({_headline(error)}). As the owner of a database that only trialbook uses, "
            "run `trialbook migrate --serving-role ROLE` for an existing role."
        ) from None


def _headline(error: BaseException) -> str:
    """The later lines can quote a statement or a row."""
    return str(cause_of(error)).partition("\n")[0]


def migrate(database: Database, serving_role: str | None = None) -> None:
    """Bring the schema up to date, all or nothing, and grant `serving_role` what the API needs."""
    with setting_up(database) as connection:
        upgrade(connection)
        if serving_role:
            names = {"role": serving_role, "database": driver(connection).info.dbname}
            quoted = {place: sql.Identifier(name) for place, name in names.items()}
            driver(connection).execute(sql.SQL(_GRANTS).format(**quoted))


def require_current(database: Database) -> None:
    with setting_up(database) as connection:
        if not (current := revision(connection)):
            raise SetupError("This database holds no ledger. Check TRIALBOOK_DATABASE_URL and --data-dir.")
        if current != revisions()[0]:
            raise SetupError(f"The database has the older schema {current}. Use that release, or migrate it first.")


def weaknesses(database: Database) -> list[str]:
    """What an operator should put right about an external database."""
    with database.connect() as connection:
        return [text for text, query in _WEAKNESSES.items() if connection.exec_driver_sql(query).scalar_one()]
