"""A pick's series beside some of its rivals', and the long memory that they show together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trialbook.stats.bootstrap.blocking import Blocking, choose_blocks
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.memory import COARSE_BLOCKS, Memory, measure_memory
from trialbook.stats.bootstrap.samples import one_series
from trialbook.stats.moments import outline
from trialbook.stats.panel import ArrayPanel, Floats

# A rival lends at most its latest so many observations, which bounds the pool to two million.
LONGEST_RIVAL = 125_000


@dataclass(frozen=True)
class Company:
    panel: ArrayPanel
    blocking: Blocking
    memory: Memory

    @classmethod
    def of(cls, own: Floats, others: Sequence[Floats]) -> "Company | None":
        """None if the pick's own series is too short or too flat to tell."""
        if len(own) < MIN_BLOCKS:
            return None
        panel = _ending_together([own, *others])
        sketch = outline(panel)
        blocking = choose_blocks(panel, sketch, 0, 1)
        telling = sketch.varies & (sketch.observations * blocking.blocks >= COARSE_BLOCKS * panel.periods)
        if not telling[0]:
            return None
        return cls(panel, blocking, measure_memory(panel, sketch, blocking, np.flatnonzero(telling)))


def usable(rivals: Iterable[ArrayLike]) -> list[Floats]:
    return [series[-LONGEST_RIVAL:] for series in map(one_series, rivals) if len(series) >= MIN_BLOCKS]


def _ending_together(series: list[Floats]) -> ArrayPanel:
    table = np.full((len(series), max(map(len, series))), np.nan)
    for row, values in zip(table, series, strict=True):
        row[len(row) - len(values) :] = values
    return ArrayPanel(table)
