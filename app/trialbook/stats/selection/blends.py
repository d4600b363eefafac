"""A pick that is the mean of the trials that a rule keeps, and its test.

The mean of the best five of 200 worthless trials has a t of about five, so each replicate must repeat both the choice
and the averaging.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialbook.stats.bootstrap.blocking import SAMPLE
from trialbook.stats.bootstrap.blocks import block_sums, block_t
from trialbook.stats.bootstrap.resample import RomanoWolf
from trialbook.stats.bootstrap.tails import Tail
from trialbook.stats.bootstrap.wandering import weigh_wandering
from trialbook.stats.panel import Floats, Index, Panel, Window, gather, ratio, scan, spaced
from trialbook.stats.selection.procedure import checked_steps
from trialbook.stats.selection.reruns import Kept, replicate_winners
from trialbook.stats.selection.rules import Step
from trialbook.stats.subsets import log_choices

# What a replicate that kept nothing counts as: far under any statistic that could pass.
NOTHING = -10.0


@dataclass(frozen=True)
class BlendTest:
    """How often the rule, run on noise, keeps trials whose pooled t is as large as `statistic`.

    `wandering_p` is the chance that the series wander more than their blocks show, and give such a result. A small
    error in every member's t is a large one in their pooled t.
    """

    p_value: float
    statistic: float
    wandering_p: float


def mean_of(panel: Panel, members: Index) -> Floats:
    """In each period, the mean of the members that have a value, or NaN if none has."""
    total, present = sum(scan(panel, _totals, trials=members), np.zeros((2, panel.periods)))
    return ratio(total, present)


def pooled_t(kept: Kept, two_sided: bool) -> Floats:
    """The t of the kept trials' sum, as if they were uncorrelated. The replicates allow for their correlation.

    The sum's own t would be simpler, but a replicate favours trials that happen to be correlated in the sample. Its
    sum then looks noisier than the real one, and noise passes.
    """
    total = np.bincount(kept.replicate, kept.total, kept.replicates)
    t = ratio(total, np.sqrt(np.bincount(kept.replicate, kept.error**2, kept.replicates)))
    return np.where(np.isnan(t), -np.inf, np.abs(t) if two_sided else t)


def blend_test(
    panel: Panel,
    steps: Sequence[Step],
    members: Index,
    last: RomanoWolf,
    counted: float,
    periods_per_year: float = 1.0,
    reps: int = 9999,
    seed: int = 0,
) -> BlendTest:
    """Test the global null for the rule that kept `members` of the panel's trials, which it could all have chosen.

    `last` is the resample of those trials in the last step's window, and must hold the members. Of `counted` trials,
    those outside it multiply p by the further sets of members that they allow.
    """
    trials = np.flatnonzero(last.resampled)
    steps = [step.among(trials) for step in checked_steps(panel, steps)]
    window = Window(panel, steps[-1].start, steps[-1].stop or 0)
    statistic = float(pooled_t(_observed(window, members, last), steps[-1].two_sided)[0])
    length = window.periods / last.geometry.blocks
    replicates = replicate_winners(panel, trials, steps, length, periods_per_year, reps, seed, pooled_t)
    tail = Tail.of(np.maximum(replicates, NOTHING))
    further_sets = log_choices(counted, len(members)) - log_choices(len(trials), len(members))
    witnesses = np.append(members[0], np.setdiff1d(spaced(trials, SAMPLE), members[0]))
    wandering = weigh_wandering(window, witnesses, int(length))
    shrunk = statistic / np.sqrt(wandering.understatement(last.geometry.active_blocks or last.geometry.blocks))
    explained = wandering.explains(over_sets(tail(shrunk), further_sets))
    return BlendTest(float(over_sets(tail(statistic), further_sets)), statistic, explained)


def over_sets(p: Floats | float, log_sets: float) -> Floats:
    """Bonferroni's bound, for more sets than a float can count."""
    return np.asarray(np.exp(np.minimum(0, np.log(np.maximum(p, np.finfo(np.float64).tiny)) + log_sets)))


def _observed(window: Panel, members: Index, last: RomanoWolf) -> Kept:
    """Each member's total, shrunk as its own statistic was for the dependence that blocks miss."""
    t, error = block_t(gather(window, block_sums, last.geometry.blocks, trials=members))
    total = np.copysign(last.statistic[members], t) * error
    return Kept(1, np.zeros(len(members), np.intp), total, error)


def _totals(tile: Floats) -> Floats:
    return np.stack([np.nansum(tile, axis=0), (~np.isnan(tile)).sum(axis=0)])
