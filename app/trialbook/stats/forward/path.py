"""A forward test's figures over time."""

from dataclasses import dataclass, fields

import numpy as np

from trialbook.stats.panel import Floats, Index, Mask


@dataclass(frozen=True)
class ForwardPath:
    """One value after each observation. Sharpe ratios are annual, and NaN where there is none yet.

    `p_values` is one over the highest `evidence` so far. `low` and `high` are a 90% confidence sequence. The alarm
    sounds when `decay` reaches 1, and `decayed` stays true from then on. `budgeted` is the sum of the returns that
    the budget expected, beside their actual `total`.
    """

    p_values: Floats
    evidence: Floats
    sharpe: Floats
    low: Floats
    high: Floats
    decay: Floats
    decayed: Mask
    total: Floats
    budgeted: Floats

    @classmethod
    def joined(cls, paths: list["ForwardPath"]) -> "ForwardPath":
        return cls(*(np.concatenate([getattr(path, part.name) for path in paths]) for part in fields(cls)))

    def at(self, counts: Index) -> "ForwardPath":
        """The figures after each of these numbers of observations, which may be none."""
        start = (1.0, 1.0, np.nan, np.nan, np.nan, 0.0, False, 0.0, 0.0)
        figures = zip(start, fields(self), strict=True)
        return ForwardPath(*(np.insert(getattr(self, part.name), 0, first)[counts] for first, part in figures))
