"""A trial's running total over its family's band, with stages, embargoes and holdouts marked."""

from collections.abc import Sequence

import numpy as np

from trialbook.analysis.holdouts.looks import Look
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.series.evidence import Group
from trialbook.analysis.series.panel import Excess, Row, load_row, load_tile
from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.record.entries import Pick
from trialbook.record.series import Floats, Times
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.server.web.charts import periods
from trialbook.server.web.charts.canvas import FAMILY, MUTED, PALE, WINNER, Canvas, Chart, canvas, spaced
from trialbook.stats.panel import Index, Mask
from trialbook.stats.selection.blends import mean_of

_POINTS = 600
_BAND_TRIALS = 200
_BAND_CELLS = 4_000_000
_FEWEST = 5


def curve(
    inference: Inference, index: int, holdouts: Sequence[HoldoutStatus], label: str = "Winner", combined: bool = False
) -> Chart:
    """Of one attempt, or of the `combined` pick that it leads.

    It sums rather than compounds, since ICs, percent and money cannot be compounded.
    """
    pick = inference.funnel.picks[0] if combined else inference.family.own[index].pick
    group, times, values = _series(inference, inference.funnel.selected if combined else np.array([index]))
    sign, shown = Excess.of(inference.protocol).sign, spaced(len(times), _POINTS)
    total, (band, sampled) = sign * np.nancumsum(values), _band(inference, group, times, shown)
    x = periods.moments(times[shown]) if group.dated else shown + 1
    with canvas() as on:
        on.axes.plot(x, total[shown], color=WINNER, label=label, zorder=4, marker="o" * (len(x) == 1))
        caption = f"The running sum of the {label.lower()}'s {_summed(inference)}."
        if np.isfinite(band).any():
            on.axes.fill_between(x, sign * band[0], sign * band[2], color=PALE, linewidth=0, label="Family")
            on.axes.plot(x, sign * band[1], color=FAMILY, linewidth=1.2)
            caption += f" The band is the middle 90% of {sampled:,} of the family's trials, with their median."
            caption += " After a screen it is of the survivors." * (inference.count < inference.family.counts.counted)
        if group.dated:
            last = _sealed_results(on, inference, pick, holdouts, total[-1])
            caption += periods.mark(on, inference.protocol.rule, holdouts, int(times[0]), max(int(times[-1]), last))
        _frame(on, inference, group.dated)
        return on.chart(caption)


def _summed(inference: Inference) -> str:
    if inference.protocol.measure == "ic":
        return "IC"
    return "returns over the benchmark" if inference.protocol.benchmark else "returns"


def _frame(on: Canvas, inference: Inference, dated: bool) -> None:
    on.axes.axhline(0, color=MUTED, linewidth=0.8)
    on.axes.set(ylabel="Sum of IC" if inference.protocol.measure == "ic" else "Sum of returns")
    on.axes.locator_params("y", nbins=6)
    if inference.protocol.measure == "returns":
        on.percent_axis()
    if dated:
        on.date_axis()
    else:
        on.axes.set(xlabel="Observation")
    on.legend()


def _series(inference: Inference, attempts: Index) -> tuple[Group, Times, Floats]:
    """The attempts' group, and their mean on the group's dates from its first to its last."""
    group = next((group for group in inference.funnel.groups if np.isin(attempts, group.members).all()), None)
    if group is None:
        raise UnavailableError("The trial was posted without a series.")
    if inference.evidence.prices[attempts].any():
        raise UnavailableError("The trial's values look like prices, so their sum means nothing.")
    values = mean_of(group.panel, np.flatnonzero(np.isin(group.members, attempts)))
    if not len(known := np.flatnonzero(np.isfinite(values))):
        raise UnavailableError("The benchmark has none of the trial's dates.")
    span = slice(known[0], known[-1] + 1)
    return group, group.panel.times[span], values[span]


def _band(inference: Inference, group: Group, times: Times, shown: Index) -> tuple[Floats, int]:
    """Quantiles of a bounded sample. On dates that only a screen's survivors reach, they are the sample."""
    usable = ~inference.evidence.prices[group.members]
    survivors = usable & inference.tested[group.members]
    band, sampled = _quantiles(inference, group, usable, times, shown)
    if not np.array_equal(usable, survivors):
        band = np.where(np.isnan(band), _quantiles(inference, group, survivors, times, shown)[0], band)
    return band, sampled


def _quantiles(inference: Inference, group: Group, among: Mask, times: Times, shown: Index) -> tuple[Floats, int]:
    rows = np.flatnonzero(among)
    rows = rows[spaced(len(rows), min(_BAND_TRIALS, _BAND_CELLS // len(times)))]
    band = np.full((3, len(shown)), np.nan)
    if len(rows) >= _FEWEST:
        # Other searches' trials take this one's benchmark and direction, so that the curves compare.
        alike = [Row(group.panel.rows[row].series, Excess.of(inference.protocol)) for row in rows.tolist()]
        tile = load_tile(group.panel.source.blobs, times, alike)
        known = np.isfinite(tile)
        running = np.maximum.accumulate(known, axis=1) & np.maximum.accumulate(known[:, ::-1], axis=1)[:, ::-1]
        totals = np.where(running, np.nancumsum(tile, axis=1), np.nan)[:, shown]
        enough = running[:, shown].sum(axis=0) >= _FEWEST
        if enough.any():
            band[:, enough] = np.nanquantile(totals[:, enough], [0.05, 0.5, 0.95], axis=0)
    return band, len(rows)


def _sealed_results(
    on: Canvas, inference: Inference, pick: Pick, holdouts: Sequence[HoldoutStatus], start: float
) -> int:
    """Continue the curve with the newest result that a look recorded for this trial, and return its last date."""
    history = inference.family.history
    looks = (each for holdout in holdouts for each in holdout.exposures if each.test)
    for exposure in sorted(looks, key=lambda each: -each.id):
        look, outcome = Look.of(history, exposure.id), history.outcomes[exposure.id].body
        if look.search is inference.family.search and pick in look.selection.selected:
            excess = Excess.of(look.protocol)._replace(sign=1.0)
            excess = excess.continued(outcome.benchmark, outcome.factors)
            row = Row((outcome.series[look.selection.selected.index(pick)],), excess)
            times, values = load_row(inference.funnel.groups[0].panel.source.blobs, row)
            shown = spaced(len(times), _POINTS // 2)
            on.axes.plot(periods.moments(times[shown]), start + np.nancumsum(values)[shown], color=WINNER, zorder=4)
            return int(times[-1])
    return stamps.EARLIEST
