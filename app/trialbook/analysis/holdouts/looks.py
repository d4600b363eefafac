"""A look at sealed dates, and the series that it gives a test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from trialbook.analysis.holdouts import coverage, exposures
from trialbook.analysis.series.panel import Excess, Row, load_later, load_row
from trialbook.analysis.series.picks import load_mean, rivals_of, rows_of, side_taken
from trialbook.analysis.series.ruin import is_ruined
from trialbook.errors import InvalidError, UnavailableError
from trialbook.record import entries, stamps
from trialbook.record.entries import Pick
from trialbook.record.fields import Span
from trialbook.record.history import History, SearchLog
from trialbook.record.protocol import Factor, Protocol
from trialbook.record.series import Blobs, Floats, Series, Times, as_values
from trialbook.schema.holdouts import AlsoConfirmed, TestedTrial


@dataclass(frozen=True)
class Results:
    """What was posted for a look, one series for each pick, when the log had `at` entries."""

    at: int
    series: Sequence[Series]
    benchmark: Series | None = None
    ended: str | None = None
    twins: Sequence[int] = ()
    factors: Sequence[Factor] = ()

    @classmethod
    def of(cls, outcome: entries.Outcome, at: int) -> "Results":
        return cls(at, outcome.series, outcome.benchmark, outcome.ended, outcome.twins, outcome.factors)


@dataclass(frozen=True)
class Sample:
    """One pick's excess series on the sealed dates and in development, turned so that a gain is positive.

    `side` is the turn that a two-sided search's winner takes, and `sign` leads back to the posted direction.
    `pace` is the observations in a calendar year. It is `ruined` if it lost everything on the sealed dates.
    """

    values: Floats
    past: Floats
    side: float
    sign: float
    pace: float
    ruined: bool

    def require_values(self) -> None:
        if not len(self.values):
            raise UnavailableError("Every date is within the embargo of development data.")


@dataclass(frozen=True)
class Tested:
    trials: list[TestedTrial]
    also_confirmed: list[AlsoConfirmed] = field(default_factory=list)


def development_of(
    search: SearchLog, pick: Pick, position: int, blobs: Blobs, by_date: bool = False
) -> tuple[Times, Floats]:
    """A pick's excess series and its dates. An undated one has none."""
    rows = rows_of(search, pick, position, Excess.of(search.protocol(position)), by_date)
    times, values = load_mean(blobs, rows)
    return times if rows[0].series and rows[0].series[0].start else times[:0], values


@dataclass(frozen=True)
class Look:
    """One recorded look, and the selection that it is for. Method 1 takes a benchmark `by_date`, not by period."""

    history: History
    id: int
    holdout: entries.Holdout
    span: Span
    selection_id: int
    selection: entries.Selection
    search: SearchLog
    by_date: bool = False

    @classmethod
    def of(cls, history: History, exposure: int) -> "Look":
        body = history.get(entries.Exposure, exposure).body
        if not body.selection:
            raise InvalidError(f"Exposure {exposure} was declared after the fact, so it takes no results.", "exposure")
        selection = history.get(entries.Selection, body.selection).body
        holdout, span = history.holdouts[body.holdout].sealing.body, exposures.range_of(history, body)
        return cls(history, exposure, holdout, span, body.selection, selection, history.searches[selection.search])

    @property
    def protocol(self) -> Protocol:
        return self.search.protocol(self.selection.at)

    @property
    def alpha(self) -> float:
        """Planned looks share alpha equally."""
        return self.holdout.alpha / len(self.holdout.looks)

    def confirmatory_at(self, position: int) -> bool:
        return exposures.is_confirmatory(self.history, self.history.get(entries.Exposure, self.id), position)

    def sample(self, pick: Pick, series: Series, results: Results, blobs: Blobs) -> Sample:
        """Raises `InvalidError` if the series does not cover the range."""
        seen, past = development_of(self.search, pick, self.selection.at, blobs, self.by_date)
        times, values = self._excess(series, results, blobs)
        expected = coverage.Expected.of(seen, self.protocol.periods_per_year, self.holdout.min_coverage)
        expected.check(pick.key, times, self.span, results.ended is not None)
        side = side_taken(self.search, self.selection, pick, past)
        values = values[self._clear_of_embargo(times, seen)]
        ruined = self.protocol.measure == "returns" and is_ruined(as_values(blobs.read([series.values])[0]))
        return Sample(side * values, side * past, side, side * Excess.of(self.protocol).sign, expected.pace, ruined)

    def rivals(self, pick: Pick, sample: Sample, blobs: Blobs) -> Iterator[Floats]:
        series = rivals_of(self.search, pick, self.selection.at, blobs, self.by_date)
        return (sample.side * values for values in series)

    def _excess(self, series: Series, results: Results, blobs: Blobs) -> tuple[Times, Floats]:
        excess = Excess.of(self.protocol)
        if not self.by_date:
            return load_later(blobs, series, excess, results.benchmark, results.factors)
        times, values = load_row(blobs, Row((series,), excess, by_date=True))
        if results.benchmark:  # It fills gaps only: the frozen benchmark stands wherever it has a value.
            continued = Row((series,), excess._replace(benchmark=results.benchmark), by_date=True)
            values = np.where(np.isnan(values), load_row(blobs, continued)[1], values)
        if np.isnan(values).any():
            raise InvalidError("The search's benchmark lacks these dates. Post its values as benchmark.", "benchmark")
        return times, values

    def _clear_of_embargo(self, times: Times, seen: Times) -> np.ndarray:
        """Development data may have run into the embargo, which then falls on the holdout's side."""
        embargo, (first, last) = self.holdout.embargo_days * stamps.DAY, self.span.bounds(times)
        outside = seen[(seen < first) | (seen > last)]
        return np.asarray(outside.searchsorted(times - embargo) == outside.searchsorted(times + embargo, "right"))
