"""Keeping research code off sealed dates."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trialbook.client import frames
from trialbook.errors import InvalidError, SealedError, UnreachableError
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Times
from trialbook.schema.holdouts import HoldoutStatus


def is_live(holdout: HoldoutStatus) -> bool:
    """Whether a look at it could still confirm something."""
    looks = [exposure for exposure in holdout.exposures if exposure.confirmatory]
    return not holdout.exposed or 0 < len(looks) <= len(holdout.interim_looks)


def _bounds(holdout: HoldoutStatus, times: Times) -> tuple[int, int]:
    embargo = holdout.embargo_days * stamps.DAY
    first, last = Span(start=holdout.start, end=holdout.end).bounds(times)
    return first - embargo, last + embargo


@dataclass
class Guard:
    """`holdouts` is None until the ledger has been heard from. `span` and `dates` measure the development data."""

    holdouts: list[HoldoutStatus] | None = None
    cleared: set[str] = field(default_factory=set)
    span: Span | None = None
    dates: int = 0

    def span_of(self, observations: int) -> Span | None:
        """An undated result takes the development data's span, unless it is too long to have come from it."""
        return self.span if observations <= self.dates else None

    def check(self, span: Span | None) -> None:
        for holdout in filter(is_live, self.holdouts or ()):
            sealed = f"Holdout {holdout.name!r} seals {holdout.start} to {holdout.end} of this data"
            if span and Span(start=holdout.start, end=holdout.end).overlaps(span.start, span.end):
                raise SealedError(f"{sealed}, and the stated span reaches into it.", "span")
            if not span and holdout.name not in self.cleared:
                raise SealedError(f"{sealed}. Take your data through search.development(data), or state span=.", "span")

    def development(self, data: Any, dates: Any, spent: bool) -> Any:
        if self.holdouts is None:
            raise UnreachableError("The ledger has not been reached, so it is not known which dates are sealed.")
        if (times := frames.row_times(data, dates)) is None:
            raise InvalidError(
                "The data has no dates to cut by. Give it a date index or column, or pass dates=.", "dates"
            )
        if len(times) != len(data):
            raise InvalidError(f"There are {len(times)} dates for {len(data)} rows.", "dates")
        # With nothing left to protect, the last holdout still stays out, so that a rerun sees the same data.
        cutting = list(filter(is_live, self.holdouts)) or ([] if spent else self.holdouts[-1:])
        keep = times >= stamps.EARLIEST
        for first, last in sorted(_bounds(holdout, times[keep]) for holdout in cutting):
            keep &= times < first if (keep & (times < first)).any() else times > last
        if not keep.any():
            raise SealedError("All of this data is sealed or embargoed.", "data")
        names, kept = {holdout.name for holdout in self.holdouts}, np.unique(times[keep])
        (start, end), count = stamps.ends(kept), len(kept)
        if self.span and names == self.cleared:
            start, end = min(start, self.span.start, key=stamps.first), max(end, self.span.end, key=stamps.last)
            count = max(count, self.dates)
        self.span, self.dates, self.cleared = Span(start=start, end=end), count, names
        if frames.library(data) == "polars":
            return data.filter(keep)
        return data[keep] if frames.library(data) else np.asarray(data)[keep]
