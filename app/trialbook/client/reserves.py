"""Choosing the dates that `reserve=` seals."""

import logging
import os
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from trialbook.client import frames
from trialbook.client.trials import as_span
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Times
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.reserves import reserve_name

logger = logging.getLogger("trialbook")


def reserved_span(reserve: Any, data: Any) -> Span:
    """The last share of the data's distinct dates, or the (start, end) that was given."""
    if not isinstance(reserve, Real):
        if isinstance(reserve, str) or not (span := as_span(reserve)):
            raise InvalidError("reserve is a share, such as 0.3, or a pair of dates.", "reserve")
        return span
    if not 0 < float(reserve) < 1:
        raise InvalidError(f"reserve is a share between 0 and 1, such as 0.3, not {reserve}.", "reserve")
    dates = _dates(data)
    count = round(float(reserve) * len(dates))
    if not 0 < count < len(dates):
        raise InvalidError(f"A reserve of {reserve} of {len(dates)} dates leaves one side empty.", "reserve")
    are_instants = not stamps.are_dates(dates)
    return Span(start=stamps.text(int(dates[-count]), are_instants), end=stamps.text(int(dates[-1]), are_instants))


def as_field(reserved: Span | None) -> dict[str, Any]:
    return {"reserve": reserved.model_dump()} if reserved else {}


def _dates(data: Any) -> Times:
    if isinstance(data, str | os.PathLike):
        data = _read(data)
    times = frames.row_times(data) if frames.library(data) else None
    if times is None:
        raise InvalidError(
            "A share is taken of the dates of data=. Pass a frame or series with dates, or reserve=(start, end).",
            "reserve",
        )
    return np.unique(times[times >= stamps.EARLIEST])


def _read(path: str | os.PathLike[str]) -> Any:
    """Only its dates are wanted, so its units do not matter."""
    from trialbook.importers import Options, read_columns

    try:
        return read_columns(path, Options(fractions=True))
    except InvalidError as error:
        raise InvalidError(
            f"The file's dates cannot be read, so give reserve=(start, end). {error}", "reserve"
        ) from None


def warn_if_other(asked: Span, dataset: str, holdouts: Sequence[HoldoutStatus]) -> None:
    """The first reserve stands, which a researcher who asked for other dates should know."""
    for holdout in holdouts:
        if holdout.name == reserve_name(dataset) and (holdout.start, holdout.end) != (asked.start, asked.end):
            logger.warning("Holdout %r stays as it was sealed: %s to %s.", holdout.name, holdout.start, holdout.end)
