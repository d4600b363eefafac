"""Connections to a PostgreSQL whose defaults are not ours."""

import pickle
from contextlib import closing

import psycopg
import pytest
import sqlalchemy

from trialbook.errors import SetupError, UnreachableError
from trialbook.server.store import schema
from trialbook.server.store.database import Database, driver, transaction
from trialbook.server.store.directory import Directory


@pytest.fixture
def urls(new_database):
    return new_database()


@pytest.fixture
def owner(urls):
    with psycopg.connect(urls[0], autocommit=True) as connection:
        yield connection


@pytest.fixture
def database(urls):
    with closing(Database(urls[1])) as opened:
        yield opened


def ask(database, query):
    with database.connect() as connection:
        return driver(connection).execute(query).fetchone()[0]


def test_the_server_s_defaults_are_overruled(owner, database):
    for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable", "datestyle = German"):
        owner.execute(f"ALTER DATABASE {owner.info.dbname} SET {setting}")
    assert ask(database, "SHOW synchronous_commit") == "on"
    assert ask(database, "SHOW transaction_isolation") == "read committed"
    assert Directory(database).add_key("k", "reader", None, "secret").created.tzinfo


def test_a_plan_made_while_the_log_is_small_uses_its_index(owner, database):
    owner.execute("INSERT INTO series VALUES (1, 'a', 'b'); ANALYZE series")
    assert "Index" in ask(database, "EXPLAIN SELECT data FROM series WHERE project = 1 AND hash = 'a'")


def test_encodings(owner, urls):
    name = f"{owner.info.dbname}_encoded"

    def round_trip(encoding):
        owner.execute(f"CREATE DATABASE {name} TEMPLATE template0 LOCALE 'C' ENCODING '{encoding}'")
        try:
            with closing(Database(psycopg.conninfo.make_conninfo(urls[0], dbname=name))) as database:
                schema.migrate(database)
                return Directory(database).add_key("鍵", "reader", None, "secret").name
        finally:
            owner.execute(f"DROP DATABASE {name} WITH (FORCE)")

    assert round_trip("SQL_ASCII") == "鍵"
    with pytest.raises(SetupError, match="encoding is LATIN1"):
        round_trip("LATIN1")


def test_a_connection_that_ended_while_idle_is_not_used(owner, database):
    owner.execute("SELECT pg_terminate_backend(%s, 5000)", [first := ask(database, "SELECT pg_backend_pid()")])
    assert ask(database, "SELECT pg_backend_pid()") != first


def test_every_way_to_lose_a_connection_is_an_outage(database):
    with pytest.raises(UnreachableError), database.connect():
        raise psycopg.DatabaseError("server closed the connection unexpectedly")
    with pytest.raises(UnreachableError), database.connect() as connection, transaction(connection):
        driver(connection).close()

    def lost(*_):
        raise sqlalchemy.exc.DisconnectionError

    sqlalchemy.event.listen(database._engine, "checkout", lost)
    with pytest.raises(UnreachableError):
        ask(database, "SELECT 1")


def test_a_connection_to_a_server_that_became_read_only_is_given_up(database):
    ask(database, "SELECT set_config('default_transaction_read_only', 'on', false)")
    with pytest.raises(UnreachableError, match="safe to retry"):
        Directory(database).add_project("p")
    assert Directory(database).add_project("p")


def test_a_thread_never_waits_for_a_second_connection(database):
    with database.connect() as connection:
        assert ask(database, "SELECT pg_backend_pid()") == driver(connection).info.backend_pid


def test_the_serving_role_cannot_hide_a_table_from_the_triggers(database):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        ask(database, "CREATE TEMPORARY TABLE projects (id integer, size bigint)")


def test_a_role_that_can_become_the_owner_is_warned_of(owner, database):
    def warned():
        return any("owns the log" in weakness for weakness in schema.weaknesses(database))

    assert not warned()
    owner.execute(f"ALTER ROLE {owner.info.dbname} NOINHERIT; GRANT {owner.info.user} TO {owner.info.dbname}")
    assert warned()


def test_a_pickle_for_a_dask_worker_holds_no_password(new_database, monkeypatch):
    _, serving = new_database()
    options = psycopg.conninfo.conninfo_to_dict(serving)
    with closing(Database(psycopg.conninfo.make_conninfo(serving, password="hunter2"))) as database:
        pickled = pickle.dumps(database)
    assert b"hunter2" not in pickled
    monkeypatch.setenv("TRIALBOOK_DATABASE_URL", serving)
    with closing(pickle.loads(pickled)) as workers, workers.connect() as connection:
        assert connection.connection.driver_connection.info.password == options["password"]
