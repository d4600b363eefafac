"""The price of appending data: the verdict could have been read at each length that the series have had."""

import numpy as np

from trialbook import stats
from trialbook.analysis.family.members import Family
from trialbook.analysis.method.inference import Inference, Sample
from trialbook.analysis.method.walk import Walk
from trialbook.record import stamps
from trialbook.record.series import Times
from trialbook.schema.replies import Unavailable
from trialbook.stats.bootstrap.blocks import MIN_BLOCKS
from trialbook.stats.panel import Index
from trialbook.stats.readings import SPENDING, chances_so_far


def p_of_last_window(inference: Inference, p: float) -> float:
    """The winner's p, charged for the earlier lengths of the primary test's window."""
    joint, sample = inference.joint, inference.sample
    if isinstance(joint, Unavailable) or not isinstance(sample, Sample):
        return p
    if p == joint.geometry.resolution and joint.winner_tail is not None:
        p = min(p, inference.count * joint.winner_tail)  # No replicate reached the winner, so p is only a bound.
    lengths = _lengths(inference.family, sample.group.panel.times)
    if inference.protocol.rule.walk_forward and len(inference.funnel.runs) > 1:
        return p * float(len(lengths) ** SPENDING)  # The window has moved, so its readings need share no dates.
    trials = max(1, round(joint.effective_trials or inference.count))
    cutoff = stats.gaussian_cutoff(trials, inference.protocol.alpha, two_sided=inference.two_sided)
    return p * chances_so_far(lengths[lengths > 0], cutoff) ** SPENDING


def p_of_walk(family: Family, walk: Walk) -> float:
    """The same for joined picks. Before there were enough of them, the training window had a chance of its own."""
    lengths = _lengths(family, walk.times)
    joined = lengths[lengths >= MIN_BLOCKS]
    chances = chances_so_far(joined, stats.gaussian_cutoff(walk.chances, family.protocol.alpha))
    return walk.p * (chances + (len(joined) < len(lengths))) ** SPENDING


def _lengths(family: Family, times: Times) -> Index:
    """How many of `times` there were before each extension of one of the search's series, and how many there are."""
    ends = {part.end for attempt in family.own for part in attempt.series[:-1] if part.end}
    return np.append(times.searchsorted([stamps.last(end) for end in ends], "right"), len(times))
