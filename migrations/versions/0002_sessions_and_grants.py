"""Who is signed in to the pages, and the public half with which each key's grants are checked."""

from alembic import op

revision = "0002"
down_revision = "0001"

CHANGES = """
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    key text NOT NULL REFERENCES keys (name),
    created timestamptz NOT NULL DEFAULT now()
);
-- Only a key's secret gives this, so a key that exists already gets it when it is next used.
ALTER TABLE keys ADD grantor bytea UNIQUE;
"""


def upgrade() -> None:
    op.execute(CHANGES)
