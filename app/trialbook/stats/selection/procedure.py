"""The procedure test: each replicate repeats the whole selection rule on centred data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.bootstrap.doubts import Doubt
from trialbook.stats.bootstrap.joint import joint_test
from trialbook.stats.bootstrap.resample import Geometry
from trialbook.stats.bootstrap.tails import resampled_p
from trialbook.stats.moments import describe
from trialbook.stats.panel import Panel, Window
from trialbook.stats.selection.reruns import replicate_winners
from trialbook.stats.selection.rules import Step


@dataclass(frozen=True)
class ProcedureTest:
    """How often the rule, run on noise, ends with a winner whose block t in the last window is as large.

    `selected` is the share of replicates in which any trial survived the rule.
    """

    p_value: float
    statistic: float | None
    selected: float | None
    geometry: Geometry
    doubts: tuple[Doubt, ...]
    blocked: bool


def procedure_test(
    panel: Panel,
    steps: Sequence[Step],
    winner: int | None,
    counted: int,
    periods_per_year: float = 1.0,
    reps: int = 9999,
    seed: int = 0,
    min_block_length: int | None = None,
    alpha: float = 0.05,
) -> ProcedureTest:
    """Test the global null for the rule that chose `winner`, in the direction of its last step.

    Trials that cannot be resampled in the last window take no part in the replicates. Like the rest of
    `counted` (at least the panel's trials), each adds a single-trial tail probability.
    """
    steps = checked_steps(panel, steps)
    if winner is None:
        raise UnavailableError("The winner has no series, so its selection cannot be resampled.")
    last = Window(panel, steps[-1].start, steps[-1].stop or 0)
    joint = joint_test(last, describe(last), winner, counted, reps, seed, min_block_length, steps[-1].two_sided, alpha)
    if joint.counted_p is None:
        return ProcedureTest(float(joint.adjusted_p[winner]), None, None, joint.geometry, joint.doubts, joint.blocked)
    trials = np.flatnonzero(joint.resampled)
    steps = [step.among(trials) for step in steps]
    length = last.periods / joint.geometry.blocks
    winners = replicate_winners(panel, trials, steps, length, periods_per_year, reps, seed)
    statistic = float(joint.statistic[winner])
    p = min(1.0, float(resampled_p(np.count_nonzero(winners >= statistic), reps)) + joint.counted_p)
    selected = float(np.mean(winners > -np.inf))
    return ProcedureTest(p, statistic, selected, joint.geometry, joint.doubts, joint.blocked)


def checked_steps(panel: Panel, steps: Sequence[Step]) -> list[Step]:
    """The steps, each with an end, if replicates of this panel can repeat them."""
    if not steps:
        raise InvalidError("A rule needs at least one stage.", field="steps")
    if any("score" in step.needs for step in steps):
        raise UnavailableError("The rule uses a bare score, which cannot be resampled.")
    if any(step.allowed is not None and len(step.allowed) != panel.trials for step in steps):
        raise InvalidError("A step's mask must have one entry for each trial of the panel.", field="allowed")
    steps = [replace(step, stop=panel.periods) if step.stop is None else step for step in steps]
    if not all(Window(panel, step.start, step.stop or 0).periods for step in steps):
        raise UnavailableError("A stage's window holds no observations.")
    return steps
