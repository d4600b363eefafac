"""Stages, embargoes and holdouts on a date axis."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialbook.record import stamps
from trialbook.record.rules import Rule
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.server.web.charts.canvas import MUTED, SEALED, Canvas

HOLDOUT: dict[str, Any] = {"facecolor": "#fbf3d9", "edgecolor": "#dcc57e", "hatch": "///", "linewidth": 0}
EMBARGO: dict[str, Any] = {"color": "#7d8794", "linewidth": 0.8}
# A holdout further off than this many times the data's length would squeeze the curve out of sight.
_REACH = 1.0


def moments(micros: ArrayLike) -> Any:
    return np.clip(np.asarray(micros, np.int64), stamps.EARLIEST, stamps.LATEST).astype("datetime64[us]")


def _embargoes(rule: Rule, holdouts: Sequence[HoldoutStatus]) -> Iterator[tuple[int, int]]:
    for earlier, _ in pairwise(stage.window for stage in rule.stages if stage.window):
        yield earlier.last, earlier.last + rule.embargo_days * stamps.DAY
    for holdout in holdouts:
        first, last, days = stamps.first(holdout.start), stamps.last(holdout.end), holdout.embargo_days * stamps.DAY
        yield from ((first - days, first), (last, last + days))


def mark(on: Canvas, rule: Rule, holdouts: Sequence[HoldoutStatus], first: int, last: int) -> str:
    """Mark the periods near the dates from `first` to `last`, and return what a caption should add."""
    reach = max(int(_REACH * (last - first)), stamps.DAY)
    sealed = [(stamps.first(holdout.start), stamps.last(holdout.end)) for holdout in holdouts]
    near = [(start, end) for start, end in sealed if start < last + reach and end > first - reach]
    left = max(first - reach, min([first, *(start for start, _ in near)]))
    right = min(last + reach, max([last, first + 10**6, *(end for _, end in near)]))
    for start, end in near:
        on.axes.axvspan(*moments([start, end]), zorder=0, **HOLDOUT)
        _bracket(on, max(left, start), min(right, end), "Holdout", SEALED)
    embargoes = [span for span in _embargoes(rule, holdouts) if span[0] < min(span[1], right) and span[1] > left]
    for number, span in enumerate(embargoes):
        on.axes.axvspan(*moments(span), zorder=1.5, label=None if number else "Embargo", **EMBARGO)
    for number, stage in enumerate(rule.stages, 1):
        if stage.window and stage.window.first < right and stage.window.last > left:
            _bracket(on, max(left, stage.window.first), min(right, stage.window.last), f"Stage {number}", MUTED)
    on.axes.set_xlim(*moments([left, right]))
    return " A holdout lies beyond the dates shown." if len(near) < len(sealed) else ""


def _bracket(on: Canvas, start: int, end: int, label: str, colour: str) -> None:
    above: dict[str, Any] = {"transform": on.axes.get_xaxis_transform(), "color": colour, "clip_on": False}
    on.axes.plot(moments([start, end]), [1.02, 1.02], "|-", linewidth=1, markersize=5, scaley=False, **above)
    on.axes.text(moments((start + end) // 2), 1.045, label, ha="center", **above)
