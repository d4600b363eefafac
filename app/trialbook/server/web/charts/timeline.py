"""The dates that a dataset's revisions, searches, holdouts and looks cover."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.server.web import formats
from trialbook.server.web.charts import periods
from trialbook.server.web.charts.canvas import FAMILY, PALE, SEALED, WINNER, Chart, canvas

_LANES = 24
_LABEL = 14
_BARS: dict[str, dict[str, Any]] = {
    "revision": {"facecolor": PALE, "edgecolor": FAMILY},
    "search": {"facecolor": FAMILY},
    "holdout": periods.HOLDOUT | {"edgecolor": SEALED, "linewidth": 0.8},
    "exposure": {"facecolor": WINNER},
}


class Lane(NamedTuple):
    kind: Literal["revision", "search", "holdout", "exposure"]
    name: str
    ranges: Collection[tuple[str, str]]


def joined(ranges: Collection[tuple[str, str]]) -> list[tuple[int, int]]:
    """The first and last instants of each stretch that the ranges cover, in order."""
    stretches: list[tuple[int, int]] = []
    for first, last in sorted((stamps.first(start), stamps.last(end)) for start, end in ranges):
        if stretches and first <= stretches[-1][1] + 1:
            first, last = stretches[-1][0], max(last, stretches.pop()[1])
        stretches.append((first, last))
    return stretches


def coverage(lanes: Sequence[Lane]) -> Chart:
    if not lanes:
        raise UnavailableError("Nothing on this dataset has dates yet.")
    shown = lanes[-_LANES:]
    names = formats.shortened([lane.name for lane in shown], _LABEL)
    with canvas(height=0.6 + 0.26 * len(shown)) as on:
        for row, lane in enumerate(shown):
            bars = [(start, end - start) for start, end in periods.moments(joined(lane.ranges))]
            on.axes.broken_barh(bars, (row - 0.28, 0.56), **_BARS[lane.kind])
        labels = [on.verbatim(f"{lane.kind.title()} {name}") for lane, name in zip(shown, names, strict=True)]
        on.axes.set_yticks(range(len(shown)), labels)
        on.axes.set_ylim(len(shown) - 0.4, -0.6)
        on.axes.tick_params("y", length=0)
        on.axes.spines["left"].set_visible(False)
        on.axes.grid(axis="x")
        on.date_axis(most=4)
        which = f"the last {len(shown)} of {len(lanes):,} records" if len(shown) < len(lanes) else "each record"
        return on.chart(f"The dates in the data that {which} covers. A search that overlaps a holdout has seen it.")
