"""A search's charts, drawn once and kept for as long as its judgement is."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

from trialbook.analysis.method.inference import attempt
from trialbook.analysis.report.table import Table
from trialbook.errors import UnavailableError
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.replies import Unavailable
from trialbook.server.web.charts import equity, grid, luck, overfitting
from trialbook.server.web.charts.canvas import Chart

_DRAWN: WeakKeyDictionary[Table, dict[Hashable, Chart | Unavailable]] = WeakKeyDictionary()
_LOCK = threading.Lock()


def charts_of(table: Table, holdouts: Sequence[HoldoutStatus]) -> dict[str, Chart | Unavailable]:
    """By title. Holdouts and their results come after a judgement without changing it, so they are in the key."""
    sealed = tuple((it.id, *(look.id for look in it.exposures if look.test)) for it in holdouts)
    charts: list[tuple[str, Callable[[Table], Chart], Hashable]] = [
        ("The winner against the best of noise", luck.best_of_noise, None),
        ("All trials", luck.all_trials, None),
        ("Best so far against luck", luck.best_so_far, None),
        ("The winner's equity curve", partial(_winners_curve, holdouts), sealed),
        ("Overfitting", overfitting.logits, None),
        ("In sample against out of sample", overfitting.degradation, None),
        ("The parameter grid", grid.heat_map, None),
    ]
    with _LOCK:
        drawn = _DRAWN.setdefault(table, {})
    for title, draw, key in charts:
        if (title, key) not in drawn:
            drawn[title, key] = attempt(partial(draw, table))
    return {title: drawn[title, key] for title, _, key in charts}


def _winners_curve(holdouts: Sequence[HoldoutStatus], table: Table) -> Chart:
    it = table.judgement.inference
    if it.winner is None:
        raise UnavailableError("There is no winner.")
    return equity.curve(it, it.winner, holdouts)
