"""The list of datasets, and the timeline of one."""

from collections.abc import Iterator

from fastapi import APIRouter, Response

from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts.exposures import statuses
from trialbook.analysis.report import chronicle, listings
from trialbook.record.history import History, find, upto
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.server.api.access import Offset
from trialbook.server.web.charts.timeline import Lane, coverage
from trialbook.server.web.visits import Paged, Visitor

router = APIRouter(route_class=Paged)
PER_PAGE = 50


@router.get("/datasets")
def datasets_page(visit: Visitor, offset: Offset = 0) -> Response:
    history, at = visit.history, visit.at
    logs = [log for log in list(history.datasets.values()) if log.opening.position <= at]
    page = listings.page(logs, lambda log: listings.dataset_info(history, log, at), at, offset, PER_PAGE)
    return visit.page("datasets", page=page, per_page=PER_PAGE)


@router.get("/datasets/{name}")
def dataset_page(visit: Visitor, name: str, offset: Offset = 0) -> Response:
    """Linked datasets are the same data, so the timeline has their entries too."""
    history, at, log = visit.history, visit.at, find("dataset", name, visit.history.datasets)
    visit.require_recorded(f"Dataset {name!r}", log.opening.position)
    holdouts = statuses(history, name, at)
    positions = sorted(position for position in {*_events(history, name, at), *_firsts(holdouts)} if position <= at)
    page = listings.page(positions, lambda position: history.entries[position - 1], at, offset, PER_PAGE)
    return visit.page(
        "dataset",
        dataset=listings.dataset_info(history, log, at),
        holdouts=holdouts,
        chart=or_unavailable(lambda: coverage(list(_lanes(history, name, at, holdouts)))),
        lines=chronicle.lines(history, page.items, at),
        page=page,
        per_page=PER_PAGE,
    )


def _events(history: History, name: str, at: int) -> Iterator[int]:
    for log in map(history.datasets.__getitem__, history.linked(name, at)):
        yield from (entry.position for entry in (log.opening, *log.revisions))
        yield from (position for edge in log.edges for position in (edge.position, edge.ended) if position)
    family = {search.name: search for search in history.family(name, at)}
    for search in family.values():
        yield from (entry.position for entry in (search.opening, *search.amendments, *search.voids, *search.selections))
    for test in list(history.forward.values()):
        if test.search in family:
            yield from (entry.position for entry in (test.opening, *test.turns, test.end) if entry)
    yield from (log.id for log in list(history.placebos.values()) if log.opening.body.search in family)
    for holdout in history.sealed(name, at):
        outcomes = (history.outcomes.get(entry.position) for entry in holdout.exposures)
        rulings = (ruling for ruling in history.rulings if ruling.body.holdout == holdout.sealing.body.name)
        recorded = (holdout.sealing, holdout.deposit, *holdout.exposures, *outcomes, *rulings)
        yield from (entry.position for entry in recorded if entry)


def _firsts(holdouts: list[HoldoutStatus]) -> list[int]:
    """Each search's first leak of each kind into each holdout: one is enough to spend it."""
    leaks = (exposure for holdout in holdouts for exposure in reversed(holdout.exposures) if exposure.key)
    return list({(leak.holdout, leak.search, leak.kind): leak.id for leak in leaks}.values())


def _lanes(history: History, name: str, at: int, holdouts: list[HoldoutStatus]) -> Iterator[Lane]:
    for dataset in history.linked(name, at):
        for entry in upto(history.datasets[dataset].revisions, at):
            if entry.body.start and entry.body.end:
                yield Lane("revision", str(entry.position), [(entry.body.start, entry.body.end)])
    for log in history.family(name, at):
        if ranges := {dates for entry in upto(log.trials, at) for dates in entry.body.ranges}:
            yield Lane("search", log.name, ranges)
    yield from (Lane("holdout", holdout.name, [(holdout.start, holdout.end)]) for holdout in holdouts)
    for seen in {exposure.id: exposure for holdout in holdouts for exposure in holdout.exposures}.values():
        if seen.start and seen.end:
            yield Lane("exposure", str(seen.id), [(seen.start, seen.end)])
