"""The list of datasets, and the timeline of one."""

from collections.abc import Iterator
from itertools import chain

from fastapi import APIRouter, Response

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts.exposures import statuses
from trialbook.analysis.report import listings
from trialbook.record import stamps
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History, find, upto
from trialbook.schema.holdouts import Exposure, HoldoutStatus
from trialbook.server.api.access import Offset
from trialbook.server.web.charts.timeline import Lane, coverage
from trialbook.server.web.visits import Paged, Visitor

router = APIRouter(route_class=Paged)
PER_PAGE = 50


@router.get("/datasets")
def datasets_page(visit: Visitor, offset: Offset = 0) -> Response:
    history, at = visit.history, visit.state.size
    logs = [log for log in list(history.datasets.values()) if log.opening.position <= at]
    page = listings.page(logs, lambda log: listings.dataset_info(history, log, at), at, offset, PER_PAGE)
    return visit.page("datasets", page=page, per_page=PER_PAGE)


@router.get("/datasets/{name}")
def dataset_page(visit: Visitor, name: str, offset: Offset = 0) -> Response:
    """Linked datasets are the same data, so the timeline has their entries too."""
    history, at = visit.history, visit.state.size
    dataset = listings.dataset_info(history, find("dataset", name, history.datasets), at)
    holdouts = statuses(history, name, at)
    exposures = {it.id: it for holdout in holdouts for it in holdout.exposures}
    positions = sorted(it for it in {*_events(history, name, at), *_firsts(holdouts)} if it <= at)
    page = listings.page(positions, lambda position: position, at, offset, PER_PAGE)
    entries: list[Entry[Body]] = [history.entries[position - 1] for position in page.items]
    return visit.page(
        "dataset",
        dataset=dataset,
        holdouts=holdouts,
        exposures=exposures,
        chart=or_unavailable(lambda: coverage(list(_lanes(history, name, at, holdouts, exposures)))),
        entries=entries,
        page=page,
        per_page=PER_PAGE,
    )


def _events(history: History, name: str, at: int) -> Iterator[int]:
    for log in map(history.datasets.__getitem__, history.linked(name, at)):
        yield from (entry.position for entry in (log.opening, *log.revisions))
        yield from (edge.position for edge in log.edges)
    for search in history.family(name, at):
        yield from (entry.position for entry in (search.opening, *search.amendments, *search.selections))
    for holdout in history.sealed(name, at):
        outcomes = (history.outcomes.get(entry.position) for entry in holdout.exposures)
        yield from (it.position for it in (holdout.sealing, holdout.deposit, *holdout.exposures, *outcomes) if it)


def _firsts(holdouts: list[HoldoutStatus]) -> list[int]:
    """Each search's first leak of each kind into each holdout: one is enough to spend it."""
    leaks = (it for holdout in holdouts for it in reversed(holdout.exposures) if it.key)
    return list({(it.holdout, it.search, it.kind): it.id for it in leaks}.values())


def _lanes(
    history: History, name: str, at: int, holdouts: list[HoldoutStatus], exposures: dict[int, Exposure]
) -> Iterator[Lane]:
    for entry in chain.from_iterable(upto(history.datasets[it].revisions, at) for it in history.linked(name, at)):
        if entry.body.start and entry.body.end:
            yield Lane("revision", str(entry.position), entry.body.start, entry.body.end)
    for log in history.family(name, at):
        if ranges := {dates for entry in upto(log.trials, at) for dates in entry.body.ranges}:
            starts, ends = zip(*ranges, strict=True)
            yield Lane("search", log.name, min(starts, key=stamps.first), max(ends, key=stamps.last))
    yield from (Lane("holdout", it.name, it.start, it.end) for it in holdouts)
    yield from (Lane("exposure", str(it.id), it.start, it.end) for it in exposures.values() if it.start and it.end)
