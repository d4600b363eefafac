"""What development leads one to expect of a winner, read from its report."""

import math
from dataclasses import dataclass
from typing import Any

from trialbook import stats
from trialbook.schema.reports import Report
from trialbook.stats.worth.net import NetSharpe


@dataclass(frozen=True)
class Promise:
    """Sharpe ratios per period, in the direction that is tested.

    One is as `observed`, one is `in_sample` net of selection, and `net` adds the claims that were known. `unit` turns
    them into the figure that a report shows. Autocorrelation makes their error larger by `inflation`, and `end` is
    the last date of development.
    """

    observed: float
    in_sample: NetSharpe
    net: NetSharpe
    observations: int
    periods_per_year: float
    unit: float
    inflation: float
    end: str | None

    @classmethod
    def of(cls, report: dict[str, Any]) -> "Promise | None":
        """From a report as a selection holds it. With no interval, the luck is that of the best of noise."""
        winner, curse = report["winner"], report["statistics"]["winners_curse"]
        if not (winner and (sharpe := winner["sharpe"]) and (observations := winner["observations"])):
            return None
        observed = {"greater": sharpe, "less": -sharpe}.get(report["direction"], abs(sharpe))
        unit = (winner["annual_sharpe"] or winner["ic"] or sharpe) / observed
        inflation = max(1.0, winner["t_statistic"] / winner["newey_west_t"]) if winner["newey_west_t"] else 1.0
        if curse.get("in_sample"):
            in_sample, net = (_read(figures).scaled(1 / unit) for figures in (curse["in_sample"], curse))
        else:
            error = inflation / math.sqrt(observations)
            luck = error * stats.expected_maximum(report["trials"]["tested"], report["direction"] == "two_sided")
            in_sample = net = NetSharpe.normal(observed - luck, error)
        return cls(observed, in_sample, net, observations, report["periods_per_year"], unit, inflation, winner["end"])

    @classmethod
    def of_report(cls, report: Report) -> "Promise | None":
        return cls.of(report.model_dump(exclude={"holdouts", "stages"}))

    @property
    def luck(self) -> float:
        return self.observed - self.in_sample.estimate

    @property
    def annual(self) -> NetSharpe:
        return self.net.scaled(math.sqrt(self.periods_per_year))


def _read(figures: dict[str, Any]) -> NetSharpe:
    return NetSharpe(figures["estimate"], figures["low"], figures["high"])
