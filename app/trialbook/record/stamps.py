"""Dates and UTC timestamps: ISO 8601 text in entries, microseconds since 1970 in calendars."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

DAY = 86_400_000_000
YEAR = 365.25 * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
EARLIEST = (datetime(1000, 1, 1, tzinfo=UTC) - _EPOCH) // _TICK
LATEST = (datetime(9000, 1, 1, tzinfo=UTC) - _EPOCH) // _TICK


@lru_cache(maxsize=2**17)
def first(stamp: str) -> int:
    """The first microsecond that a stamp covers. A timestamp with no offset is UTC."""
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        raise ValueError(f"{stamp[:40]!r} is not an ISO 8601 date or timestamp, such as 2024-01-31") from None
    micros = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _TICK
    if not EARLIEST <= micros < LATEST:
        raise ValueError(f"{stamp!r} is outside the years 1000 to 8999")
    return micros


def last(stamp: str) -> int:
    """The last microsecond that a stamp covers: a date covers its whole day."""
    micros = first(stamp)
    return micros if micros % DAY else micros + DAY - 1


@lru_cache(maxsize=2**12)
def text(micros: int) -> str:
    """A date for midnight, else a UTC timestamp."""
    moment = _EPOCH + micros * _TICK
    return moment.isoformat().replace("+00:00", "Z") if micros % DAY else moment.date().isoformat()


def normalise(stamp: str) -> str:
    return text(first(stamp))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
