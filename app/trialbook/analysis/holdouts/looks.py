"""The test of a selection on sealed dates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.errors import InvalidError
from trialbook.record import entries, stamps
from trialbook.record.entries import Pick
from trialbook.record.fields import Span
from trialbook.record.history import History, SearchLog, upto
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs, Floats, Series, Times
from trialbook.schema.holdouts import TestedTrial
from trialbook.schema.replies import Unavailable
from trialbook.stats.panel import spaced

_WEEK = 7 * stamps.DAY
_RIVALS = 16


@dataclass(frozen=True)
class Look:
    """One recorded look, and the selection that it is for."""

    holdout: entries.Holdout
    span: Span
    selection: entries.Selection
    search: SearchLog

    @classmethod
    def of(cls, history: History, exposure: int) -> "Look":
        body = history.get(entries.Exposure, exposure).body
        if not body.selection:
            raise InvalidError(f"Exposure {exposure} was declared after the fact, so it takes no results.", "exposure")
        selection = history.get(entries.Selection, body.selection).body
        holdout = history.holdouts[body.holdout].sealing.body
        return cls(holdout, exposures.range_of(history, body), selection, history.searches[selection.search])

    @property
    def protocol(self) -> Protocol:
        return self.search.protocol(self.selection.at)

    @property
    def alpha(self) -> float:
        """Planned looks share alpha equally."""
        return self.holdout.alpha / len(self.holdout.looks)

    def test(
        self, pick: Pick, series: Series, benchmark: Series | None, blobs: Blobs
    ) -> tuple[stats.HoldoutTest | Unavailable, float, int]:
        excess, parts = (Excess.of(self.protocol), self.search.series(pick.key, pick.attempt, self.selection.at))
        seen, past = load_row(blobs, Row(parts, excess))
        seen = seen if parts and parts[0].start else seen[:0]
        times, values = load_row(blobs, Row((series,), excess))
        if benchmark:  # It fills gaps only: the frozen benchmark stands wherever it has a value.
            continued = load_row(blobs, Row((series,), excess._replace(benchmark=benchmark)))[1]
            values = np.where(np.isnan(values), continued, values)
        if np.isnan(values).any():
            raise InvalidError("The search's benchmark lacks these dates. Post its values as benchmark.", "benchmark")
        self._check_coverage(pick, times, seen)
        # Development data may have run into the embargo, which then falls on the holdout's side.
        embargo, outside = (
            self.holdout.embargo_days * stamps.DAY,
            seen[(seen < self.span.first) | (seen > self.span.last)],
        )
        values = values[outside.searchsorted(times - embargo) == outside.searchsorted(times + embargo, "right")]
        side = -1.0 if self.protocol.direction == "two_sided" and self._development_mean(pick, past) < 0 else 1.0
        if not len(values):
            return (Unavailable(reason="Every date is within the embargo of development data."), side, 0)
        seed, rivals = self.search.seed, (side * it for it in self._rivals(pick, blobs))
        test = or_unavailable(
            lambda: stats.holdout_test(side * values, side * past, seed, self.protocol.replicates, rivals)
        )
        return test, side * excess.sign, len(values)

    def _rivals(self, pick: Pick, blobs: Blobs) -> Iterator[Floats]:
        """The series of some of the search's other trials, taken without regard to their results."""
        steps = (entry.body for entry in upto(self.search.trials, self.selection.at))
        series = [it.series for it in steps if it.series and it.key != pick.key and not it.baseline]
        for index in spaced(np.arange(len(series)), _RIVALS):
            yield load_row(blobs, Row((series[index],), Excess.of(self.protocol)))[1]

    def _development_mean(self, pick: Pick, past: Floats) -> float:
        steps = (entry.body for entry in self.search.by_key[pick.key] if entry.body.attempt == pick.attempt)
        stated = (step.summary.ic or step.summary.annual_sharpe if step.summary else step.score for step in steps)
        return float(np.nansum(past)) if len(past) else next(filter(None, stated), 0.0)

    def _check_coverage(self, pick: Pick, times: Times, seen: Times) -> None:
        span, where = self.span, f"the sealed range {self.span.start} to {self.span.end}"
        if times[0] < span.first or times[-1] > span.last:
            raise InvalidError(f"Trial {pick.key!r} has dates outside {where}.", "dates", pick.key)
        # The development dates are evidence of the frequency; periods_per_year is only a label.
        steps = np.diff(seen) if len(seen) > 1 else np.array([stamps.YEAR / self.protocol.periods_per_year])
        length, coverage = span.last - span.first, self.holdout.min_coverage
        weekend = min(steps.max() - np.median(steps), _WEEK)  # The range may begin or end in one.
        expected = int((length - weekend) / steps.mean())
        gaps = np.diff(edges := np.concatenate([[span.first], times, [span.last]]))
        if len(times) < coverage * expected:
            fault = f"{len(times)} observations where about {expected} are expected"
        elif gaps.max() > max(1.5 * steps.max(), 2 * _WEEK, (1 - coverage) * length):
            fault = f"nothing for {gaps.max() // stamps.DAY} days after {stamps.text(int(edges[gaps.argmax()]))}"
        else:
            return
        raise InvalidError(
            f"Trial {pick.key!r} must cover {where}, but has {fault}. Post all of it.", "values", pick.key
        )


def holm_across_picks(
    look: Look, series: Sequence[Series], benchmark: Series | None, blobs: Blobs
) -> list[TestedTrial]:
    """One series for each pick, in order."""
    picks = look.selection.selected
    tests = [look.test(pick, result, benchmark, blobs) for pick, result in zip(picks, series, strict=True)]
    p_values = [1.0 if isinstance(test, Unavailable) else test.p_value for test, _, _ in tests]
    ic, scale = look.protocol.measure == "ic", look.protocol.periods_per_year**0.5
    trials = []
    for pick, (test, sign, count), adjusted in zip(picks, tests, stats.holm(p_values).tolist(), strict=True):
        found = None if isinstance(test, Unavailable) else test
        trials.append(
            TestedTrial(
                key=pick.key,
                attempt=pick.attempt,
                observations=count,
                annual_sharpe=sign * scale * found.sharpe if found and not ic else None,
                ic=sign * found.mean if found and ic else None,
                p_value=found.p_value if found else None,
                adjusted_p=adjusted if found else None,
                passed=adjusted <= look.alpha,
                unavailable=test.reason if isinstance(test, Unavailable) else None,
            )
        )
    return trials
