"""A benchmark's and factors' returns over a series' own periods."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trialbook.analysis.series.periods import meet
from trialbook.record.series import Blob, Blobs, Floats, Series, Times, as_times, as_values


@dataclass(frozen=True)
class Yardsticks:
    """Some series in memory. With `by_date` they meet another only on equal stamps, as in method 1."""

    data: Mapping[str, Blob]
    by_date: bool = False

    @classmethod
    def read(cls, blobs: Blobs, series: Iterable[Series], by_date: bool = False) -> "Yardsticks":
        digests = list({digest for part in series for digest in (part.calendar, part.values)})
        return cls(dict(zip(digests, blobs.read(digests) if digests else (), strict=True)), by_date)

    def over(self, times: Times, sources: Sequence[Series], dated: bool = True) -> Floats:
        """One yardstick over the periods stamped `times`. Each of its sources fills what those before it lack."""
        found = np.full(len(times), np.nan)
        for source in sources:
            if bool(source.start) == dated:
                found = np.where(np.isnan(found), self._one(times, source), found)
        return found

    def _one(self, times: Times, source: Series) -> Floats:
        stamped, values = as_times(self.data[source.calendar]), as_values(self.data[source.values])
        return meet(times, stamped, values, self.by_date or not source.start)
