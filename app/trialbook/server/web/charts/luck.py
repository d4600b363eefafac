"""The winner beside its family, and beside what noise would have given."""

from typing import Any

import numpy as np

from trialbook import stats
from trialbook.analysis.method.inference import Inference, need
from trialbook.analysis.report.table import Table
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record.series import Floats
from trialbook.schema.headlines import number
from trialbook.schema.replies import Unavailable
from trialbook.schema.wording import plural
from trialbook.server.web import formats
from trialbook.server.web.charts.canvas import FAMILY, INK, MUTED, PALE, WINNER, Canvas, Chart, bins, canvas
from trialbook.stats.bootstrap.selection_bias import NullMaximum
from trialbook.stats.panel import Index

_STEPS = 400
_OTHERS: dict[str, Any] = {"facecolor": PALE, "edgecolor": FAMILY, "hatch": "////"}


def _strengths(it: Inference) -> Floats:
    """Each attempt's mean in standard errors: the resample's where it has one, and else Student's."""
    strengths = it.evidence.columns["t"].copy()
    if not isinstance(joint := it.joint, Unavailable):
        strengths[it.sample[0].members[joint.resampled]] = joint.statistic[joint.resampled]
    strengths[~np.isfinite(strengths)] = np.nan
    return np.abs(strengths) if it.two_sided else strengths


def _unit(it: Inference) -> str:
    name = "t-statistic" if np.isnan(it.adjusted["romano_wolf"]).all() else "Block t-statistic"
    return f"{name}, either sign" if it.two_sided else name


def _noise(it: Inference) -> tuple[NullMaximum, float | None, str]:
    """The best of noise, the value that passes, and where they come from."""
    if np.isnan(it.adjusted["romano_wolf"][it.winner]):
        cutoff = stats.gaussian_cutoff(it.count, it.protocol.alpha, two_sided=it.two_sided)
        source = "The winner cannot be resampled, so this takes the trials to be independent and normal."
        return NullMaximum.of(np.empty(0), it.count, it.two_sided), cutoff, source
    joint = need(it.joint)
    outside = it.count - int(joint.resampled.sum())
    source = f"From {plural(len(joint.maxima), 'resample')} of the family's own series"
    source += f", with {plural(outside, 'further trial')} taken as independent." if outside else "."
    return NullMaximum.of(joint.maxima, outside, it.two_sided), joint.cutoff, source


def best_of_noise(table: Table) -> Chart:
    it = table.judgement.inference
    it.of_winner("sharpe")
    winner, (noise, cutoff, source) = float(_strengths(it)[it.winner]), _noise(it)
    low, high = noise.points[np.searchsorted(np.cumsum(noise.mass), [0.0005, 0.999])]
    # The masses lie on a grid of 0.02, so a bin takes a whole number of its points.
    width = 0.02 * np.ceil((high - low) / 0.8 + 0.01)
    shares, edges = np.histogram(noise.points, np.arange(low - 0.01, high + width, width), weights=noise.mass)
    with canvas() as on:
        on.axes.stairs(shares, edges, fill=True, color=FAMILY, label="Best of noise")
        if cutoff is not None:
            on.axes.axvline(cutoff, color=INK, linestyle="--", linewidth=1.2, label=f"Passes at {cutoff:.2f}")
        on.mark(winner, f"Winner {winner:.2f}")
        on.axes.set(xlabel=_unit(it), yticks=[], ylim=(0, 1.12 * shares.max()))
        on.axes.spines["left"].set_visible(False)
        on.legend()
        return on.chart(
            f"With no edge at all, the best of {plural(it.count, 'trial')} would reach about {noise.mean:.2f}. "
            f"The winner has {winner:.2f}. {source}"
        )


def all_trials(table: Table) -> Chart:
    it, name = table.judgement.inference, formats.figure_column(table)
    own, label = table.columns[name], formats.LABELS[name]
    others = _others(it, name)[len(own) :]
    known = [values[np.isfinite(values)] for values in (own, others)]
    if not len(known[0]):
        raise UnavailableError("No trial of this search has a result to show.")
    edges = bins(np.concatenate(known))
    ours, theirs = (np.histogram(values, edges)[0] for values in known)
    with canvas() as on:
        on.axes.stairs(ours, edges, fill=True, color=FAMILY, label="This search")
        if theirs.any():
            on.axes.stairs(ours + theirs, edges, baseline=ours, fill=True, label="Rest of family", **_OTHERS)
        if it.winner is not None and np.isfinite(own[it.winner]):
            on.mark(own[it.winner], f"Winner {formats.figure(own[it.winner], name)}")
        _count_axis(on, label)
        low, middle, high = (formats.figure(value, name) for value in np.quantile(known[0], [0, 0.5, 1]))
        missing = len(own) - len(known[0])
        return on.chart(
            f"{plural(len(known[0]), 'trial')} of this search, from {low} to {high}, with a median of {middle}."
            + (f" It leaves out {missing:,} with no value on the tested dates." if missing else "")
        )


def _count_axis(on: Canvas, label: str) -> None:
    on.axes.set(xlabel=label, ylabel="Trials")
    on.axes.locator_params("y", integer=True, nbins=5)
    on.axes.locator_params("x", nbins=6)
    on.axes.grid(axis="y")
    on.legend()


def _others(it: Inference, name: str) -> Floats:
    """The figure as posted, for the family's attempts that have the same measure. Scores share no scale."""
    protocols, evidence = it.family.protocols.values(), it.evidence
    alike = name != "score"
    signs = (Excess.of(its).sign if alike and its.measure == it.protocol.measure else np.nan for its in protocols)
    return evidence.per_search(signs) * (evidence.columns["mean"] if name == "ic" else evidence.annual_sharpe)


def best_so_far(table: Table) -> Chart:
    it = table.judgement.inference
    counted = np.flatnonzero(it.tested)
    in_order = counted[np.argsort([it.family.attempts[index].position for index in counted.tolist()])]
    best = np.fmax.accumulate(_strengths(it)[in_order])
    if np.isnan(best).all():
        raise UnavailableError("No trial has a t-statistic: that takes a series that varies, or a summary.")
    if it.count < 2:
        raise UnavailableError("One trial has no rivals.")
    seen = _spread(len(best), _STEPS)
    counts = _spread(it.count, 24)
    luck = [stats.expected_maximum(count, it.two_sided) for count in counts.tolist()]
    caption = (
        f"The family's best as trials were added, now {best[-1]:.2f}. Luck alone lifts the best of "
        f"{plural(it.count, 'independent trial')} to {luck[-1]:.2f}"
    )
    with canvas() as on:
        on.axes.step(seen, best[seen - 1], where="post", color=WINNER, linewidth=2, label="Best so far")
        on.axes.plot(seen[-1], best[-1], "o", color=WINNER, markersize=4)
        on.axes.plot(counts, luck, "--", color=INK, linewidth=1.2, label="Luck line")
        if not isinstance(joint := it.joint, Unavailable) and joint.resampled.any():
            on.axes.plot(it.count, joint.expected_maximum, "D", color=MUTED, markersize=6, label="Luck, resampled")
            caption += f", and the best of these trials, alike as they are, to {joint.expected_maximum:.2f}"
        on.axes.set(xscale="log" if it.count > 30 else "linear", xlabel="Trials counted", ylabel=_unit(it))
        on.axes.set_xticks(*_count_ticks(it.count))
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
