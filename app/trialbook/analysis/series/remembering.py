"""The series that one analysis has read and checked, kept for its later passes."""

import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from trialbook.record.series import Blob, Blobs

_MEMORY_BYTES = 384 * 2**20
# The temporary folder may share a disk with the database, or be memory itself, and several analyses may run.
_FILE_BYTES, _SHARE_OF_FREE_SPACE = 2 * 2**30, 0.1


class Remembering:
    """In memory up to a budget, then in a temporary file that has no name, then not at all. It pickles empty."""

    def __init__(self, blobs: Blobs, room: int = _MEMORY_BYTES, file_room: int = _FILE_BYTES) -> None:
        self._blobs, self._room, self._file_room = blobs, room, file_room
        self._kept: dict[str, Blob] = {}
        self._spilled: dict[str, tuple[int, int]] = {}  # Each one's length and offset.
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Remembering, (self._blobs, 0, 0)

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        found = {digest: self._kept.get(digest) or self._from_file(digest) for digest in hashes}
        missing = [digest for digest, data in found.items() if not data]
        if fresh := dict(zip(missing, self._blobs.read(missing) if missing else (), strict=True)):
            self._keep(fresh)
        return [found[digest] or fresh[digest] for digest in hashes]

    def forget(self) -> None:
        with self._lock:
            self._room, self._file_room, self._kept, self._spilled = 0, 0, {}, {}
            if self._file:
                self._file.close()

    def _from_file(self, digest: str) -> Blob | None:
        if digest not in self._spilled:
            return None
        with self._lock:
            place = self._spilled.get(digest)
            return os.pread(self._file.fileno(), *place) if self._file and place else None

    def _keep(self, fresh: dict[str, Blob]) -> None:
        size = sum(map(len, fresh.values()))
        with self._lock:
            if size <= self._room:
                self._room -= size
                self._kept |= fresh
            elif size <= self._file_room:
                room, self._file_room = self._file_room, 0
                with suppress(OSError):  # A disk that fails is not tried again, and the series are read again instead.
                    self._file_room = self._spill(fresh, size, room)

    def _spill(self, fresh: dict[str, Blob], size: int, room: int) -> int:
        """Returns the room that is left."""
        if self._file is None:
            room = min(room, int(_SHARE_OF_FREE_SPACE * shutil.disk_usage(tempfile.gettempdir()).free))
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`forget` closes it.)
        offset = self._file.tell()
        if size > room or self._file.write(b"".join(fresh.values())) != size:
            return 0
        for digest, data in fresh.items():
            self._spilled[digest] = len(data), offset
            offset += len(data)
        return room - size
