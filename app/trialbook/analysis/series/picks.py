"""A pick's stored series: one attempt's, or the mean of those that a rule combined."""

from collections.abc import Iterator, Sequence

import numpy as np

from trialbook.analysis.series.panel import Excess, Row, SeriesPanel, Source, load_row, read_calendars, union
from trialbook.record.entries import Pick, Selection
from trialbook.record.history import SearchLog, upto
from trialbook.record.series import Blobs, Floats, Times
from trialbook.stats.bootstrap.holdout import RIVALS
from trialbook.stats.panel import spaced
from trialbook.stats.selection.blends import mean_of


def rows_of(search: SearchLog, pick: Pick, position: int, excess: Excess, by_date: bool = False) -> list[Row]:
    return [Row(search.series(part.key, part.attempt, position), excess, by_date) for part in pick.parts]


def load_mean(blobs: Blobs, rows: Sequence[Row]) -> tuple[Times, Floats]:
    """On each date that any row has, the mean of those that have it."""
    if len(rows) == 1:
        return load_row(blobs, rows[0])
    calendars = (times for _, times in read_calendars(blobs, (part for row in rows for part in row.series)))
    panel = SeriesPanel(Source(blobs), rows, union(list(calendars)))
    return panel.times, mean_of(panel, np.arange(len(rows))) if panel.periods else np.empty(0)


def rivals_of(search: SearchLog, pick: Pick, position: int, blobs: Blobs, by_date: bool = False) -> Iterator[Floats]:
    """The excess series of some of the search's other trials, taken without regard to their results."""
    steps, excess = (entry.body for entry in upto(search.trials, position)), Excess.of(search.protocol(position))
    series = [step.series for step in steps if step.series and step.key != pick.key and not step.baseline]
    for index in spaced(np.arange(len(series)), RIVALS):
        yield load_row(blobs, Row((series[index],), excess, by_date))[1]


def side_taken(search: SearchLog, selection: Selection, pick: Pick, past: Floats) -> float:
    """-1 for a pick that a two-sided search found on the losing side, and otherwise 1. `past` is its excess series.

    A winner's side is the recorded one, since the window that chose it may differ from the rest of its series.
    """
    if search.protocol(selection.at).direction != "two_sided":
        return 1.0
    if pick == selection.selected[0] and (side := selection.report.get("side")):
        return -1.0 if side == "less" else 1.0
    return -1.0 if _gain(search, pick, selection.at, past) < 0 else 1.0


def _gain(search: SearchLog, pick: Pick, position: int, past: Floats) -> float:
    """That of its series, or else its stated result."""
    best = pick.parts[0]
    steps = (entry.body for entry in search.steps(best.key, best.attempt, position))
    stated = (step.summary.ic or step.summary.annual_sharpe if step.summary else step.score for step in steps)
    return float(np.nansum(past)) if len(past) else next(filter(None, stated), 0.0)
