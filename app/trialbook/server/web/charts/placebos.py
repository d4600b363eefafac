"""The winner among its placebos."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from trialbook.analysis.availability import or_unavailable
from trialbook.errors import UnavailableError
from trialbook.schema.placebos import Placebo
from trialbook.schema.replies import Unavailable
from trialbook.server.web import formats
from trialbook.server.web.charts.canvas import FAMILY, MUTED, Chart, bins, canvas

_READINGS = {
    "backtest": "An honest backtest earns nothing on them, so they should lie around zero.",
    "search": "A real winner lies beyond nearly all of them.",
}


def charts_of(placebos: Sequence[Placebo]) -> dict[str, Chart | Unavailable]:
    """By title, for those that bear on the winner."""
    return {
        f"The winner among the runs of placebo {placebo.id}": or_unavailable(partial(_among_runs, placebo))
        for placebo in placebos
        if placebo.of_winner
    }


def _among_runs(placebo: Placebo) -> Chart:
    if not placebo.figures:
        raise UnavailableError("No run has finished.")
    edges, winner = bins(np.array(placebo.figures)), formats.figure(placebo.winner, placebo.unit)
    with canvas() as on:
        on.axes.stairs(np.histogram(placebo.figures, edges)[0], edges, fill=True, color=FAMILY, label="Placebo runs")
        on.axes.axvline(0, color=MUTED, linewidth=0.8)
        on.mark(placebo.winner, f"Real data {winner}")
        on.count_axis(formats.label(placebo.unit), "Runs")
        return on.chart(f"The {placebo.of}, rerun on data whose direction is random. {_READINGS[placebo.of]}")
