"""The tables as queries see them. The migrations make them, and a test holds the two together."""

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
)

metadata = MetaData()

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, Identity(always=True), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False, server_default="0"),
)
entries = Table(
    "entries",
    metadata,
    Column("project", Integer, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("leaf", LargeBinary, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
series, deposits = (
    Table(
        name,
        metadata,
        Column("project", Integer, nullable=False),
        Column("hash", LargeBinary, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    for name in ("series", "deposits")
)
Index("series_by_hash", series.c.project, series.c.hash)
cosignatures = Table(
    "cosignatures",
    metadata,
    Column("project", Integer, primary_key=True),
    Column("witness", Text, primary_key=True),
    Column("size", BigInteger, primary_key=True),
    Column("seconds", BigInteger, primary_key=True),
    Column("root", LargeBinary, nullable=False),
    Column("line", Text, nullable=False),
)
signers = Table(
    "signers",
    metadata,
    Column("id", Integer, Identity(always=True), primary_key=True),
    Column("verifier", Text, nullable=False, unique=True),
    Column("handover", Text),
)
keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("hash", LargeBinary, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("project", Text, ForeignKey("projects.name")),
    Column("created", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("revoked", DateTime(timezone=True)),
    Column("grantor", LargeBinary, unique=True),
)
sessions = Table(
    "sessions",
    metadata,
    Column("hash", LargeBinary, primary_key=True),
    Column("key", Text, ForeignKey("keys.name"), nullable=False),
    Column("created", DateTime(timezone=True), nullable=False, server_default=func.now()),
)
