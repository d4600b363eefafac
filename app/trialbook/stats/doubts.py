"""Signs in the data that the joint test's assumptions fail."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.blocks import MIN_BLOCKS, block_sums
from trialbook.stats.moments import Moments, centre, dot
from trialbook.stats.panel import Floats, ratio

# A loss this rare, once in fifty periods, is the kind that a short record can miss altogether.
CRASH_RATE = 0.02
SHORT_RECORD = 100
# With this many distinct series, some show the losses that the winner happened to miss.
WITNESSES = 5
COARSE_BLOCKS = 10


@dataclass(frozen=True)
class Doubt:
    """A blocking doubt means that a pass cannot be trusted. Any other only costs power."""

    code: str
    message: str
    blocking: bool


NOT_RESAMPLED = Doubt(
    "winner_not_resampled",
    f"The winner has no series, or one with fewer than {MIN_BLOCKS} blocks that hold a non-zero value. "
    "Its Bonferroni p-value assumes independent normal returns, which cannot be checked. Test it on a holdout.",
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
    f"The winner has fewer than {SHORT_RECORD} observations and few other series stand beside it, so a rare "
    "large loss may not have shown yet. Test it on a holdout.",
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
    "The series wander more over long spans than their blocks show, as with a drifting mean or long memory, "
    "and by enough to explain the winner. Test it on a holdout.",
    True,
)
HEAVY_TAILS = Doubt(
    "heavy_tailed_family",
    "Trials with rare large losses or few active blocks raise the cutoff far above that of normal returns. "
    "False discoveries stay controlled, but a real edge is much harder to detect in this family.",
    False,
)


def tail_doubts(moments: Moments, winner: int, witnesses: int, outside: float, alpha: float) -> list[Doubt]:
    """Doubts about losses that no recorded series shows. `witnesses` counts distinct resampled series."""
    if witnesses >= WITNESSES:
        return []
    observations = int(moments.nonzero[winner])
    doubts = [SHORT] if observations < SHORT_RECORD else []
    could_miss = outside * (1 - CRASH_RATE) ** observations > alpha
    skewed = moments.skewness[winner] * np.sign(moments.mean[winner]) < -1
    return doubts + ([UNSEEN_TAILS] if outside > witnesses and (could_miss or skewed) else [])


def memory_factor(sample: Floats, blocks: int) -> float:
    """How much larger the variance of a mean may be than `blocks` blocks show; 1 without clear evidence.

    `sample` holds block sums. Under short memory their variance grows in proportion to the span summed.
    Growth beyond that, in the winner (row 0) or across the sample, is carried on to the whole record.
    """
    count, _, deviations = centre(sample)
    usable = (count >= 2 * COARSE_BLOCKS) & (dot(deviations, deviations) > 0)
    if not usable.any():
        return 1.0
    unit = deviations[usable] / np.sqrt(dot(deviations, deviations))[usable, None]
    growth = np.array([_growth(row[: int(n)]) for row, n in zip(unit, count[usable], strict=True)])
    # Correlated trials repeat each other's evidence.
    independent = 1 / float((np.einsum("it,jt->ij", unit, unit) ** 2).mean())
    evidence = [(float(growth.mean()), independent), (float(growth[0]), 1.0)]
    clear = [value for value, weight in evidence if value > _chance_growth(weight)]
    span = np.log(np.median(count[usable]) / COARSE_BLOCKS)
    return float(max(clear, default=1.0) ** (np.log(blocks) / span))


def _growth(deviations: Floats) -> float:
    coarse = block_sums(deviations[None], COARSE_BLOCKS)
    fine = ratio(dot(deviations[None], deviations[None]) * len(deviations), len(deviations) - 1)
    return float((dot(coarse, coarse) * COARSE_BLOCKS / (COARSE_BLOCKS - 1) / fine)[0])


def _chance_growth(independent: float) -> float:
    """Wilson and Hilferty's 99% point of a mean square, with room for what an AR(1) leaves between blocks."""
    spread = 2 / (9 * (COARSE_BLOCKS - 1) * independent)
    return float(1.1 * (1 - spread + 2.326 * np.sqrt(spread)) ** 3)
