"""Migrations, and the rights of the role that serves."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg import errors, sql
from sqlalchemy.exc import ProgrammingError

import trialbook
from trialbook.errors import SetupError, UnreachableError
from trialbook.server.store.database import Database, driver, transaction

_OLDEST_POSTGRES = 15
_MIGRATION_LOCK = 0x747269616C
_GRANTS = """
GRANT SELECT ON alembic_version, projects, entries, series, deposits, signers, keys TO {role};
GRANT INSERT ON entries, series, deposits, signers, keys TO {role};
GRANT INSERT (name), UPDATE (size) ON projects TO {role};
GRANT UPDATE (revoked) ON keys TO {role}
"""


def _config() -> Config:
    package = Path(trialbook.__file__).parent
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database, serving_role: str | None = None) -> None:
    """Bring the schema up to date, all or nothing, and grant `serving_role` what the API needs."""
    config = _config()
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    try:
        with database.connect() as connection, transaction(connection):
            if (major := driver(connection).info.server_version // 10_000) < _OLDEST_POSTGRES:
                raise SetupError(f"This is PostgreSQL {major}; trialbook needs {_OLDEST_POSTGRES} or later.")
            driver(connection).execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])
            current = MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise SetupError(f"The database has schema {current}, from a newer release. Upgrade trialbook.")
            if current != known[0]:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
            if serving_role:
                driver(connection).execute(sql.SQL(_GRANTS).format(role=sql.Identifier(serving_role)))
    except UnreachableError as error:
        raise SetupError(f"Cannot connect to the database: {error.__cause__}") from None
    except (ProgrammingError, errors.ProgrammingError) as error:
        raise SetupError(
            f"Cannot set up the schema ({str(getattr(error, 'orig', error)).splitlines()[0]}). As the owner of a "
            "database that only trialbook uses, run `trialbook migrate --serving-role ROLE` for an existing role."
        ) from None


def owns_log(database: Database) -> bool:
    """Whether this role could switch off the append-only rules."""
    query = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'entries'::regclass"
    with database.connect() as connection:
        return bool(connection.exec_driver_sql(query).scalar_one())
