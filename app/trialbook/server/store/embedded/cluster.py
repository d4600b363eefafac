"""Where an embedded PostgreSQL is, and how to connect to it."""

from dataclasses import dataclass
from pathlib import Path

DATABASE = "trialbook"
OWNER_ROLE = "trialbook_owner"
SERVING_ROLE = "trialbook_api"

PORT = "5432"  # Only a part of the socket's name.
SCRATCH_PREFIX = "trialbook-pg-"


@dataclass(frozen=True)
class Cluster:
    """A running server. Its URLs hold across restarts, until the `running` block ends."""

    data: Path
    sockets: Path
    binaries: Path

    @property
    def owner_url(self) -> str:
        """The superuser's URL."""
        return self._url(OWNER_ROLE)

    @property
    def serving_url(self) -> str:
        """The URL of a role that has no rights until some are granted."""
        return self._url(SERVING_ROLE)

    @property
    def pid(self) -> int | None:
        """The postmaster's process id, or None while it is starting."""
        match pid_file(self.data):
            case [pid, _, _, _, sockets, _, _, "ready"] if sockets == str(self.sockets):
                return int(pid)
        return None

    def _url(self, role: str) -> str:
        return f"postgresql://{role}@/{DATABASE}?host={self.sockets}&port={PORT}"


def pid_file(data: Path) -> list[str]:
    try:
        return [line.strip() for line in (data / "postmaster.pid").read_text(errors="replace").splitlines()]
    except FileNotFoundError:
        return []
