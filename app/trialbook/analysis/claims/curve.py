"""A plan's power at other lengths of holdout."""

import math
from dataclasses import dataclass

import numpy as np

from trialbook.analysis.claims.plans import Subject
from trialbook.errors import UnavailableError
from trialbook.record.entries import Pick
from trialbook.record.history import SearchLog
from trialbook.record.series import Blobs, Floats
from trialbook.schema.claims import Plan
from trialbook.stats.claims import power

_POINTS = 60
# No one waits longer, so a curve that has not risen by then need not be followed further.
_LONGEST_YEARS = 40


@dataclass(frozen=True)
class PowerCurve:
    """`sealed` is the length in years of the plan's own holdout, if it has one."""

    years: Floats
    power: Floats
    sealed: float | None


def power_curve(plan: Plan, search: SearchLog, picks: list[Pick], position: int, blobs: Blobs) -> PowerCurve:
    """It runs half as far again as 80% power takes, and past the plan's own holdout."""
    if plan.annual_sharpe is None:
        raise UnavailableError("There is no Sharpe ratio to expect.")
    subject = Subject.of(search, picks, None, position, blobs)
    sealed = None if plan.observations is None else plan.observations / subject.pace
    longest = max(min(1.5 * (plan.years or _LONGEST_YEARS), _LONGEST_YEARS), 1.2 * (sealed or 0))
    years, sharpe = np.linspace(0, longest, _POINTS + 1)[1:], plan.annual_sharpe / math.sqrt(subject.periods_per_year)
    chances = [power.holdout_power(sharpe, length * subject.pace, plan.level, subject.persistence) for length in years]
    return PowerCurve(years, np.array(chances), sealed)
