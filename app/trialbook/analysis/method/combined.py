"""The test of a combined pick, whose replicates repeat both the choice and the averaging."""

from dataclasses import replace

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.blend import Blend
from trialbook.analysis.method.funnel import on_panel
from trialbook.analysis.method.inference import Inference
from trialbook.stats.bootstrap.doubts import LONG_MEMORY, NOT_RESAMPLED
from trialbook.stats.multiplicity import as_count
from trialbook.stats.selection.blends import BlendTest, blend_test, over_sets
from trialbook.stats.subsets import log_choices


def p_alone(inference: Inference) -> float:
    """Of the winner as if nothing else had been tried: the larger of Student's and Newey and West's."""
    t = np.array([inference.of_winner("t"), inference.of_winner("newey_west_t")])
    return float(np.nanmax(stats.student_p(t, inference.of_winner("observations"), inference.two_sided)))


def adjusted(inference: Inference, blend: Blend) -> tuple[float, tuple[stats.Doubt, ...]]:
    """The pick's adjusted p, and any doubt of it beyond those of its best member.

    Each other search of the family that has run a trial is one more chance.

    Their trials stay out of the replicates, as do the search's own that could not be chosen: near-copies among them
    would crowd into a replicate's pick, and make noise look smaller. If a member cannot be resampled, every set of as
    many trials is a chance.
    """
    alone, family = p_alone(inference), inference.family
    searches = sum(bool(member.attempts) for member in family.members)
    baselines = np.array([attempt.trial.baseline for attempt in family.own])
    recorded = int(np.count_nonzero(inference.tested[: len(family.own)] & ~baselines))
    counted = as_count(recorded + family.alone - family.counts.in_search)
    if not need(inference.joint).resampled[blend.rows].all():
        return float(over_sets(searches * alone, log_choices(counted, len(blend.rows)))), (NOT_RESAMPLED,)
    test = _repeated(inference, counted)
    p = min(1.0, searches * max(alone, test.p_value))
    return p, (LONG_MEMORY,) if p <= family.protocol.alpha < searches * test.wandering_p else ()


def _repeated(inference: Inference, counted: float) -> BlendTest:
    funnel, joint, protocol = inference.funnel, need(inference.joint), inference.protocol
    members = need(inference.sample).group.members
    could_win = np.isin(members, np.flatnonzero([bar is None for bar in funnel.bars])) & inference.tested[members]
    whole = inference.over_all_dates()
    return blend_test(
        whole.panel.named("repeating the rule"),
        on_panel(funnel, whole),
        np.flatnonzero(np.isin(members, funnel.selected)),
        replace(joint, resampled=joint.resampled & could_win),
        counted,
        protocol.periods_per_year,
        protocol.replicates,
        inference.family.seed,
    )
