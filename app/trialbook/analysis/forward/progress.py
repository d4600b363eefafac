"""A forward test part of the way through: what has been posted, how much of it counts, and the test so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.analysis.forward.picks import FrozenPick
from trialbook.analysis.forward.statements import Statements
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.forward import ForwardReturns, ForwardTerms
from trialbook.record.series import Blobs, Floats, Series, Times, as_times, as_values
from trialbook.stats.forward.hedge import Hedge
from trialbook.stats.forward.path import ForwardPath
from trialbook.stats.forward.sequential import ForwardState


@dataclass(frozen=True)
class Posting:
    """One entry's contents. `values` is dates x columns."""

    times: Times
    values: Floats
    earlier: Series | None = None


@dataclass(frozen=True)
class Track:
    """The test on one version of the values. `path` covers the observations that it took last."""

    state: ForwardState
    hedge: Hedge
    path: ForwardPath | None = None
    ruined: bool = False

    def advanced(self, pick: FrozenPick, values: Floats) -> "Track":
        if not len(values):
            return self
        hedge, excess = self.hedge.advanced(*pick.columns.excess_and_factors(values))
        state, path = self.state.advanced(pick.sign * excess)
        return Track(state, hedge, path, self.ruined or pick.is_ruined(values))


@dataclass(frozen=True)
class Progress:
    """The first `counted` statements have no gap. `tracks` is the test on their first values, and on their latest
    too if any was restated."""

    pick: FrozenPick
    terms: ForwardTerms
    start: Track
    statements: Statements
    tracks: tuple[Track, ...]
    counted: int = 0
    earlier: Span | None = None
    postings: int = 0

    @classmethod
    def opened(cls, pick: FrozenPick, terms: ForwardTerms) -> "Progress":
        state = ForwardState.start(
            pick.development, pick.periods_per_year, pick.sign * terms.budget, pick.chances, terms.wandering
        )
        start = Track(state, pick.hedge)
        return cls(pick, terms, start, Statements.empty(pick.columns.width), (start,))

    @property
    def counts_from(self) -> int:
        return stamps.first(self.terms.counts_from)

    @property
    def next_time(self) -> int:
        """The first date that is missing: at a gap, or after the last."""
        after, first, cadence = self._before(self.counted), not self.counted, self.pick.cadence
        beyond = self.statements.times[self.counted : self.counted + 1].tolist()
        gap = cadence.missing(after, beyond[0], first) if beyond else None
        return cadence.following(after, first) if gap is None else gap

    def after(self, postings: Sequence[Posting]) -> "Progress":
        """Dates that only extend the test cost the same however long it is. Any other change starts it over."""
        statements, earlier, extends = self.statements, self.earlier, True
        for posting in postings:
            rows, held = statements.find(posting.times)
            extends &= not held.any() and not (rows < self.counted).any()
            statements, earlier = (
                statements.including(posting.times, posting.values),
                _widened(earlier, posting.earlier),
            )
        moved = replace(self, statements=statements, earlier=earlier, postings=self.postings + len(postings))
        return moved._counted() if extends else moved.from_start()

    def from_start(self) -> "Progress":
        """The same, with each track's whole path."""
        versions = 2 if self.statements.replaced else 1
        return replace(self, counted=0, tracks=(self.start,) * versions)._counted()

    def _counted(self) -> "Progress":
        times, stop = self.statements.times, self.counted
        while stop < len(times) and self.pick.cadence.missing(self._before(stop), int(times[stop]), not stop) is None:
            stop += 1
        versions = zip(self.tracks, (self.statements.first, self.statements.latest), strict=False)
        tracks = tuple(track.advanced(self.pick, values[self.counted : stop]) for track, values in versions)
        return replace(self, counted=stop, tracks=tracks)

    def _before(self, row: int) -> int:
        return int(self.statements.times[row - 1]) if row else self.counts_from - 1


def read_postings(bodies: Iterable[ForwardReturns], width: int, blobs: Blobs) -> list[Posting]:
    """With one read of the store, however many they are."""
    bodies = list(bodies)
    wanted = list({digest for body in bodies for series in body.series for digest in (series.calendar, series.values)})
    data = dict(zip(wanted, blobs.read(wanted) if wanted else (), strict=True))
    return [
        Posting(
            as_times(data[body.series[0].calendar]) if body.series else np.empty(0, np.int64),
            np.array([as_values(data[series.values]) for series in body.series]).T.reshape(-1, width),
            body.earlier,
        )
        for body in bodies
    ]


def _widened(span: Span | None, series: Series | None) -> Span | None:
    if not (series and series.start and series.end):
        return span
    starts, ends = [series.start, *([span.start] if span else [])], [series.end, *([span.end] if span else [])]
    return Span(start=min(starts, key=stamps.first), end=max(ends, key=stamps.last))
