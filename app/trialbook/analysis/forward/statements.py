"""Every value posted to a forward test since its opening, by date."""

from dataclasses import dataclass, field

import numpy as np

from trialbook.record.forward import rounded
from trialbook.record.series import Floats, Times
from trialbook.stats.panel import Index, Mask


@dataclass(frozen=True)
class Statements:
    """`first` and `latest` are dates x columns. `replaced` holds each value that a restatement took the place of."""

    times: Times
    first: Floats
    latest: Floats
    replaced: frozenset[tuple[int, bytes]] = field(default_factory=frozenset)

    @classmethod
    def empty(cls, columns: int) -> "Statements":
        return cls(np.empty(0, np.int64), np.empty((0, columns)), np.empty((0, columns)))

    @property
    def restated(self) -> Mask:
        return np.asarray((self.first != self.latest).any(axis=1))

    def find(self, times: Times) -> tuple[Index, Mask]:
        """The row at which each time is or would go, and whether it is there."""
        rows = self.times.searchsorted(times)
        return rows, self.times.searchsorted(times, "right") > rows

    def was_replaced(self, time: int, values: Floats) -> bool:
        return (time, rounded(values).tobytes()) in self.replaced

    def including(self, times: Times, values: Floats) -> "Statements":
        rows, held = self.find(times)
        latest, replaced = self.latest, self.replaced
        if held.any():
            replaced |= {(int(self.times[row]), rounded(latest[row]).tobytes()) for row in rows[held]}
            latest = latest.copy()
            latest[rows[held]] = values[held]
        places, new = rows[~held], values[~held]
        return Statements(
            np.insert(self.times, places, times[~held]),
            np.insert(self.first, places, new, axis=0),
            np.insert(latest, places, new, axis=0),
            replaced,
        )
