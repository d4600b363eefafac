"""Signs in the data that the joint test's assumptions fail."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.bootstrap.losses import chance_of_missing, worst_losses
from trialbook.stats.bootstrap.memory import Memory
from trialbook.stats.bootstrap.resample import Resample
from trialbook.stats.bootstrap.tails import FamilyTail
from trialbook.stats.bootstrap.wandering import weigh_wandering
from trialbook.stats.moments import Moments
from trialbook.stats.panel import Panel, gather

# Data with this many periods a year are daily, whether or not they trade on weekends.
TRADING_DAYS, CALENDAR_DAYS = 252, 366
# How rare a loss a record must be long enough to have met: on one day in fifty. No record rules out every
# rarer one, so these rates are a policy, and the calibration's crashes are drawn at both.
CRASH_RATE = 0.02
# A smooth winner is what selling insurance looks like before the claim, so it is held to about one a year.
SMOOTH_CRASH_RATE = 0.005
# The daily Sharpe ratio above which a winner is smooth: 4.8 a year.
SMOOTH = 0.3
# With this many other series, some show the losses that the winner happened to miss.
WITNESSES = 8
# Trials whose statistics are closer than this are taken for copies, and make one witness.
SAME_STATISTIC = 0.1
# Half the skewness of the calibration's skewed null, which a short record of it seldom hides.
LEFT_SKEWED = -1
# A p-value is put down to a doubt only if it is this many times the level. Less is the noise between two tests.
MATERIAL = 1.5


@dataclass(frozen=True)
class Doubt:
    """A blocking doubt means that a pass cannot be trusted. Any other only costs power."""

    code: str
    message: str
    blocking: bool


NOT_RESAMPLED = Doubt(
    "winner_not_resampled",
    f"The winner has no series, or one with fewer than {MIN_BLOCKS} blocks that hold a non-zero value. "
    "Its Bonferroni p-value assumes normal, serially independent returns, which cannot be checked. "
    "Test it on a holdout.",
    True,
)
PRICES = Doubt(
    "looks_like_prices",
    "The winner never changes sign and barely moves between periods. It is probably a price series or an "
    "equity curve: record returns for each period.",
    True,
)
SHORT = Doubt(
    "short_record",
    "The winner's record is short enough to have missed a rare large loss, and the other series either "
    "suffer such losses or are too few to rule them out. Test it on a holdout.",
    True,
)
UNSEEN_TAILS = Doubt(
    "unseen_tails",
    "Most counted trials have no series in the resample, and those that do are too few, and too short or "
    "skewed, to show how far luck could carry the rest. Record every trial's series, or use a holdout.",
    True,
)
LONG_MEMORY = Doubt(
    "long_memory",
    "The series wander more over long spans than their blocks show, as with a drifting mean, long memory or a "
    "season, and by enough to explain the winner. Test it on a holdout.",
    True,
)
HEAVY_TAILS = Doubt(
    "heavy_tailed_family",
    "Trials with rare large losses or few active blocks raise the cutoff far above that of normal returns. "
    "False discoveries stay controlled, but a real edge is much harder to detect in this family.",
    False,
)
MISSED_LOSSES = Doubt(
    "missed_losses",
    "The holdout would pass by itself, but the development series of this trial or its rivals hold losses or "
    "runs that a holdout of this length often misses. A longer one would show them.",
    True,
)
CARRIED_LUCK = Doubt(
    "long_memory",
    "The holdout would pass by itself, but the development series wander over long spans, so the luck that "
    "chose this trial may have lasted into it. Only a much longer or stronger result can rule that out.",
    True,
)


@dataclass(frozen=True)
class Grounds:
    """What the joint test found of a winner that is in its resample. `heavy` is the doubt of that name."""

    panel: Panel
    moments: Moments
    winner: int
    run: Resample
    tail: FamilyTail
    cutoff: float | None
    heavy: bool
    memory: Memory
    alpha: float
    periods_per_year: float

    @property
    def statistic(self) -> float:
        return float(self.run.result.statistic[self.winner])


# Which blocking doubts the grounds raise.
Doubter: TypeAlias = Callable[[Grounds], dict[Doubt, bool]]


def find_doubts(grounds: Grounds) -> dict[Doubt, bool]:
    return {
        SHORT: _too_brief(grounds) or _missed_rivals_losses(grounds),
        UNSEEN_TAILS: unseen_tails(grounds),
        LONG_MEMORY: clear_memory(grounds) or _likely_wandering(grounds),
    }


def days_per_period(periods_per_year: float) -> float:
    """1 for daily data, 21 for monthly, and a fraction within the day."""
    return min(max(periods_per_year, TRADING_DAYS), CALENDAR_DAYS) / periods_per_year


def unseen_tails(grounds: Grounds) -> bool:
    """Whether the trials outside the resample rest on the tails of a few series that selection flattered."""
    moments, winner, result, outside = grounds.moments, grounds.winner, grounds.run.result, grounds.run.outside
    statistics = result.statistic[result.resampled]
    witnesses = len(np.unique(np.rint(statistics / SAME_STATISTIC)))
    rate = SMOOTH_CRASH_RATE if abs(moments.sharpe[winner]) > SMOOTH else CRASH_RATE
    could_miss = outside * (1 - rate) ** int(moments.nonzero[winner]) > grounds.alpha
    skewed = moments.skewness[winner] * np.sign(moments.mean[winner]) < LEFT_SKEWED
    return witnesses < WITNESSES and outside > len(statistics) and bool(could_miss or skewed)


def clear_memory(grounds: Grounds) -> bool:
    """Whether dependence that is beyond chance could explain the winner."""
    # The factor is on the variance. Applying it to the statistic leaves room for its own error.
    factor = grounds.memory.factor
    return factor > 1 and grounds.statistic < factor * (grounds.cutoff or np.inf)


def _likely_wandering(grounds: Grounds) -> bool:
    """Whether a winner that passes has a chance above alpha of being the luck of series that wander."""
    run, winner = grounds.run, grounds.winner
    if run.result.adjusted_p[winner] > grounds.alpha:
        return False
    wandering = weigh_wandering(grounds.panel, grounds.memory.trials, grounds.panel.periods // run.blocking.finest)
    share = grounds.moments.observations[winner] / grounds.panel.periods
    own_blocks = max(MIN_BLOCKS, round(share * run.blocking.blocks))
    shrunk = grounds.statistic / np.sqrt(wandering.understatement(own_blocks))
    return wandering.explains(np.minimum(1, grounds.tail.family(shrunk))) > grounds.alpha


def _too_brief(grounds: Grounds) -> bool:
    """Whether the winner could have gone so many days without a rare loss, with too few rivals to show one."""
    days = int(grounds.moments.observations[grounds.winner]) * days_per_period(grounds.periods_per_year)
    return grounds.memory.independent < WITNESSES and (1 - CRASH_RATE) ** days > grounds.alpha


def _missed_rivals_losses(grounds: Grounds) -> bool:
    """Whether, in a heavy-tailed family, one series could have gained as much by missing the others' losses."""
    if not grounds.heavy:
        return False
    panel, trials = grounds.panel, grounds.memory.trials
    side = -1.0 if grounds.tail.two_sided and grounds.moments.mean[grounds.winner] < 0 else 1.0
    most_skewed = trials[np.argsort(side * grounds.moments.skewness[trials], kind="stable")[:WITNESSES]]
    loss = float(gather(panel, worst_losses, side, trials=most_skewed).max())
    winner = side * gather(panel, np.array, trials=trials[:1])[0]
    return grounds.memory.independent * chance_of_missing(winner, loss) > grounds.alpha
