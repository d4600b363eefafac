"""A forward test over time: its evidence, what its Sharpe ratio could be, and its returns against the budget."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from trialbook.analysis.availability import or_unavailable
from trialbook.errors import UnavailableError
from trialbook.record import stamps
from trialbook.record.series import Floats
from trialbook.schema.forward import ForwardHistory
from trialbook.schema.headlines import number
from trialbook.schema.replies import Unavailable
from trialbook.server.web.charts import periods
from trialbook.server.web.charts.canvas import INK, MUTED, PALE, WINNER, Canvas, Chart, canvas, spaced

_POINTS = 500
# Evidence grows or shrinks without bound. Far from its threshold, how far no longer matters.
_LEAST_EVIDENCE, _MOST_EVIDENCE = 1e-3, 1e6
_DASHED: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}


class _Path:
    """A test's path at evenly spread dates, which keep the peak of its evidence."""

    def __init__(self, path: ForwardHistory) -> None:
        if len(path.dates) < 2:
            raise UnavailableError("It takes two returns that count.")
        self.whole, self.test = path, path.test
        self._shown = np.union1d(spaced(len(path.dates), _POINTS), [np.argmax(path.evidence)])
        self.dates = periods.moments([stamps.first(path.dates[index]) for index in self._shown])

    def of(self, values: Sequence[float | None]) -> Floats:
        return np.array(values, np.float64)[self._shown]


def charts_of(path: ForwardHistory) -> dict[str, Chart | Unavailable]:
    charts = {
        "Evidence against its threshold": _evidence,
        "What its Sharpe ratio could be": _confidence,
        "Returns against the budget": _returns,
    }
    return {title: or_unavailable(partial(_drawn, draw, path)) for title, draw in charts.items()}


def _drawn(draw: Callable[[Canvas, _Path], str], whole: ForwardHistory) -> Chart:
    path = _Path(whole)
    with canvas() as on:
        caption = draw(on, path)
        on.axes.grid(axis="y")
        on.date_axis()
        on.legend()
        return on.chart(caption)


def _evidence(on: Canvas, path: _Path) -> str:
    evidence = path.of(path.whole.evidence).clip(_LEAST_EVIDENCE, _MOST_EVIDENCE)
    on.axes.plot(path.dates, evidence, color=WINNER, label="Evidence")
    on.axes.step(path.dates, path.of(path.whole.threshold), where="post", label="Confirms", **_DASHED)
    on.axes.set(yscale="log", ylim=(min(evidence.min(), 1) / 1.5, None))
    on.axes.minorticks_off()
    on.axes.yaxis.set_major_formatter(lambda amount, _: number(amount))
    return (
        f"What one unit staked on the pick has become: now {number(path.test.evidence)}. Touching the dashed line, now "
        f"at {number(path.test.threshold)}, confirms it, however often anyone has checked."
    )


def _confidence(on: Canvas, path: _Path) -> str:
    test, (low, estimate, high) = path.test, map(path.of, (path.whole.low, path.whole.annual_sharpe, path.whole.high))
    if test.annual_sharpe is None or test.low is None or test.high is None:
        raise UnavailableError("There are too few returns for an interval.")
    budget = test.budget if test.side == "greater" else -test.budget
    on.axes.fill_between(path.dates, low, high, color=PALE, linewidth=0, label="90% band")
    on.axes.plot(path.dates, estimate, color=WINNER, label="So far")
    on.axes.axhline(budget, label="Budget", **_DASHED)
    on.axes.axhline(0, color=MUTED, linewidth=0.8)
    # The first days' band is too wide to show, and would flatten the rest.
    least, most = min(test.low, budget, 0), max(test.high, budget, 0)
    on.axes.set(ylabel="Annual Sharpe", ylim=(least - (most - least) / 2, most + (most - least) / 2))
    return (
        f"The Sharpe ratio so far, {test.annual_sharpe:.2f}, in a 90% confidence sequence: now {test.low:.2f} to "
        f"{test.high:.2f}. Nine times in ten, the band holds the truth on every date at once."
    )


def _returns(on: Canvas, path: _Path) -> str:
    on.axes.plot(path.dates, path.of(path.whole.total), color=WINNER, label="Forward")
    on.axes.plot(path.dates, path.of(path.whole.budgeted), label="Budget", **_DASHED)
    on.axes.axhline(0, color=MUTED, linewidth=0.8)
    of_ics = path.test.measure == "ic"
    on.axes.set(ylabel="Sum of IC" if of_ics else "Sum of returns")
    if not of_ics:
        on.percent_axis()
    return (
        f"The running sum of its {'IC' if of_ics else 'excess returns'}, and what the budget expected. Falling short "
        f"raises the decay alarm, which stands at {min(path.test.decay, 1):.0%}."
    )
