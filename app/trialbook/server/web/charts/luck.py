"""The winner beside its family, and beside what noise would have given."""

from typing import Any

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.table import Table
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record.series import Floats
from trialbook.schema.headlines import number
from trialbook.schema.replies import Unavailable
from trialbook.schema.wording import plural
from trialbook.server.web import formats
from trialbook.server.web.charts.canvas import FAMILY, INK, MUTED, PALE, WINNER, Chart, bins, canvas
from trialbook.stats.bootstrap.selection_bias import NullMaximum
from trialbook.stats.panel import Index

_STEPS = 400
_OTHERS: dict[str, Any] = {"facecolor": PALE, "edgecolor": FAMILY, "hatch": "////"}


def _strengths(inference: Inference) -> Floats:
    """Each attempt's mean in standard errors: the resample's where it has one, and else Student's."""
    strengths = inference.evidence.columns["t"].copy()
    if not isinstance(joint := inference.joint, Unavailable):
        strengths[need(inference.sample).group.members[joint.resampled]] = joint.statistic[joint.resampled]
    strengths[~np.isfinite(strengths)] = np.nan
    return np.abs(strengths) if inference.two_sided else strengths


def _unit(inference: Inference) -> str:
    name = "t-statistic" if np.isnan(inference.adjusted["romano_wolf"]).all() else "Block t-statistic"
    return f"{name}, either sign" if inference.two_sided else name


def _noise(inference: Inference) -> tuple[NullMaximum, float | None, str]:
    """The best of noise, the value that passes, and where they come from."""
    if np.isnan(inference.adjusted["romano_wolf"][inference.winner]):
        cutoff = stats.gaussian_cutoff(inference.count, inference.protocol.alpha, two_sided=inference.two_sided)
        source = "The winner cannot be resampled, so this takes the trials to be independent and normal."
        return NullMaximum.of(np.empty(0), inference.count, inference.two_sided), cutoff, source
    joint = need(inference.joint)
    outside = inference.count - int(joint.resampled.sum())
    source = f"From {plural(len(joint.maxima), 'resample')} of the family's own series"
    source += f", with {plural(outside, 'further trial')} taken as independent." if outside else "."
    return NullMaximum.of(joint.maxima, outside, inference.two_sided), joint.cutoff, source


def best_of_noise(table: Table) -> Chart:
    inference = table.judgement.inference
    inference.of_winner("sharpe")
    inference.require_one_trial()
    winner, (noise, cutoff, source) = float(_strengths(inference)[inference.winner]), _noise(inference)
    low, high = noise.points[np.searchsorted(np.cumsum(noise.mass), [0.0005, 0.999])]
    # The masses lie on a grid of 0.02, so a bin takes a whole number of its points.
    width = 0.02 * np.ceil((high - low) / 0.8 + 0.01)
    shares, edges = np.histogram(noise.points, np.arange(low - 0.01, high + width, width), weights=noise.mass)
    rivals = f"the best of {inference.count:,} trials" if inference.count > 1 else "one trial"
    sign, aside = Excess.of(inference.protocol).sign, _why_it_does_not_decide(table.judgement, winner, cutoff)
    with canvas() as on:
        on.axes.stairs(shares, sign * edges, fill=True, color=FAMILY, label="Best of noise")
        if cutoff is not None and not aside:
            on.axes.axvline(
                sign * cutoff, color=INK, linestyle="--", linewidth=1.2, label=f"Passes at {sign * cutoff:.2f}"
            )
        on.mark(sign * winner, f"Winner {sign * winner:.2f}")
        on.axes.set(xlabel=_unit(inference), yticks=[], ylim=(0, 1.12 * shares.max()))
        on.axes.spines["left"].set_visible(False)
        on.legend()
        return on.chart(
            f"With no edge at all, {rivals} would reach about {sign * noise.mean:.2f}. "
            f"The winner has {sign * winner:.2f}. {source}{aside}"
        )


def _why_it_does_not_decide(judgement: Judgement, winner: float, cutoff: float | None) -> str:
    """Nothing if it does: only then may the picture show a line that passes."""
    if judgement.test != "romano_wolf":
        return f" This is for comparison: the search is decided by another test ({formats.label(judgement.test)})."
    passes = judgement.p is not None and judgement.p <= judgement.family.protocol.alpha
    if cutoff is not None and passes != (winner >= cutoff):
        return " The adjusted p allows for more than this shows, and it decides."
    return ""


def all_trials(table: Table) -> Chart:
    inference, name = table.judgement.inference, formats.figure_column(table)
    own, label = table.columns[name], formats.LABELS[name]
    others = _others(inference, name)[len(own) :]
    known = [values[np.isfinite(values)] for values in (own, others)]
    if not len(known[0]):
        raise UnavailableError("No trial of this search has a result to show.")
    if sum(map(len, known)) < 2:
        raise UnavailableError("One trial has no rivals.")
    edges = bins(np.concatenate(known))
    ours, theirs = (np.histogram(values, edges)[0] for values in known)
    with canvas() as on:
        on.axes.stairs(ours, edges, fill=True, color=FAMILY, label="This search")
        if theirs.any():
            on.axes.stairs(ours + theirs, edges, baseline=ours, fill=True, label="Rest of family", **_OTHERS)
        if inference.winner is not None and np.isfinite(own[inference.winner]):
            title = "Best member" if inference.blend else "Winner"
            on.mark(own[inference.winner], f"{title} {formats.figure(own[inference.winner], name)}")
        on.count_axis(label, "Trials")
        low, middle, high = (formats.figure(value, name) for value in np.quantile(known[0], [0, 0.5, 1]))
        missing = len(own) - len(known[0])
        return on.chart(
            f"{plural(len(known[0]), 'trial')} of this search, from {low} to {high}, with a median of {middle}."
            + (f" It leaves out {missing:,} with no value on the tested dates." if missing else "")
        )


def _others(inference: Inference, name: str) -> Floats:
    """The figure as posted, for the family's attempts that have the same measure. Scores share no scale."""
    protocols, evidence = inference.family.protocols.values(), inference.evidence
    alike = name != "score"
    signs = (
        Excess.of(protocol).sign if alike and protocol.measure == inference.protocol.measure else np.nan
        for protocol in protocols
    )
    return evidence.per_search(signs) * (evidence.columns["mean"] if name == "ic" else evidence.annual_sharpe)


def best_so_far(table: Table) -> Chart:
    inference = table.judgement.inference
    counted = np.flatnonzero(inference.tested)
    in_order = counted[np.argsort([inference.family.attempts[index].position for index in counted.tolist()])]
    sign = Excess.of(inference.protocol).sign
    best = sign * np.fmax.accumulate(_strengths(inference)[in_order])
    if np.isnan(best).all():
        raise UnavailableError("No trial has a t-statistic: that takes a series that varies, or a summary.")
    if inference.count < 2:
        raise UnavailableError("One trial has no rivals.")
    seen = _spread(len(best), _STEPS)
    counts = _spread(inference.count, 24)
    luck = [sign * stats.expected_maximum(count, inference.two_sided) for count in counts.tolist()]
    caption = (
        f"The family's best as trials were added, now {best[-1]:.2f}. Luck alone takes the best of "
        f"{plural(inference.count, 'independent trial')} to {luck[-1]:.2f}"
    )
    with canvas() as on:
        on.axes.step(seen, best[seen - 1], where="post", color=WINNER, linewidth=2, label="Best so far")
        on.axes.plot(seen[-1], best[-1], "o", color=WINNER, markersize=4)
        on.axes.plot(counts, luck, "--", color=INK, linewidth=1.2, label="Luck line")
        if not isinstance(joint := inference.joint, Unavailable) and joint.resampled.any():
            on.axes.plot(
                inference.count, sign * joint.expected_maximum, "D", color=MUTED, markersize=6, label="Luck, resampled"
            )
            caption += f", and the best of these trials, alike as they are, to {sign * joint.expected_maximum:.2f}"
        on.axes.set(
            xscale="log" if inference.count > 30 else "linear", xlabel="Trials counted", ylabel=_unit(inference)
        )
        on.axes.set_xticks(*_count_ticks(inference.count))
        on.axes.minorticks_off()
        on.axes.grid(axis="y")
        on.legend()
        return on.chart(caption + ".")


def _spread(count: int, most: int) -> Index:
    return np.unique(np.geomspace(1, count, most).round().astype(np.intp))


def _count_ticks(count: int) -> tuple[list[int], list[str]]:
    digits = len(str(count))
    powers = [10**power for power in range(0, digits, 1 + digits // 7)]
    ticks = powers if count > 30 else list(range(1, count + 1, 1 + count // 11))
    return ticks, [number(tick) if tick < 10**7 else f"{tick:.0e}" for tick in ticks]
