"""Trials that lost everything. Returns on the negative equity that follows have the wrong sign, and look like gains."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from trialbook.analysis.family.members import Family
from trialbook.analysis.series.panel import Source
from trialbook.record.series import Blobs, Floats, as_values
from trialbook.runners import batches
from trialbook.stats.panel import TILE_CELLS

RUINED = "lost everything"
# Fractions typically move less than this in a period, even monthly at 70% volatility a year. Percent that moves less
# would need a fall of five deviations to reach -1.
_TYPICAL_FRACTION = 0.14


def is_ruined(values: Floats) -> bool:
    """Whether a return of -100% or worse stands among ordinary fractions, and so is not percent or money."""
    return bool(values.min() <= -1) and are_fractions(values)


def are_fractions(values: Floats) -> bool:
    others = np.abs(values[(values != 0) & (values > -1)])
    return bool(len(others) and np.median(others) < _TYPICAL_FRACTION)


def no_bars(family: Family, source: Source) -> list[str | None]:
    return [None] * len(family.own)


def ruined(family: Family, source: Source) -> list[str | None]:
    """`RUINED` for each of the search's attempts that was, at any date and before any benchmark."""
    if family.protocol.measure != "returns":
        return no_bars(family, source)
    sized = (
        (tuple([part.values for part in attempt.series]), sum([part.observations for part in attempt.series]))
        for attempt in family.own
    )
    return list(chain.from_iterable(source.on_series(_bars, map(tuple, batches(sized, TILE_CELLS)))))


def _bars(blobs: Blobs, attempts: Sequence[tuple[str, ...]]) -> list[str | None]:
    stored = map(as_values, blobs.read(list(chain.from_iterable(attempts))))
    joined = (np.concatenate([next(stored) for _ in parts]) if parts else None for parts in attempts)
    return [RUINED if values is not None and is_ruined(values) else None for values in joined]
