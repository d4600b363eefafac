"""Dates that are spread over several columns: year, month or quarter, and day; or a date and a time."""

import polars as pl

from trialbook.importers.frame import Column, Frame

_CLOCK = r"^\d\d?:\d\d"


def join_date_parts(frame: Frame) -> None:
    """Give `frame.date` the parts that other columns hold, and take those columns out."""
    assert frame.date is not None
    if frame.date.folded == "year":
        _join_year(frame, frame.date)
    clock = frame.find(("time",))
    if clock and clock.text.str.contains(_CLOCK).any() and not frame.date.text.str.contains(":").any():
        _join(frame, clock, " " + clock.text)


def _join_year(frame: Frame, year: Column) -> None:
    month, quarter, day = frame.find(("month",)), frame.find(("quarter", "qtr")), frame.find(("day",))
    if month or quarter:
        frame.date = Column(year.name, _whole(year))
    if month:
        _join(frame, month, "-" + _whole(month))
        if day:
            _join(frame, day, "-" + _whole(day))
    elif quarter:
        _join(frame, quarter, "Q" + _whole(quarter).str.strip_chars_start("Qq"))


def _whole(column: Column) -> pl.Series:
    """pandas writes whole numbers as 10.0 in a table of floats."""
    return column.text.str.strip_suffix(".0")


def _join(frame: Frame, part: Column, ending: pl.Series) -> None:
    assert frame.date is not None
    frame.remove([part])
    frame.date = Column(f"{frame.date.name} and {part.name}", frame.date.text + ending)
