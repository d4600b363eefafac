"""Which placebos are about which pick, and the figures that an entry records of a series."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from trialbook.analysis.series.panel import Excess, Row
from trialbook.analysis.series.picks import load_mean
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.record.placebo_log import PlaceboLog
from trialbook.record.placebos import Figures, Part, Subject
from trialbook.record.series import Blobs, Floats, Series, Times

Parts: TypeAlias = Sequence[Part | Pick]
_AS_POSTED = Excess()


def registered(history: History, of: Subject, dataset: str, position: int) -> list[PlaceboLog]:
    """Those of every search on the same data."""
    logs = [log for log in list(history.placebos.values()) if log.id <= position and log.opening.body.of == of]
    linked = history.linked(dataset, position) if logs else {}
    return [log for log in logs if history.searches[log.opening.body.search].dataset in linked]


def shared_parts(history: History, log: PlaceboLog, search: SearchLog, parts: Parts, position: int) -> int:
    """How many of these attempts the placebo ran, under any name: the very same series is the same backtest."""
    terms = log.opening.body
    tested = set().union(
        *(history.searches[terms.search].marks(part.key, part.attempt, position) for part in terms.parts)
    )
    return sum(not tested.isdisjoint(search.marks(part.key, part.attempt, position)) for part in parts)


def is_of(history: History, log: PlaceboLog, search: SearchLog, parts: Parts, position: int) -> bool:
    return shared_parts(history, log, search, parts, position) == len(parts) == len(log.opening.body.parts)


def is_current(history: History, log: PlaceboLog, search: SearchLog, parts: Parts, position: int) -> bool:
    """Whether it ran this pick as it now is, and not before its series was extended."""
    terms = log.opening.body
    return _series(history.searches[terms.search], terms.parts, log.id) == _series(search, parts, position)


def _series(search: SearchLog, parts: Parts, position: int) -> set[tuple[Series, ...]]:
    return {search.series(part.key, part.attempt, position) for part in parts}


def load(
    blobs: Blobs, search: SearchLog, parts: Parts, position: int, excess: Excess = _AS_POSTED
) -> tuple[Times, Floats]:
    return load_mean(blobs, [Row(search.series(part.key, part.attempt, position), excess) for part in parts])


def winner_figures(blobs: Blobs, search: SearchLog, parts: Parts, position: int) -> Figures:
    excess = Excess.of(search.protocol(position))._replace(sign=1.0)
    return figures_of(load(blobs, search, parts, position, excess)[1])


def figures_of(values: Floats) -> Figures:
    if not len(present := values[~np.isnan(values)]):
        return Figures(observations=0, mean=0, sd=0)
    sd = float(present.std(ddof=1)) if np.ptp(present) else 0.0
    return Figures(observations=len(present), mean=float(present.mean()), sd=sd)
