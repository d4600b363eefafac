"""Dates and timestamps: ISO 8601 text in entries, microseconds since 1970 in calendars.

A date is a day, and a timestamp is an instant. A calendar whose every stamp is midnight on its own clock is a
calendar of dates, each held as midnight UTC.
"""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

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
    return first(stamp) + DAY - 1 if is_date(stamp) else first(stamp)


@lru_cache(maxsize=2**12)
def is_date(stamp: str) -> bool:
    try:
        date.fromisoformat(stamp)
    except ValueError:
        return False
    return True


def are_dates(times: ArrayLike) -> bool:
    """Whether a calendar's microseconds are all whole days."""
    return not np.any(np.remainder(times, DAY))


def local_days(moments: Iterable[datetime]) -> list[int] | None:
    """The day of each moment, if every one is midnight on its own clock. Otherwise they are instants."""
    days = []
    for moment in moments:
        if not _is_midnight(moment):
            return None
        days.append((moment.toordinal() - _EPOCH.toordinal()) * DAY)
    return days


def _is_midnight(moment: datetime) -> bool:
    return (moment.hour, moment.minute, moment.second, moment.microsecond) == (0, 0, 0, 0)


@lru_cache(maxsize=2**12)
def text(micros: int, instant: bool = False) -> str:
    """A date for midnight, unless it is known to be an `instant`; else a UTC timestamp."""
    moment = _EPOCH + micros * _TICK
    return moment.isoformat().replace("+00:00", "Z") if instant or micros % DAY else moment.date().isoformat()


def ends(times: ArrayLike) -> tuple[str, str]:
    """The range that some microseconds cover. It ends in a date only if all of them are dates."""
    return text(int(np.min(times))), text(int(np.max(times)), not are_dates(times))


def normalise(stamp: str) -> str:
    """A date, or a timestamp in UTC. Midnight in another zone keeps its offset, for `local_day`."""
    micros, moment = first(stamp), datetime.fromisoformat(stamp)
    return moment.isoformat() if _is_zoned_midnight(moment) else text(micros, not is_date(stamp))


def normalise_start(stamp: str) -> str:
    """The same for the start of a range, where a date and its first instant are one thing."""
    return normalise(stamp).removesuffix("T00:00:00Z")


@lru_cache(maxsize=2**12)
def local_day(stamp: str) -> str:
    """A stamp as daily data reads it: midnight in another zone is that zone's day, as it is in a calendar."""
    moment = datetime.fromisoformat(stamp)
    return moment.date().isoformat() if _is_zoned_midnight(moment) else stamp


def _is_zoned_midnight(moment: datetime) -> bool:
    return bool(moment.utcoffset()) and _is_midnight(moment)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
