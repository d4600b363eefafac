"""Who is signed in to the pages. It is in the database, so that signing out holds on every API process."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, func, insert, select

from trialbook.server.store.database import Database
from trialbook.server.store.directory import KEY_COLUMNS, AccessKey, hashed
from trialbook.server.store.tables import keys, sessions


@dataclass(frozen=True)
class Sessions:
    """A session is known by a random token, which says nothing of its key."""

    database: Database
    lifetime: timedelta

    def begin(self, key: AccessKey) -> str:
        token = secrets.token_urlsafe(32)
        with self.database.connect() as connection:
            connection.execute(delete(sessions).where(sessions.c.created < func.now() - self.lifetime))
            connection.execute(insert(sessions).values(hash=hashed(token), key=key.name))
        return token

    def key(self, token: str) -> AccessKey | None:
        """None once the session has ended or expired, or its key has been revoked."""
        live = (sessions.c.created >= func.now() - self.lifetime, keys.c.revoked.is_(None))
        query = select(*KEY_COLUMNS).join_from(sessions, keys).where(sessions.c.hash == hashed(token), *live)
        with self.database.connect() as connection:
            return next((AccessKey(*row) for row in connection.execute(query)), None)

    def end(self, token: str) -> None:
        with self.database.connect() as connection:
            connection.execute(delete(sessions).where(sessions.c.hash == hashed(token)))
