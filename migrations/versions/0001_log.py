"""Projects, their append-only logs, and keys."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE projects (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    size bigint NOT NULL DEFAULT 0
);
CREATE TABLE entries (
    project integer NOT NULL,
    position bigint NOT NULL,
    leaf bytea NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (project, position)
);
-- No unique key: two writers may store the same bytes at once, and neither should wait or fail.
CREATE TABLE series (project integer NOT NULL, hash bytea NOT NULL, data bytea NOT NULL);
CREATE INDEX series_by_hash ON series (project, hash);
CREATE TABLE deposits (project integer NOT NULL, hash bytea NOT NULL, data bytea NOT NULL);
-- Returns do not compress, and trying costs more than storing them.
ALTER TABLE series ALTER data SET STORAGE EXTERNAL;
ALTER TABLE deposits ALTER data SET STORAGE EXTERNAL;
CREATE TABLE signers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    verifier text NOT NULL UNIQUE,
    handover text
);
CREATE TABLE keys (
    name text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    role text NOT NULL,
    project text REFERENCES projects (name),
    created timestamptz NOT NULL DEFAULT now(),
    revoked timestamptz
);
"""

RULES = """
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is refused: the log is append-only', TG_OP, TG_TABLE_NAME
        USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE FUNCTION advance_head() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    batch record;
BEGIN
    FOR batch IN SELECT project, min(position) AS low, max(position) AS high, count(*) AS n FROM added GROUP BY 1
    LOOP
        UPDATE projects SET size = batch.high
        WHERE id = batch.project AND size = batch.low - 1 AND size + batch.n = batch.high;
        IF NOT FOUND THEN
            RAISE EXCEPTION 'entries % to % would leave a gap in the log', batch.low, batch.high
                USING ERRCODE = 'check_violation';
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER gapless AFTER INSERT ON entries REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION advance_head();
ALTER TABLE entries ENABLE ALWAYS TRIGGER gapless;
"""

APPEND_ONLY = """
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}
    FOR EACH STATEMENT {condition} EXECUTE FUNCTION refuse_change();
ALTER TABLE {table} ENABLE ALWAYS TRIGGER append_only;
"""


def upgrade() -> None:
    op.execute(TABLES)
    op.execute(RULES)
    for table in ("entries", "series", "deposits", "signers"):
        op.execute(APPEND_ONLY.format(table=table, condition=""))
    # A head moves only from inside the trigger that checks for gaps.
    op.execute(APPEND_ONLY.format(table="projects", condition="WHEN (pg_trigger_depth() = 0)"))
