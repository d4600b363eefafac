"""The winner's figure net of selection, from its family alone."""

from dataclasses import fields, replace

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.inference import Inference, Sample
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.series.panel import Excess
from trialbook.schema.replies import Unavailable
from trialbook.schema.statistics import Interval, WinnersCurse
from trialbook.stats.multiplicity import as_count
from trialbook.stats.panel import Index, Mask
from trialbook.stats.worth.entrants import Stated
from trialbook.stats.worth.net import Chosen, Rivals, net_of_selection


def winners_curse(workings: Workings) -> WinnersCurse:
    inference, is_open = workings.inference, bool(workings.judgement.adaptive)
    protocol, sharpe = inference.protocol, inference.of_winner("sharpe")
    pick, rivals = _choice(inference, is_open)
    unit = Excess.of(protocol).sign * (pick.sd if protocol.measure == "ic" else protocol.periods_per_year**0.5)
    net = vars(net_of_selection(pick, rivals).scaled(unit))
    bound = None if is_open or inference.blend else _share_beyond_cutoff(inference)
    return WinnersCurse(
        **net,
        unit="ic" if protocol.measure == "ic" else "annual_sharpe",
        in_sample=Interval(**net),
        confidence=1 - protocol.alpha,
        lower_bound=None if bound is None else bound * sharpe * unit,
    )


def _share_beyond_cutoff(inference: Inference) -> float | None:
    """The part of the winner's figure that lies beyond the family's cutoff: a bound for all trials at once."""
    joint, row = inference.joint, inference.row
    if isinstance(joint, Unavailable) or row is None or joint.cutoff is None or not joint.resampled[row]:
        return None
    return 1 - joint.cutoff / float(joint.statistic[row]) if joint.statistic[row] else None


def _choice(inference: Inference, is_open: bool) -> tuple[Chosen, Rivals]:
    """A search that ran little of its space may have been led through it by its results, as an open one may."""
    counts, blend = inference.family.counts, inference.blend
    selected = inference.funnel.selected if blend else inference.funnel.selected[:1]
    rivals = _rivals(inference)
    known = rivals & ~np.isnan(inference.evidence.columns["sharpe"])
    with_series, series = _series_in_order(inference, known)
    stated = np.setdiff1d(np.flatnonzero(known), with_series)
    unseen = int(np.count_nonzero(rivals & ~known & ~inference.evidence.degenerate)) + counts.unrecorded
    members = np.flatnonzero(np.isin(with_series, selected))
    pick = Chosen(
        sharpe=inference.of_winner("sharpe"),
        observations=inference.of_winner("observations"),
        members=members,
        sd=_deviation(inference),
        summary=None if len(members) else int(np.searchsorted(stated, selected[0])),
    )
    return pick, Rivals(
        series=series,
        stated=_stated(inference, stated),
        unseen=as_count(unseen, 0),
        not_run=as_count(counts.not_run, 0),
        adaptive=is_open or counts.not_run > counts.recorded,
        two_sided=inference.two_sided,
    )


def _deviation(inference: Inference) -> float:
    """A summary's IC is its Sharpe ratio."""
    if inference.blend:
        return inference.of_winner("sd")
    return 1.0 if inference.row is None else float(need(inference.sample).moments.sd[inference.row])


def _rivals(inference: Inference) -> Mask:
    """The attempts whose results say something of the family's edges.

    One that was set aside though it beat all that stand is taken for a bug, and would make luck look small. One that
    was set aside and did not is kept, so that retracting the losers gains nothing.
    """
    attempts, t = inference.family.attempts, inference.evidence.columns["t"]
    t = np.abs(t) if inference.two_sided else t
    aside = np.array([attempt.retracted or attempt.superseded for attempt in attempts])
    aside[: len(inference.funnel.bars)] |= [bar is not None for bar in inference.funnel.bars]
    aside[inference.funnel.selected] = False
    bug = aside & (t > np.nanmax(t[~aside]))
    seen = [not each.trial.baseline and (each.trial.has_result or each.trial.status == "pruned") for each in attempts]
    return np.asarray(inference.tested & np.array(seen) & ~bug)


def _series_in_order(inference: Inference, known: Mask) -> tuple[Index, tuple[stats.Panel, stats.Moments] | None]:
    """The known attempts that share the winner's frequency, and their series, as they entered the log."""
    if not isinstance(inference.sample, Sample):
        return np.empty(0, np.intp), None
    (group, moments), attempts = inference.sample, inference.family.attempts
    rows = np.argsort([attempts[index].position for index in group.members.tolist()])
    rows = rows[known[group.members[rows]]]
    panel = replace(group.panel.named("netting out selection"), rows=[group.panel.rows[row] for row in rows.tolist()])
    return group.members[rows], (panel, stats.Moments(*(getattr(moments, each.name)[rows] for each in fields(moments))))


def _stated(inference: Inference, attempts: Index) -> Stated:
    """Summaries, and series of other frequencies, as if each had the winner's periods."""
    evidence, own = inference.evidence, inference.protocol.periods_per_year
    pace = evidence.per_search(each.periods_per_year / own for each in inference.family.protocols.values())[attempts]
    return Stated(evidence.columns["sharpe"][attempts] * pace**0.5, evidence.columns["observations"][attempts] / pace)
