from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tests.ledgers import Api, noise, trial
from trialbook.record import canonical
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Verifier
from trialbook.record.tree import check_consistency, check_inclusion, leaf_hash
from trialbook.server.store import tables
from trialbook.server.store.database import Database

CHANGES = [
    *(f"UPDATE {table} SET data = ''" for table in ("entries", "series", "deposits")),
    *(
        f"{verb} {table}"
        for verb in ("DELETE FROM", "TRUNCATE")
        for table in ("entries", "series", "deposits", "signers")
    ),
    "UPDATE projects SET size = 0",
    "DELETE FROM projects",
]


@pytest.mark.parametrize("statement", CHANGES)
def test_the_database_refuses_any_change_to_the_log(served, statement):
    for url, before in ((served.serving_url, ""), (served.owner_url, "SET session_replication_role = replica;")):
        with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute(before + statement)


def test_the_serving_role_cannot_switch_the_rules_off(served):
    with psycopg.connect(served.serving_url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("ALTER TABLE entries DISABLE TRIGGER append_only")


@pytest.mark.parametrize("positions", [[2], [1, 3], [0]])
def test_the_database_refuses_a_gap(served, api, positions):
    insert = "INSERT INTO entries SELECT id, unnest(%s::bigint[]), '', '' FROM projects WHERE name = %s"
    with psycopg.connect(served.serving_url) as connection, pytest.raises(psycopg.errors.CheckViolation):
        connection.execute(insert, [positions, api.project])


def test_the_tables_agree_with_the_migrations(served):
    with closing(Database(served.owner_url)) as database, database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_eight_writers_leave_no_gap_and_no_duplicate(api):
    """Each trial is posted by two writers at once."""
    api.open()
    values = noise(120, 30)

    def write(writer):
        with Api(api.url, api.key, api.project) as own:
            batches = (range(start, start + 3) for start in range(writer // 2 * 30, writer // 2 * 30 + 30, 3))
            return sum(own.record([trial(n, values[n]) for n in batch])["added"] for batch in batches)

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write, range(8))) == 120
    log = [canonical.loads(it["canonical"]) for it in api.read("/entries", limit=1000)["items"]]
    assert [entry["position"] for entry in log] == list(range(1, 123))
    assert sorted(entry["body"]["params"]["n"] for entry in log[2:]) == list(range(120))
    assert [entry["time"] for entry in log] == sorted(entry["time"] for entry in log)


def test_proofs_hold_against_signed_checkpoints(api):
    key = Verifier.parse(api.get("/verifier-key").text)
    api.open()
    api.record_all(noise(3, 5))
    old = Checkpoint.open(api.get("/checkpoint").text, key)
    api.record_all(noise(6, 5, seed=1), first=3)
    new = Checkpoint.open(api.get("/checkpoint").text, key)
    assert (old.size, new.size) == (5, 11)
    proof = api.read("/proofs/consistency", old=5)["proof"]
    check_consistency(old.size, old.root, new.size, new.root, list(map(bytes.fromhex, proof)))
    for entry in api.read("/entries")["items"]:
        proof = list(map(bytes.fromhex, api.read("/proofs/inclusion", position=entry["position"])["proof"]))
        check_inclusion(leaf_hash(entry["canonical"].encode()), entry["position"] - 1, new.size, new.root, proof)
    assert api.get("/proofs/inclusion", params={"position": 6, "size": 5}).status_code == 422
