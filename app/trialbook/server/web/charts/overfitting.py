"""How each split's in-sample winner fared on the other half of the dates."""

from typing import Any

import numpy as np

from trialbook.analysis.availability import need
from trialbook.analysis.report.description import Description
from trialbook.analysis.series.panel import Excess
from trialbook.server.web.charts.canvas import FAMILY, INK, MUTED, PALE, WINNER, Chart, canvas
from trialbook.server.web.formats import figure

_POINTS = 500
_BELOW: dict[str, Any] = {"facecolor": "#fbe6da", "edgecolor": WINNER, "hatch": "////"}
_DOTS: dict[str, Any] = {"markersize": 3.5, "markerfacecolor": PALE, "markeredgecolor": FAMILY, "markeredgewidth": 0.7}


def logits(description: Description) -> Chart:
    found = need(description.statistics.pbo)
    edges, shares = np.array(found.logits.edges), np.array(found.logits.counts) / found.splits
    middle = len(shares) // 2
    with canvas() as on:
        on.axes.stairs(shares[:middle], edges[: middle + 1], fill=True, label="Below the median", **_BELOW)
        on.axes.stairs(shares[middle:], edges[middle:], fill=True, color=FAMILY, label="Above it")
        on.axes.axvline(0, color=INK, linewidth=1)
        on.axes.set(xlabel="Logit of the out-of-sample rank", ylabel="Share of splits")
        on.percent_axis()
        on.axes.locator_params(nbins=6)
        on.axes.grid(axis="y")
        on.legend()
        return on.chart(
            f"In {found.probability:.0%} of {found.splits:,} splits of the dates into halves, the best trial of one "
            "half was no better than the median in the other. Pure noise gives about 50%."
        )


def degradation(description: Description) -> Chart:
    inference = description.judgement.inference
    found, ic = need(description.workings.overfitting), inference.protocol.measure == "ic"
    scale, unit = (1.0, "IC / its deviation") if ic else (inference.protocol.periods_per_year**0.5, "annual Sharpe")
    scale *= Excess.of(inference.protocol).sign
    inside, outside = scale * found.in_sample, scale * found.out_of_sample
    shown = np.random.default_rng(0).permutation(found.splits)[:_POINTS]
    with canvas() as on:
        on.axes.plot(inside[shown], outside[shown], "o", label="A split", **_DOTS)
        ends = np.array([inside[shown].min(), inside[shown].max()])
        on.axes.plot(ends, ends, "--", color=INK, linewidth=1.2, label="No decay")
        if found.degradation is not None:
            fit = outside.mean() + found.degradation * (ends - inside.mean())
            on.axes.plot(
                ends, fit, color=WINNER, linewidth=2, label=f"Fit, slope {figure(found.degradation, 'sharpe')}"
            )
        on.axes.axhline(0, color=MUTED, linewidth=0.8)
        on.axes.set(xlabel=f"In sample: {unit}", ylabel="Out of sample")
        on.axes.locator_params(nbins=6)
        on.axes.grid(axis="y")
        on.legend()
        return on.chart(
            f"Each split's winner averaged {inside.mean():.2f} on the dates that chose it and {outside.mean():.2f} on "
            f"the others, where it was on the wrong side of zero in {found.probability_of_loss:.0%} of splits. "
            f"{len(shown):,} splits are drawn."
        )
