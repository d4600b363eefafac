"""A pick's stored series: one attempt's, or the mean of those that a rule combined."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from trialbook.analysis.series.panel import Excess, Row, SeriesPanel, Source, load_row, read_calendars, union
from trialbook.record.entries import Pick
from trialbook.record.history import SearchLog
from trialbook.record.series import Blobs, Floats, Times
from trialbook.stats.selection.blends import mean_of


def rows_of(search: SearchLog, pick: Pick, position: int, excess: Excess, by_date: bool = False) -> list[Row]:
    return [Row(search.series(part.key, part.attempt, position), excess, by_date) for part in pick.parts]


def load_mean(blobs: Blobs, rows: Sequence[Row]) -> tuple[Times, Floats]:
    """On each date that any row has, the mean of those that have it."""
    if len(rows) == 1:
        return load_row(blobs, rows[0])
    calendars = (times for _, times in read_calendars(blobs, (part for row in rows for part in row.series)))
    panel = SeriesPanel(Source(blobs), rows, reduce(union, calendars, np.empty(0, np.int64)))
    return panel.times, mean_of(panel, np.arange(len(rows))) if panel.periods else np.empty(0)
