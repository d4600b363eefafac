"""One project's rows: its head, entries, series and deposits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from trialbook.record.series import Blob, checked
from trialbook.server.store.database import Connection, Database, driver

_PAGE = 5_000
Row = tuple[int, bytes, bytes]


def _rows(connection: Connection, query: str, *parameters: Any) -> list[Any]:
    return driver(connection).execute(query.encode(), parameters, binary=True).fetchall()


def _copy(connection: Connection, table: str, types: list[str], rows: Iterable[Sequence[Any]]) -> None:
    with driver(connection).cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN BINARY".encode()) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)


@dataclass(frozen=True)
class Log:
    database: Database
    project: int

    def head(self, connection: Connection) -> tuple[int, bytes | None]:
        """The log's size and its last leaf hash."""
        query = """SELECT size, (SELECT leaf FROM entries WHERE project = id AND position = size)
                   FROM projects WHERE id = %s"""
        size, leaf = _rows(connection, query, self.project)[0]
        return size, leaf

    def lock(self, connection: Connection) -> None:
        """Hold the head until the transaction ends, so that positions are in commit order."""
        _rows(connection, "SELECT FROM projects WHERE id = %s FOR NO KEY UPDATE", self.project)

    def entries(self, after: int, last: int, connection: Connection | None = None) -> Iterator[Row]:
        """Position, leaf hash and bytes of each entry. A slow reader holds no connection between pages."""
        query = """SELECT position, leaf, data FROM entries
                   WHERE project = %s AND position > %s AND position <= %s ORDER BY position"""
        for start in range(after, last, _PAGE):
            page = (self.project, start, min(start + _PAGE, last))
            yield from _rows(connection, query, *page) if connection else self._fetch(query, *page)

    def append(self, connection: Connection, rows: Iterable[Row]) -> None:
        _copy(connection, "entries", ["int4", "int8", "bytea", "bytea"], ((self.project, *row) for row in rows))

    def put(
        self, connection: Connection, table: Literal["series", "deposits"], blobs: Iterable[tuple[str, Blob]]
    ) -> None:
        rows = ((self.project, bytes.fromhex(digest), data) for digest, data in blobs)
        _copy(connection, table, ["int4", "bytea", "bytea"], rows)

    def stored(self, hashes: Sequence[str], table: Literal["series", "deposits"] = "series") -> list[Blob | None]:
        """The bytes under each hash, unchecked."""
        query = f"""SELECT (SELECT data FROM {table} WHERE project = %s AND hash = wanted LIMIT 1)
                    FROM unnest(%b::bytea[]) AS wanted"""
        return [row[0] for row in self._fetch(query, self.project, list(map(bytes.fromhex, hashes)))]

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        return list(map(checked, hashes, self.stored(hashes)))

    def _fetch(self, query: str, *parameters: Any) -> list[Any]:
        with self.database.connect() as connection:
            return _rows(connection, query, *parameters)
