"""A heat map over the two parameters of a grid that take the most values."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.analysis.report.table import Table
from trialbook.analysis.series.panel import Excess
from trialbook.errors import UnavailableError
from trialbook.record.fields import identity
from trialbook.record.series import Floats
from trialbook.server.web import formats
from trialbook.server.web.charts.canvas import INK, WINNER, Canvas, Chart, canvas, require_drawable
from trialbook.stats.panel import Index

_MOST_VALUES = 1_000
_MOST_CELLS = 100
_MOST_PARAMETERS = 12
_CELLS_PER_TRIAL = 4
_CHARACTERS, _LINES = 32, 9
_BLANK: dict[str, Any] = {"fill": False, "hatch": "xxxx", "color": "#aab2bd", "linewidth": 0, "zorder": -1}


@dataclass(frozen=True)
class _Axis:
    """`places` has each attempt's index in `values`, or -1 if it lacks the parameter."""

    name: str
    values: list[Any]
    places: Index

    @classmethod
    def of(cls, name: str, params: list[dict[str, Any]]) -> "_Axis":
        identities = [identity(given[name]) if name in given else ... for given in params]
        found: dict[Hashable, Any] = {key: given.get(name) for key, given in zip(identities, params, strict=True)}
        found.pop(..., None)
        order = list(found)
        if all(isinstance(value, int | float) for value in found.values()):
            order.sort(key=found.__getitem__)
        place = {key: index for index, key in enumerate(order)}
        return cls(name, [found[key] for key in order], np.array([place.get(key, -1) for key in identities]))

    def pooled(self) -> "_Axis":
        """Neighbouring values share a cell where there are too many to see, which also bounds the picture's weight."""
        stride = -(-len(self.values) // _MOST_CELLS)
        return _Axis(self.name, self.values[::stride], self.places // stride)

    def ticks(self, on: Canvas, room: int) -> tuple[range, list[str]]:
        """At most `room` of them, evenly apart."""
        ticks = range(0, len(self.values), -(-len(self.values) // room))
        return ticks, list(
            map(on.verbatim, formats.shortened([formats.value(self.values[tick]) for tick in ticks], 12))
        )

    @property
    def room_across(self) -> int:
        """How many of its labels fit side by side."""
        return _CHARACTERS // (2 + min(13, max(len(formats.value(value)) for value in self.values)))


def _axes(table: Table) -> list[_Axis]:
    """The parameters that vary, the one with the most values first."""
    params = [attempt.trial.params for attempt in table.judgement.family.own]
    names = list(dict.fromkeys(name for given in params for name in given))[:_MOST_PARAMETERS]
    axes = [axis for name in names if 1 < len((axis := _Axis.of(name, params)).values) <= _MOST_VALUES]
    axes.sort(key=lambda axis: -len(axis.values))
    if len(axes) < 2:
        raise UnavailableError(f"It takes two parameters, each with 2 to {_MOST_VALUES:,} values.")
    space = table.judgement.family.protocol.space
    if len(axes[0].values) * len(axes[1].values) > _CELLS_PER_TRIAL * len(params) and not (space and space.grid):
        raise UnavailableError("The trials' parameters do not lie on a grid.")
    return axes


def _cells(table: Table, across: _Axis, down: _Axis, figures: Floats) -> Floats:
    """Each cell's best figure. A pruned trial's is of fewer dates, and would swamp the scale."""
    inference = table.judgement.inference
    merit = np.abs(figures) if inference.two_sided else Excess.of(inference.protocol).sign * figures
    completed = np.array([attempt.trial.status == "completed" for attempt in inference.family.own])
    known = np.flatnonzero(completed & np.isfinite(figures) & (across.places >= 0) & (down.places >= 0))
    if not len(known):
        raise UnavailableError("No completed trial on the grid has a result to show.")
    best_first = known[np.argsort(-merit[known], kind="stable")]
    places, first = np.unique((down.places * len(across.values) + across.places)[best_first], return_index=True)
    cells = np.full((len(down.values), len(across.values)), np.nan)
    cells.flat[places] = figures[best_first[first]]
    return cells


def heat_map(table: Table) -> Chart:
    (across, down, *rest), name = _axes(table), formats.figure_column(table)
    if across.room_across < len(across.values) <= _LINES and len(down.values) <= down.room_across:
        across, down = down, across
    pooling = " Neighbouring values share a cell, which shows their best." * (len(across.values) > _MOST_CELLS)
    across, down = across.pooled(), down.pooled()
    cells, winner = _cells(table, across, down, table.columns[name]), table.judgement.inference.winner
    require_drawable(cells.ravel())
    caption = f"{formats.LABELS[name]} by {across.name} and {down.name}"
    caption += f", at the best {' and '.join(axis.name for axis in rest)}." if rest else "."
    with canvas() as on:
        image = on.axes.imshow(cells, "Blues", origin="lower", aspect="auto", interpolation="none")
        on.figure.colorbar(image, label=formats.LABELS[name]).outline.set_visible(False)
        if np.isnan(cells).any():
            on.axes.axvspan(-0.5, len(across.values) - 0.5, label="No completed trial", **_BLANK)
        written = _write(on, cells, name)
        if winner is not None and min(place := (across.places[winner], down.places[winner])) >= 0:
            _ring(on, *place, written)
        on.axes.set_xticks(*across.ticks(on, across.room_across))
        on.axes.set_yticks(*down.ticks(on, _LINES))
        xlabel, ylabel = map(on.verbatim, formats.shortened([across.name, down.name], 22))
        on.axes.set(xlabel=xlabel, ylabel=ylabel)
        if on.axes.get_legend_handles_labels()[0]:
            on.legend()
        return on.chart(f"{caption}{pooling} Darker is higher. A lone peak is more often luck than a broad plateau is.")


def _write(on: Canvas, cells: Floats, name: str) -> bool:
    """Whether the figures fit in their cells, with the digits that tell them apart."""
    known = cells[np.isfinite(cells)].tolist()
    significant = formats.digits(known)
    widest = max(len(formats.figure(amount, name, significant)) for amount in known)
    if len(cells) > _LINES or cells.shape[1] * (widest + 1) > _CHARACTERS:
        return False
    dark = np.nanmin(cells) + 0.6 * (np.nanmax(cells) - np.nanmin(cells))
    for row, column in np.argwhere(np.isfinite(cells)):
        colour, text = (
            "white" if cells[row, column] > dark else INK,
            formats.figure(cells[row, column], name, significant),
        )
        on.axes.text(column, row, text, color=colour, ha="center", va="center")
    return True


def _ring(on: Canvas, column: int, row: int, around_cell: bool) -> None:
    if around_cell:
        on.axes.bar(column, 1, 1, row - 0.5, fill=False, edgecolor=WINNER, linewidth=2.5, label="Winner", clip_on=False)
    else:
        on.axes.plot(column, row, "*", color=WINNER, markersize=14, mec="white", label="Winner", clip_on=False)
