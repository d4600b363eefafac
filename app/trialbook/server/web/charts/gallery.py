"""A search's charts, drawn once and kept for as long as its judgement is."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.table import Table
from trialbook.errors import UnavailableError
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.replies import Unavailable
from trialbook.server.web.charts import equity, grid, luck, overfitting
from trialbook.server.web.charts.canvas import Chart

_DRAWN: WeakKeyDictionary[Description, dict[Hashable, Chart | Unavailable]] = WeakKeyDictionary()
_LOCK = threading.Lock()


def charts_of(description: Description, holdouts: Sequence[HoldoutStatus]) -> dict[str, Chart | Unavailable]:
    """By title. Holdouts and their results come after a judgement without changing it, so they are in the key."""
    table = description.table
    sealed = tuple((holdout.id, *(look.id for look in holdout.exposures if look.test)) for holdout in holdouts)
    charts: list[tuple[str, Callable[[], Chart], Hashable]] = [
        ("The winner against the best of noise", partial(luck.best_of_noise, table), None),
        ("All trials", partial(luck.all_trials, table), None),
        ("Best so far against luck", partial(luck.best_so_far, table), None),
        ("The winner's equity curve", partial(_winners_curve, holdouts, table), sealed),
        ("Overfitting", partial(overfitting.logits, description), None),
        ("In sample against out of sample", partial(overfitting.degradation, description), None),
        ("The parameter grid", partial(grid.heat_map, table), None),
    ]
    with _LOCK:
        drawn = _DRAWN.setdefault(description, {})
    for title, draw, key in charts:
        if (title, key) not in drawn:
            drawn[title, key] = or_unavailable(draw)
    return {title: drawn[title, key] for title, _, key in charts}


def _winners_curve(holdouts: Sequence[HoldoutStatus], table: Table) -> Chart:
    inference = table.judgement.inference
    if inference.winner is None:
        raise UnavailableError("There is no winner.")
    return equity.curve(inference, inference.winner, holdouts, combined=inference.funnel.combined)
