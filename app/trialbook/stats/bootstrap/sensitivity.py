"""How the winner's statistic would move with other block lengths and bandwidths. It is shown, and decides nothing."""

from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocks import block_sums, block_t
from trialbook.stats.moments import bartlett_terms, centre
from trialbook.stats.multiplicity import student_p
from trialbook.stats.panel import Floats

# Multiples of the length and of the bandwidth that the data chose.
SCALES = (0.25, 0.5, 1, 2, 4, 8)
# Ibragimov and Mueller (2010) find a t test on as few blocks as this still of use.
FEWEST_BLOCKS = 8


@dataclass(frozen=True)
class Setting:
    """A block length or a bandwidth, in periods, with the winner's t and its p had it been the only trial."""

    periods: int
    t: float
    p_value: float


def by_block_length(series: Floats, blocks: int, two_sided: bool = False) -> list[Setting]:
    """Student's t of plain block sums, shortest blocks first. `series` is on the calendar that `blocks` divides."""
    counts = sorted({min(len(series), round(blocks / scale)) for scale in SCALES}, reverse=True)
    by_length = {}
    for count in counts:
        sums = block_sums(series[None], max(1, count))
        present, t = int(np.count_nonzero(~np.isnan(sums))), float(block_t(sums)[0][0])
        if present >= FEWEST_BLOCKS and not np.isnan(t):
            length = len(series) // count
            if count == blocks or length not in by_length:
                by_length[length] = Setting(length, t, float(student_p(t, present, two_sided)))
    return list(by_length.values())


def by_bandwidth(series: Floats, bandwidth: int, two_sided: bool = False) -> list[Setting]:
    """Newey and West's t, from no lags up. The series must vary."""
    count, mean, deviations = centre(series[None])
    widths = sorted({0, *(round(bandwidth * scale) for scale in SCALES)})
    usable = [lags for lags in widths if lags <= max(bandwidth, count[0] / FEWEST_BLOCKS)]
    ts = [float(mean[0] * count[0] / np.sqrt(bartlett_terms(deviations, lags).sum())) for lags in usable]
    return [Setting(lags, t, float(student_p(t, count[0], two_sided))) for lags, t in zip(usable, ts, strict=True)]
