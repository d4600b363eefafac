"""One write, as it is sent and as it waits on disk."""

import json
from dataclasses import dataclass
from pathlib import Path

from trialbook import files
from trialbook.errors import InvalidError

# About what a socket's buffer takes at once.
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class Parcel:
    route: str
    media_type: str
    body: bytes
    trials: int = 0

    @classmethod
    def read(cls, path: Path) -> "Parcel":
        heading, _, body = path.read_bytes().partition(b"\n")
        try:
            return cls(body=body, **json.loads(heading))
        except (ValueError, TypeError):
            raise InvalidError(f"{path.name} is damaged.") from None

    def pieces(self) -> bytes | list[memoryview]:
        """A large body in parts, since httpx copies all that is left of one each time the socket fills."""
        if len(self.body) <= _PIECE_BYTES:
            return self.body
        return [memoryview(self.body)[start : start + _PIECE_BYTES] for start in range(0, len(self.body), _PIECE_BYTES)]

    def write(self, path: Path) -> None:
        heading = json.dumps({"route": self.route, "media_type": self.media_type, "trials": self.trials})
        with files.replacing(path) as file:
            file.writelines((heading.encode(), b"\n", self.body))
