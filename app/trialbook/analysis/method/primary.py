"""The one test that decides, and the doubts that hold a pass back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method import combined, readings
from trialbook.analysis.method.funnel import on_panel
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.walk import Walk, walk_of
from trialbook.schema.replies import Unavailable
from trialbook.schema.statistics import DeflatedSharpe
from trialbook.stats.bootstrap.doubts import NOT_RESAMPLED

CONTRADICTED = stats.Doubt(
    "assumptions_in_doubt",
    "The primary test passes on a formula for the winner's tail, and the resample of the family's own series "
    "does not bear it out. Test the winner on a holdout.",
    blocking=True,
)
EXTENDED = stats.Doubt(
    "extended_until_significant",
    "The winner's series was extended, and each length was a chance to pass. Allowing for that, it does not. "
    "Test it on a holdout.",
    blocking=True,
)


@dataclass(frozen=True)
class Primary:
    """The winner's adjusted p. `procedure` or `walk` is the test that gave it, if either did.

    `doubts` are those that the test of a combined pick raised.
    """

    p: float
    procedure: stats.ProcedureTest | None = None
    walk: Walk | None = None
    doubts: tuple[stats.Doubt, ...] = ()


def deciding_test(inference: Inference) -> str:
    """The protocol's test, except that a person's choice follows no rule that a replicate could repeat.

    Only the procedure test can judge a combined pick.
    """
    test = "procedure" if inference.blend else inference.protocol.test
    return "romano_wolf" if inference.funnel.manual and test == "procedure" else test


def of_last_window(inference: Inference, deflated: DeflatedSharpe | Unavailable) -> Primary:
    """Raises `UnavailableError` if there is no winner to test."""
    inference.of_winner("sharpe")
    if inference.blend:
        p, doubts = combined.adjusted(inference, need(inference.blend))
        return Primary(p, doubts=doubts)
    test, winner = deciding_test(inference), inference.winner
    if test == "deflated_sharpe":
        return Primary(1 - need(deflated).probability)
    if test == "procedure" and not np.isnan(inference.adjusted["romano_wolf"][winner]):
        procedure = repeat_rule(inference)
        return Primary(procedure.p_value, procedure)
    return Primary(float((inference.adjusted["holm"] if test == "holm" else inference.stepdown)[winner]))


def of_joined_picks(inference: Inference, deflated: DeflatedSharpe | Unavailable) -> Primary:
    """The same, but a rule that walks forward is judged by how its picks did next, once it has held them."""
    inference.of_winner("sharpe")
    walk = None if inference.funnel.manual else walk_of(inference.funnel)
    return Primary(walk.p, walk=walk) if walk else of_last_window(inference, deflated)


def repeat_rule(inference: Inference) -> stats.ProcedureTest:
    """The procedure test, which needs the sample's series on every stage's dates."""
    inference.of_winner("sharpe")
    whole, protocol = inference.over_all_dates(), inference.protocol
    return stats.procedure_test(
        whole.panel.named("repeating the rule"),
        on_panel(inference.funnel, whole),
        inference.row,
        inference.count,
        periods_per_year=protocol.periods_per_year,
        reps=protocol.replicates,
        seed=inference.family.seed,
        min_block_length=protocol.min_block_length,
        alpha=protocol.alpha,
    )


def doubts_of_assumptions(inference: Inference, p: float) -> Iterator[stats.Doubt]:
    """What the resample says against the primary test."""
    alpha, joint = inference.protocol.alpha, inference.joint
    yield from (NOT_RESAMPLED,) if isinstance(joint, Unavailable) else joint.doubts
    by_formula = deciding_test(inference) in ("holm", "deflated_sharpe")
    if by_formula and p <= alpha < inference.stepdown[inference.winner]:
        yield CONTRADICTED


def doubts_counting_extensions(inference: Inference, primary: Primary) -> Iterator[stats.Doubt]:
    """The same, and Bonferroni over the lengths that the winner's series has had."""
    yield from doubts_of_assumptions(inference, primary.p)
    window, parts = inference.evidence.window, inference.family.own[inference.funnel.selected[0]].series
    lengths = sum(not window or window.overlaps(part.start or "", part.end or "") for part in parts)
    if primary.p <= inference.protocol.alpha < primary.p * lengths:
        yield EXTENDED


def doubts_pricing_information(inference: Inference, primary: Primary) -> Iterator[stats.Doubt]:
    """The same, but an earlier length costs only as much as the data since then could have changed the result."""
    alpha = inference.protocol.alpha
    if primary.walk:
        yield from primary.walk.test.doubts(alpha / primary.walk.chances)
        charged = readings.p_of_walk(inference.family, primary.walk)
    else:
        yield from dict.fromkeys([*doubts_of_assumptions(inference, primary.p), *primary.doubts])
        charged = readings.p_of_last_window(inference, primary.p)
    if primary.p <= alpha < charged:
        yield EXTENDED
