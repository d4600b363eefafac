"""What witnesses have cosigned, which is append-only like the log."""

from alembic import op

revision = "0003"
down_revision = "0002"

CHANGES = """
CREATE TABLE cosignatures (
    project integer NOT NULL,
    witness text NOT NULL,
    size bigint NOT NULL,
    seconds bigint NOT NULL,
    root bytea NOT NULL,
    line text NOT NULL,
    PRIMARY KEY (project, witness, size, seconds)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON cosignatures
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
ALTER TABLE cosignatures ENABLE ALWAYS TRIGGER append_only;
"""


def upgrade() -> None:
    op.execute(CHANGES)
