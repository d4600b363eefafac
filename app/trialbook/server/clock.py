"""The time that the ledger stamps on entries. Whoever starts the service chooses the clock; no request can set it."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeAlias

from trialbook.record import stamps

# It returns the present as a UTC timestamp, to the microsecond.
Clock: TypeAlias = Callable[[], str]


def system_clock() -> str:
    return stamps.now()


class ManualClock:
    """A clock that stands still until it is set, for tests and simulations: `service.running(folder, clock=...)`."""

    def __init__(self, moment: str | datetime) -> None:
        self.set(moment)

    def set(self, moment: str | datetime) -> None:
        """ISO 8601 text or a datetime. Without a time zone it is UTC."""
        parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        utc = parsed.replace(tzinfo=parsed.tzinfo or UTC).astimezone(UTC)
        self._now = utc.isoformat(timespec="microseconds").replace("+00:00", "Z")

    def __call__(self) -> str:
        return self._now
