"""The dates that a dataset's revisions, searches, holdouts and looks cover."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.server.web.charts import periods
from trialbook.server.web.charts.canvas import FAMILY, PALE, SEALED, WINNER, Chart, canvas

_LANES = 24
_BARS: dict[str, dict[str, Any]] = {
    "revision": {"facecolor": PALE, "edgecolor": FAMILY},
    "search": {"facecolor": FAMILY},
    "holdout": periods.HOLDOUT | {"edgecolor": SEALED, "linewidth": 0.8},
    "exposure": {"facecolor": WINNER},
}


class Lane(NamedTuple):
    kind: Literal["revision", "search", "holdout", "exposure"]
    name: str
    start: str
    end: str


def coverage(lanes: Sequence[Lane]) -> Chart:
    if not lanes:
        raise UnavailableError("Nothing on this dataset has dates yet.")
    shown = lanes[-_LANES:]
    with canvas(height=0.7 + 0.3 * len(shown)) as on:
        for row, lane in enumerate(shown):
            span = periods.moments([stamps.first(lane.start), stamps.last(lane.end)])
            on.axes.fill_between(span, row - 0.28, row + 0.28, **_BARS[lane.kind])
        on.axes.set_yticks(range(len(shown)), [on.verbatim(f"{lane.kind.title()} {lane.name}", 24) for lane in shown])
        on.axes.set_ylim(len(shown) - 0.4, -0.6)
        on.axes.tick_params("y", length=0)
        on.axes.spines["left"].set_visible(False)
        on.axes.grid(axis="x")
        on.date_axis()
        which = f"the last {len(shown)} of {len(lanes):,} records" if len(shown) < len(lanes) else "each record"
        return on.chart(f"The dates in the data that {which} covers. A search that overlaps a holdout has seen it.")
