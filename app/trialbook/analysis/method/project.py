"""A winner among the project's other families: twenty datasets are twenty chances."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from trialbook import stats
from trialbook.analysis.family.attempts import is_superseded
from trialbook.analysis.method.recorded import recorded
from trialbook.analysis.placebos import peeking
from trialbook.record.history import DatasetLog, History, SearchLog, upto

NOT_OUTSTANDING = "not_outstanding_in_project"


class AmongFamilies(NamedTuple):
    families: int
    adjusted_p: float


# From a search, a position and the primary p of its winner.
AcrossFamilies: TypeAlias = Callable[[History, SearchLog, int, float], AmongFamilies | None]


def not_adjusted(history: History, search: SearchLog, position: int, p: float) -> None:
    """Each family is judged as if it were the only one."""


def benjamini_hochberg(history: History, search: SearchLog, position: int, p: float) -> AmongFamilies:
    """Over the families that have a result. It reads only entries, so a bundle of one search replays."""
    others = [_latest_p(history, family, position) for family in _other_families(history, search, position)]
    return AmongFamilies(1 + len(others), float(stats.benjamini_hochberg([p, *others])[0]))


def _other_families(history: History, search: SearchLog, position: int) -> Iterator[list[DatasetLog]]:
    seen = set(history.linked(search.dataset, position))
    for dataset in list(history.datasets):
        if dataset not in seen:
            seen.update(history.linked(dataset, position))
            family = history.same_data(dataset, position)
            if any(0 < log.first_result <= position for log in family):
                yield family


def _latest_p(history: History, family: list[DatasetLog], position: int) -> float:
    """That of its latest selection, or 1. A p that cannot be trusted must not help another family to pass."""
    selections = [entry for log in family for entry in upto(log.selections, position)[-1:]]
    if not selections:
        return 1.0
    entry = max(selections, key=lambda entry: entry.position)
    log, decision = history.searches[entry.body.search], recorded(entry.body)
    if decision.primary_p is None or set(decision.blocked_by) - {NOT_OUTSTANDING}:
        return 1.0
    pick = entry.body.selected[0]
    rerun = any(is_superseded(log, part.key, part.attempt, position) for part in pick.parts)
    faulty = rerun or log.is_withdrawn(pick, position) or peeking.objections(history, log, pick, position)
    return 1.0 if faulty else decision.primary_p
