"""The cosignatures that witnesses have given one project's log."""

from dataclasses import dataclass
from typing import Any

from trialbook.record.checkpoints import Checkpoint
from trialbook.record.cosignatures import Cosignature
from trialbook.server.store.database import Database, fetch

_ROWS = "SELECT size, root, seconds, witness, line FROM cosignatures WHERE project = %s"
# Steps from one witness to the next in the index, where DISTINCT would read every row.
_WITNESSES = """
WITH RECURSIVE found (witness) AS (
    SELECT min(witness) FROM cosignatures WHERE project = %s
    UNION ALL
    SELECT (SELECT min(witness) FROM cosignatures WHERE project = %s AND witness > found.witness)
    FROM found WHERE witness IS NOT NULL
)
SELECT witness FROM found WHERE witness IS NOT NULL
"""
_FIRST_OF_EACH_SIZE = """
SELECT DISTINCT ON (size) size, root, seconds, witness, line FROM cosignatures
WHERE project = %s AND witness = %s AND size <= %s ORDER BY size, seconds
"""
_ADD = """
INSERT INTO cosignatures (project, size, root, seconds, witness, line) VALUES (%s, %s, %s, %s, %s, %s)
ON CONFLICT DO NOTHING RETURNING size
"""


@dataclass(frozen=True)
class Cosignatures:
    """A witness is named by its whole key."""

    database: Database
    project: int
    origin: str

    def add(self, new: Cosignature) -> None:
        self._fetch(_ADD, new.checkpoint.size, new.checkpoint.root, new.seconds, new.witness, new.line)

    def witnesses(self) -> list[str]:
        """All that have ever cosigned, whether or not they are listed now."""
        return [witness for (witness,) in self._fetch(_WITNESSES, self.project)]

    def first_with(self, witness: str, position: int) -> Cosignature | None:
        """The earliest that covers the entry at `position`."""
        query = f"{_ROWS} AND witness = %s AND size >= %s ORDER BY size, seconds LIMIT 1"
        return next(iter(self._read(query, witness, position)), None)

    def last(self, witness: str) -> Cosignature | None:
        query = f"{_ROWS} AND witness = %s ORDER BY size DESC, seconds DESC LIMIT 1"
        return next(iter(self._read(query, witness)), None)

    def first_of_each_size(self, witness: str, largest: int) -> list[Cosignature]:
        return self._read(_FIRST_OF_EACH_SIZE, witness, largest)

    def _read(self, query: str, *parameters: Any) -> list[Cosignature]:
        rows = self._fetch(query, *parameters)
        return [Cosignature(Checkpoint(self.origin, size, root), *signed) for size, root, *signed in rows]

    def _fetch(self, query: str, *parameters: Any) -> list[Any]:
        with self.database.connect() as connection:
            return fetch(connection, query, self.project, *parameters)
