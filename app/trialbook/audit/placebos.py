"""Recomputing the figures that a placebo's entries record, from which its result follows."""

from collections.abc import Iterator

from trialbook.analysis.placebos import subjects
from trialbook.audit.comparisons import Comparison, compare
from trialbook.errors import InvalidError
from trialbook.record.history import History
from trialbook.record.placebo_log import PlaceboLog
from trialbook.record.placebos import Figures
from trialbook.record.series import Blobs, as_values


def comparisons(history: History, log: PlaceboLog, blobs: Blobs) -> Iterator[Comparison]:
    terms = log.opening.body
    winner = subjects.winner_figures(blobs, history.searches[terms.search], terms.parts, log.id)
    yield from _compare(terms.winner, winner, "winner")
    if len(log.done(history.size)) < len(log.runs):
        raise InvalidError("one of its runs has two results.")
    for run in (entry.body for entry in log.runs):
        again = subjects.figures_of(as_values(blobs.read([run.series.values])[0]))
        yield from _compare(run.figures, again, f"run {run.run}")


def _compare(recorded: Figures, recomputed: Figures, name: str) -> Iterator[Comparison]:
    """In units of the series' own spread, since a daily mean is smaller than the tolerance."""
    scale = recomputed.sd or abs(recomputed.mean) or 1.0
    then, now = (
        {"observations": figures.observations, "t": figures.mean / scale * figures.observations**0.5}
        | {"relative_sd": figures.sd / scale}
        for figures in (recorded, recomputed)
    )
    return compare(then, now, name=name)
