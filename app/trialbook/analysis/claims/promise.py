"""What development leads one to expect of a winner, read from its report."""

import math
from dataclasses import dataclass
from typing import Any

from trialbook import stats


@dataclass(frozen=True)
class Promise:
    """Sharpe ratios per period, in the direction that is tested: as `observed`, and `net` of selection."""

    observed: float
    net: float
    observations: int

    @classmethod
    def of(cls, report: dict[str, Any]) -> "Promise | None":
        """From a report as a selection holds it. With no estimate, the luck is that of the best of noise."""
        winner = report["winner"]
        if not (winner and (sharpe := winner["sharpe"]) and (observations := winner["observations"])):
            return None
        observed = {"greater": sharpe, "less": -sharpe}.get(report["direction"], abs(sharpe))
        stated, estimate = (
            winner["annual_sharpe"] or winner["ic"],
            report["statistics"]["winners_curse"].get("estimate"),
        )
        if stated and estimate is not None:
            return cls(observed, observed * estimate / stated, observations)
        luck = stats.expected_maximum(report["trials"]["counted"]) / math.sqrt(observations)
        return cls(observed, observed - luck, observations)

    @property
    def luck(self) -> float:
        return self.observed - self.net
