"""One project's rows: its head, entries, series and deposits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from trialbook.record.series import Blob, checked
from trialbook.server.store.database import Connection, Database, driver, fetch

_PAGE = 5_000
Row = tuple[int, bytes, bytes]
_APPEND = """
WITH head AS (
    SELECT id, size FROM projects WHERE id = %s AND size = %s
    AND %s IS NOT DISTINCT FROM (SELECT leaf FROM entries WHERE project = id AND position = size) FOR NO KEY UPDATE
), stored AS (
    INSERT INTO series SELECT id, hash, data FROM head, unnest(%b::bytea[], %b::bytea[]) AS new (hash, data)
), added AS (
    INSERT INTO entries SELECT id, size + n, leaf, data
    FROM head, unnest(%b::bytea[], %b::bytea[]) WITH ORDINALITY AS new (leaf, data, n)
)
SELECT FROM head
"""


@dataclass(frozen=True)
class Log:
    database: Database
    project: int

    def head(self, connection: Connection) -> tuple[int, bytes | None]:
        """The log's size and its last leaf hash."""
        query = """SELECT size, (SELECT leaf FROM entries WHERE project = id AND position = size)
                   FROM projects WHERE id = %s"""
        size, leaf = fetch(connection, query, self.project)[0]
        return size, leaf

    def lock(self, connection: Connection) -> None:
        """Hold the head until the transaction ends, so that positions are in commit order."""
        fetch(connection, "SELECT FROM projects WHERE id = %s FOR NO KEY UPDATE", self.project)

    def entries(self, after: int, last: int, connection: Connection | None = None) -> Iterator[Row]:
        """Position, leaf hash and bytes of each entry. A slow reader holds no connection between pages."""
        query = """SELECT position, leaf, data FROM entries
                   WHERE project = %s AND position > %s AND position <= %s ORDER BY position"""
        for start in range(after, last, _PAGE):
            page = (self.project, start, min(start + _PAGE, last))
            yield from fetch(connection, query, *page) if connection else self._fetch(query, *page)

    def append(
        self,
        connection: Connection,
        head: tuple[int, bytes | None],
        leaves: list[bytes],
        data: list[bytes],
        series: Mapping[str, Blob],
    ) -> bool:
        """Lock the head and add entries with their series, in one statement. False, and nothing, if it has moved."""
        columns = list(map(bytes.fromhex, series)), list(map(bytes, series.values())), leaves, data
        return bool(fetch(connection, _APPEND, self.project, *head, *columns))

    @contextmanager
    def copying(
        self, connection: Connection, table: Literal["series", "deposits"]
    ) -> Iterator[Callable[[str, Blob], None]]:
        """A function that stores bytes under their hash. PostgreSQL takes them in while the block goes on."""
        with driver(connection).cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN BINARY".encode()) as copy:
            copy.set_types(["int4", "bytea", "bytea"])
            yield lambda digest, data: copy.write_row((self.project, bytes.fromhex(digest), data))

    def stored(self, hashes: Sequence[str], table: Literal["series", "deposits"] = "series") -> list[Blob | None]:
        """The bytes under each hash, unchecked."""
        query = f"""SELECT (SELECT data FROM {table} WHERE project = %s AND hash = wanted LIMIT 1)
                    FROM unnest(%b::bytea[]) AS wanted"""
        return [row[0] for row in self._fetch(query, self.project, list(map(bytes.fromhex, hashes)))]

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        return list(map(checked, hashes, self.stored(hashes)))

    def _fetch(self, query: str, *parameters: Any) -> list[Any]:
        with self.database.connect() as connection:
            return fetch(connection, query, *parameters)
