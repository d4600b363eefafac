"""Whether a look's result has all the dates of its range, since leaving out bad days would flatter it."""

from dataclasses import dataclass

import numpy as np

from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Times

_WEEK = 7 * stamps.DAY
# A gap is excused up to this many times the longest in development, and up to a fortnight for holidays.
_GAP_SLACK, _HOLIDAYS = 1.5, 2 * _WEEK


@dataclass(frozen=True)
class Expected:
    """The `steps` between a pick's observations, and the `share` of them that a result must hold."""

    steps: np.ndarray
    share: float

    @classmethod
    def of(cls, development: Times, periods_per_year: float, share: float = 1.0) -> "Expected":
        """The development dates are evidence of the frequency; periods_per_year is only a label."""
        return cls(np.diff(development) if len(development) > 1 else np.array([stamps.YEAR / periods_per_year]), share)

    @property
    def pace(self) -> float:
        """Observations in a calendar year. The longest gap is left out, since it may be a sealed range."""
        return stamps.YEAR / float(np.sort(self.steps)[: max(len(self.steps) - 1, 1)].mean())

    def check(self, key: str, times: Times, span: Span, ended: bool) -> None:
        """One that has `ended` early must cover the range as far as it goes."""
        (first, last), where = span.bounds(times), f"the sealed range {span.start} to {span.end}"
        if times[0] < first or times[-1] > last:
            raise InvalidError(f"Trial {key!r} has dates outside {where}.", "dates", key)
        if fault := self._fault(times, first, int(times[-1]) if ended else last):
            only_short = not ended and not self._fault(times, first, int(times[-1]))
            remedy = "Post all of it" + (", or say why it stops early with ended." if only_short else ".")
            raise InvalidError(f"Trial {key!r} must cover {where}, but has {fault}. {remedy}", "values", key)

    def _fault(self, times: Times, first: int, last: int) -> str | None:
        steps, length = self.steps, last - first
        weekend = min(steps.max() - np.median(steps), _WEEK)  # The range may begin or end in one.
        expected = int((length - weekend) / steps.mean())
        gaps = np.diff(edges := np.concatenate([[first], times, [last]]))
        if len(times) < self.share * expected:
            return f"{len(times)} observations where about {expected} are expected"
        if gaps.max() > max(_GAP_SLACK * steps.max(), _HOLIDAYS, (1 - self.share) * length):
            return f"nothing for {gaps.max() // stamps.DAY} days after {stamps.text(int(edges[gaps.argmax()]))}"
        return None
