"""The family's tests, as a report states them."""

from dataclasses import asdict

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method import deflation
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.primary import Primary, of_last_window, repeat_rule
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.report.table import unstated_moments
from trialbook.errors import UnavailableError
from trialbook.schema import statistics as results
from trialbook.schema.replies import finite
from trialbook.stats.moments import newey_west_bandwidth


def deflated_sharpe(workings: Workings) -> results.DeflatedSharpe:
    return need(workings.judgement.deflated)


def probabilistic_sharpe(workings: Workings) -> results.ProbabilisticSharpe:
    inference = workings.inference
    inputs: dict[str, float | None] = {
        name: inference.of_winner(name) for name in ("sharpe", "observations", "skewness", "kurtosis")
    }
    inputs |= unstated_moments(inference.family.own[inference.funnel.selected[0]].trial)
    return results.ProbabilisticSharpe.model_validate(
        {"probability": deflation.probabilistic_sharpe(inference, 0.0), **inputs}
    )


def newey_west(workings: Workings) -> results.NeweyWest:
    inference = workings.inference
    if np.isnan(t := inference.of_winner("newey_west_t")):
        raise UnavailableError("The winner has a summary, and a long-run variance needs its series.")
    p = float(stats.student_p(t, inference.of_winner("observations"), inference.two_sided))
    return results.NeweyWest(
        t_statistic=t, p_value=p, bandwidth=int(newey_west_bandwidth(np.array(inference.of_winner("observations"))))
    )


def _of_winner(inference: Inference, name: str) -> float | None:
    return None if inference.winner is None or inference.blend else finite(inference.adjusted[name][inference.winner])


def adjustment(name: str, workings: Workings) -> results.Adjustment:
    inference = workings.inference
    if np.isnan(inference.p_values).all():
        raise UnavailableError("No trial has a p-value: that takes a series that varies, or a summary.")
    return results.Adjustment(
        method=name.replace("_", "-").title(),
        controls="false discovery rate" if name.startswith("benjamini") else "family-wise error rate",
        adjusted_p=_of_winner(inference, name),
        rejected=int((inference.adjusted[name] <= inference.protocol.alpha).sum()),
        trials=inference.count,
    )


def romano_wolf(workings: Workings) -> results.RomanoWolf:
    inference = workings.inference
    joint = need(inference.joint)
    if not (resampled := int(joint.resampled.sum())):
        raise UnavailableError("No trial has 20 blocks that hold a non-zero value, so none can be resampled.")
    return results.RomanoWolf(
        adjusted_p=_of_winner(inference, "romano_wolf"),
        statistic=None if inference.row is None or inference.blend else finite(joint.statistic[inference.row]),
        cutoff=joint.cutoff,
        rejected=int((inference.adjusted["romano_wolf"] <= inference.protocol.alpha).sum()),
        resampled=resampled,
        counted_outside=inference.count - resampled,
        replicates=joint.geometry.replicates,
        block_length=joint.geometry.block_length,
        seed=inference.family.seed,
    )


def _of_best_choosable(inference: Inference) -> tuple[float, float]:
    """A retracted outlier or a colleague's would pass any global test, so the rule's own best stands for the search."""
    joint, members = need(inference.joint), need(inference.sample).group.members
    rows = np.flatnonzero(joint.resampled & np.isin(members, inference.funnel.choosable))
    if not len(rows):
        raise UnavailableError("No trial that the rule could choose is in the resample.")
    return joint.global_p(int(rows[np.argmax(joint.statistic[rows])]))


def maximum(workings: Workings) -> results.GlobalTest:
    p, family_p = _of_best_choosable(workings.inference)[0], need(workings.inference.joint).maximum_p
    return results.GlobalTest(method="single-step maximum test", p_value=p, family_p=family_p)


def spa(workings: Workings) -> results.GlobalTest:
    p, family_p = _of_best_choosable(workings.inference)[1], need(workings.inference.joint).spa_p
    return results.GlobalTest(method="Hansen (2005) superior predictive ability", p_value=p, family_p=family_p)


def procedure(workings: Workings) -> results.GlobalTest:
    primary, inference = workings.judgement.primary, workings.inference
    if inference.blend:
        p = of_last_window(inference, workings.judgement.deflated).p if workings.judgement.walk else need(primary).p
        return results.GlobalTest(method="the choice and the averaging, repeated on each replicate", p_value=p)
    test = (isinstance(primary, Primary) and primary.procedure) or repeat_rule(inference)
    return results.GlobalTest(method="the whole selection rule, repeated on each replicate", p_value=test.p_value)


def geometry(workings: Workings) -> results.Geometry:
    return results.Geometry(**asdict(need(workings.inference.joint).geometry))
