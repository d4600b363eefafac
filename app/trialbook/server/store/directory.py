"""What stands outside the logs: projects, access keys and the public halves of signing keys."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal, TypeAlias

from sqlalchemy import Executable, Row, func, select, update
from sqlalchemy.dialects.postgresql import insert

from trialbook.errors import UnreachableError
from trialbook.schema.grants import grantor_of
from trialbook.server.store.database import Database, fetch
from trialbook.server.store.tables import keys, projects, signers

Role: TypeAlias = Literal["reader", "researcher", "steward", "admin"]
KEY_COLUMNS = (keys.c.name, keys.c.role, keys.c.project, keys.c.created, keys.c.revoked)
_NAMES = ", ".join(column.name for column in KEY_COLUMNS)
_BY_HASH = f"SELECT grantor, {_NAMES} FROM keys WHERE hash = %s"
_BY_GRANTOR = f"SELECT {_NAMES} FROM keys WHERE grantor = %s"


@dataclass(frozen=True)
class AccessKey:
    """A key apart from its secret. With no project it reaches them all."""

    name: str
    role: Role
    project: str | None
    created: datetime
    revoked: datetime | None


def hashed(secret: str) -> bytes:
    """Secrets are long and random, so a slow hash would add nothing."""
    return sha256(secret.encode()).digest()


@dataclass(frozen=True)
class Directory:
    database: Database

    def _run(self, statement: Executable) -> list[Row[Any]]:
        with self.database.connect() as connection:
            return list(connection.execute(statement))

    def projects(self) -> dict[str, int]:
        return {row.name: row.id for row in self._run(select(projects).order_by(projects.c.name))}

    def sizes(self) -> dict[str, int]:
        return {row.name: row.size for row in self._run(select(projects))}

    def add_project(self, name: str) -> bool:
        added = insert(projects).values(name=name).on_conflict_do_nothing().returning(projects.c.id)
        return bool(self._run(added))

    def key(self, secret: str) -> AccessKey | None:
        with self.database.connect() as connection:
            rows = fetch(connection, _BY_HASH, hashed(secret))
        if not rows:
            return None
        [(grantor, *facts)] = rows
        if grantor is None:  # The key is older than grants.
            noted = update(keys).where(keys.c.hash == hashed(secret)).values(grantor=grantor_of(secret))
            with suppress(UnreachableError):  # A full disk does not stop reading.
                self._run(noted.returning(keys.c.name))
        return AccessKey(*facts)

    def key_of_grantor(self, grantor: bytes) -> AccessKey | None:
        with self.database.connect() as connection:
            return next((AccessKey(*row) for row in fetch(connection, _BY_GRANTOR, grantor)), None)

    def access_keys(self) -> list[AccessKey]:
        return [AccessKey(**row._asdict()) for row in self._run(select(*KEY_COLUMNS).order_by(keys.c.created))]

    def add_key(self, name: str, role: Role, project: str | None, secret: str) -> AccessKey | None:
        """None if the name is taken: entries name their authors, so a name is never used twice."""
        row = insert(keys).values(
            name=name, role=role, project=project, hash=hashed(secret), grantor=grantor_of(secret)
        )
        rows = self._run(row.on_conflict_do_nothing().returning(*KEY_COLUMNS))
        return AccessKey(**rows[0]._asdict()) if rows else None

    def revoke_key(self, name: str) -> AccessKey:
        revoked = update(keys).where(keys.c.name == name).values(revoked=func.coalesce(keys.c.revoked, func.now()))
        return AccessKey(**self._run(revoked.returning(*KEY_COLUMNS))[0]._asdict())

    def signers(self) -> list[tuple[str, str | None]]:
        """Each verifier key, oldest first, with the note in which its predecessor vouched for it."""
        return [(row.verifier, row.handover) for row in self._run(select(signers).order_by(signers.c.id))]

    def current_signer(self) -> str | None:
        return next((verifier for verifier, _ in reversed(self.signers())), None)

    def add_signer(self, verifier: str, handover: str | None = None) -> None:
        added = insert(signers).values(verifier=verifier, handover=handover)
        self._run(added.on_conflict_do_nothing().returning(signers.c.id))
