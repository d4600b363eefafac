"""Finding and reading dates. One spelling must fit the whole column."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl

from trialbook.client.frames import as_times
from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column, Frame
from trialbook.importers.options import Options
from trialbook.importers.table import Dates
from trialbook.record import stamps

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(18|19|20|21)\d\d"
_SPELLED = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}([ t].*)?|{_YEAR}([-/m]|-?q)\d\d?|\d\d?[-/]{_YEAR}"
    rf"|(\d{{1,4}}[-/. ]*)?{_MONTH}[-/., ]*\d[-\d/.,: apm]*"
)
# Plain numbers are dates only where dates are expected: YYYY[MM[DD]], serial days and Unix times.
_NUMERIC = rf"{_YEAR}(\d\d){{0,2}}(\.0)?|[1-7]\d{{4}}(\.\d+)?|\d{{9,10}}|\d{{12,13}}"
DATE = rf"(?i)^({_SPELLED}|{_NUMERIC})$"
_CLOCK = re.compile(r"[ T]+(\d\d?):(\d\d.*?) ?([AP]M)?( UTC)?$", re.IGNORECASE)
_FORMATS = {
    "ymd": ("%Y-%m-%d", "%y-%m-%d"),
    "dmy": ("%d-%m-%Y", "%d-%m-%y"),
    "mdy": ("%m-%d-%Y", "%m-%d-%y"),
    "": ("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%Y-%b-%d", "%d%b%Y", "%Y-%m", "%m-%Y", "%b-%Y", "%b-%y", "%Y-%b"),
}
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Day 0 of a spreadsheet, for dates after February 1900.
_SERIAL_EPOCH = datetime(1899, 12, 30)
_LONGEST_IN_SECONDS = 10  # Digits of a Unix time; a longer one is in milliseconds.
Parser = Callable[[str], datetime]


def date_position(samples: Mapping[int, Sequence[str | None]], header: list[str], options: Options) -> int | None:
    """Which of the sampled columns holds the dates: one with a usual name, or the one with most dates."""
    if options.date_column:
        wanted = options.date_column.casefold()
        for position, name in enumerate(header):
            if wanted in (name.casefold(), f"column {position + 1}"):
                return position
        raise InvalidError(f"--date-column: there is no {options.date_column!r}. Try {names.listed(header)}.")
    spelled, either = re.compile(f"(?i)({_SPELLED})$"), re.compile(DATE)
    merits = []
    for position, cells in samples.items():
        name = names.fold(header[position]) if position < len(header) else ""
        rank = names.DATE[::-1].index(name) + 1 if name in names.DATE else 0
        pattern = either if rank or position == 0 else spelled
        if count := sum(bool(pattern.match(cell)) for cell in cells if cell):
            merits.append((rank, count, -position))
    return -max(merits)[2] if merits else None


def read_dates(frame: Frame, options: Options) -> Dates:
    """The date of each row, in UTC. A month, quarter or year is stamped with its last day.

    Timestamps that are all midnight on their own clocks mean their local days.
    """
    column = frame.date
    assert column is not None
    if column.cells.has_nulls():
        place = frame.place(column.cells.is_null().arg_true()[0], column)
        raise InvalidError(f"{place}: the date is missing. Fill it in or remove the row.")
    if getattr(column.cells.dtype, "time_zone", None):
        return as_times(column.cells).view("datetime64[us]")
    if column.cells.dtype in (pl.Date, pl.Datetime):
        return column.cells.to_numpy().astype("datetime64[us]")
    spellings = column.text.unique(maintain_order=True)
    dates = _parse(spellings.to_list(), frame, column, options)
    return np.asarray(dates[column.text.cast(pl.Enum(spellings)).to_physical().to_numpy()])


def _parse(cells: list[str], frame: Frame, column: Column, options: Options) -> Dates:
    attempts = {spelling: _attempt(parser, cells) for spelling, parser in _parsers(options).items()}
    fits = {spelling: dates for spelling, dates in attempts.items() if len(dates) == len(cells)}
    if not fits:
        bad = cells[max(map(len, attempts.values()))]
        raise InvalidError(
            f"{frame.place((column.text == bad).arg_true()[0], column)}: {names.clipped(bad)!r} is not a date, "
            "or is not written like those above it. Correct it, or check --date-column and --date-order."
        )
    # 31/01/24 could be a day in 2031, but that reading is so rare that it must at least be in order.
    if len(fits) > 1 and (odd := fits.get("%y-%m-%d")) and odd not in (sorted(odd), sorted(odd)[::-1]):
        del fits["%y-%m-%d"]
    spelling, dates = next(iter(fits.items()))
    if any(other != dates for other in fits.values()):
        orders = " or ".join(f"--date-order {order}" for order, formats in _FORMATS.items() if set(formats) & set(fits))
        raise InvalidError(
            f"{frame.place(0, column)}: dates like {cells[0]!r} do not show whether the day or the month "
            f"comes first. Give {orders}.",
            "date_order",
        )
    if "%y" in spelling and max(dates).year > datetime.now(UTC).year:
        raise InvalidError(f"Column {column.name!r} does not show the century. Save it with four-digit years.")
    if spelling != "ISO":
        frame.notes.append(f"Read dates like {cells[0]!r} as {dates[0]:%Y-%m-%d}.")
    micros = stamps.local_days(dates) or [(date - _UNIX_EPOCH) // timedelta(microseconds=1) for date in dates]
    return np.array(micros, np.int64).view("datetime64[us]")


def _parsers(options: Options) -> dict[str, Parser]:
    orders = [order for order in _FORMATS if options.date_order in (None, order) or not order]
    parsers: dict[str, Parser] = {"ISO": _iso, "period": _period, "serial": _serial, "Unix": _unix}
    formats = ["%Y-%m-%d", *(spelling for order in orders for spelling in _FORMATS[order])]
    return parsers | {spelling: partial(_formatted, spelling) for spelling in formats}


def _attempt(parser: Parser, cells: list[str]) -> list[datetime]:
    """The dates before the first cell that the parser cannot read."""
    dates = []
    for cell in cells:
        try:
            date = parser(cell)
            dates.append(date if date.tzinfo else date.replace(tzinfo=UTC))
        except (ValueError, OverflowError):
            break
    return dates


def _matched(pattern: str, cell: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, cell, re.IGNORECASE):
        return match
    raise ValueError(cell)


def _iso(cell: str) -> datetime:
    return datetime.fromisoformat(_matched(rf"({_YEAR}(-\d\d-\d\d|\d{{4}})([ T].*)?)(\.0)?", cell)[1])


def _period(cell: str) -> datetime:
    match = _matched(rf"(?P<year>{_YEAR})((?P<month>\d\d|M\d\d?)|[- ]?Q(?P<quarter>[1-4]))?(\.0)?", cell)
    month = int(match["month"].lstrip("Mm")) if match["month"] else 3 * int(match["quarter"] or 4)
    return _month_end(datetime(int(match["year"]), month, 1))


def _serial(cell: str) -> datetime:
    days = float(_matched(r"[1-7]\d{4}(\.\d+)?", cell)[0])
    return _SERIAL_EPOCH + timedelta(seconds=round(timedelta(days=days).total_seconds()))


def _unix(cell: str) -> datetime:
    # Twelve digits that begin with a year are more likely YYYYMMDDhhmm.
    count = int(_matched(r"\d{9,10}|[3-9]\d{11}|1\d{12}", cell)[0])
    return _UNIX_EPOCH + (
        timedelta(milliseconds=count) if len(cell) > _LONGEST_IN_SECONDS else timedelta(seconds=count)
    )


def _formatted(spelling: str, cell: str) -> datetime:
    clock = _CLOCK.search(cell)
    day = re.sub(r"[-/., ]+", "-", cell[: clock.start()] if clock else cell)
    date = datetime.strptime(re.sub(f"(?i){_MONTH}", r"\1", day), spelling)
    if not clock:
        return date if "%d" in spelling else _month_end(date)
    hour = int(clock[1]) % 12 + 12 * (clock[3].upper() == "PM") if clock[3] else int(clock[1])
    return datetime.fromisoformat(f"{date:%Y-%m-%d}T{hour:02}:{clock[2]}")


def _month_end(first: datetime) -> datetime:
    return (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
