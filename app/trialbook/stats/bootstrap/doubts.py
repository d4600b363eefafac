"""Signs in the data that the joint test's assumptions fail."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.moments import Moments
from trialbook.stats.panel import Floats

# How rare a loss a record must be long enough to have met: five a year in daily data. No record rules out every
# rarer one, so these rates are a policy, and the calibration's crashes are drawn at both.
CRASH_RATE = 0.02
# A smooth winner is what selling insurance looks like before the claim, so it is held to about one a year.
SMOOTH_CRASH_RATE = 0.005
# The per-period Sharpe ratio above which a winner is smooth: 4.8 a year in daily data.
SMOOTH = 0.3
# A lone series this short has a one-in-four chance of holding no loss at CRASH_RATE, whatever its Sharpe ratio.
SHORT_RECORD = 72
# With this many other series, some show the losses that the winner happened to miss.
WITNESSES = 8
# Trials whose statistics are closer than this are taken for copies, and make one witness.
SAME_STATISTIC = 0.1
# Half the skewness of the calibration's skewed null, which a short record of it seldom hides.
LEFT_SKEWED = -1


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


def short_record(moments: Moments, winner: int, independent: float, heavy: bool, alpha: float) -> bool:
    """Whether the winner could be the one among `independent` series that has yet to meet its rare loss."""
    observations, smooth = int(moments.observations[winner]), bool(abs(moments.sharpe[winner]) > SMOOTH)
    alone = independent < WITNESSES and (heavy or smooth or observations < SHORT_RECORD)
    rate = SMOOTH_CRASH_RATE if heavy and smooth else CRASH_RATE
    return (alone or (heavy and smooth)) and independent * (1 - rate) ** observations > alpha


def unseen_tails(moments: Moments, winner: int, statistics: Floats, outside: float, alpha: float) -> bool:
    """Whether the trials outside the resample rest on the tails of a few series that selection flattered."""
    witnesses = len(np.unique(np.rint(statistics / SAME_STATISTIC)))
    rate = SMOOTH_CRASH_RATE if abs(moments.sharpe[winner]) > SMOOTH else CRASH_RATE
    could_miss = outside * (1 - rate) ** int(moments.nonzero[winner]) > alpha
    skewed = moments.skewness[winner] * np.sign(moments.mean[winner]) < LEFT_SKEWED
    return witnesses < WITNESSES and outside > len(statistics) and bool(could_miss or skewed)
