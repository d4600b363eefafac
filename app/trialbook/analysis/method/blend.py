"""The winner of a rule that combines its picks: their mean, in the last window."""

from dataclasses import dataclass

import numpy as np

from trialbook import stats
from trialbook.analysis.method.funnel import Funnel
from trialbook.analysis.series.evidence import Group
from trialbook.errors import UnavailableError
from trialbook.record.series import Floats
from trialbook.stats.panel import Index
from trialbook.stats.selection.blends import mean_of


@dataclass(frozen=True, eq=False)
class Blend:
    """`rows` are its members' places in the sample, and `moments` describe its one series."""

    rows: Index
    values: Floats
    moments: stats.Moments

    @classmethod
    def of(cls, funnel: Funnel, sample: Group) -> "Blend":
        if len(lacking := np.setdiff1d(funnel.selected, sample.members)):
            key = funnel.family.own[lacking[0]].trial.key
            raise UnavailableError(
                f"The picks cannot be combined: {key!r} has no series of the others' frequency in the tested window. "
                "Record its series."
            )
        rows = np.flatnonzero(np.isin(sample.members, funnel.selected))
        values = mean_of(sample.panel.named("combining"), rows)
        moments = stats.describe(stats.ArrayPanel(values[None]))
        if not moments.varies[0]:
            raise UnavailableError("The winner cannot be tested: the mean of the picks does not vary.")
        return cls(rows, values, moments)

    def figure(self, name: str) -> float:
        return float(getattr(self.moments, name)[0])
