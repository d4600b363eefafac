"""The list of searches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Response

from trialbook.analysis.report import listings
from trialbook.analysis.report.assembly import report_of
from trialbook.schema.listings import SearchInfo
from trialbook.schema.reports import Report
from trialbook.server.api.access import At, Offset
from trialbook.server.report_cache import Job
from trialbook.server.web import formats
from trialbook.server.web.visits import Paged, Visit, Visitor, finished

router = APIRouter(route_class=Paged)
PER_PAGE = 25
# Well under what the cache of judgements keeps, or a list could evict its own rows and never finish.
JUDGED_TRIALS = 500_000


@dataclass(frozen=True)
class Row:
    """With no report, `state` says why."""

    info: SearchInfo
    state: str
    report: Report | None = None
    figure: str = ""


def _start(visit: Visit, searches: Sequence[SearchInfo], at: int) -> Iterator[tuple[str, Job]]:
    weight = 0
    for info in searches:
        if weight < JUDGED_TRIALS:
            yield info.name, (job := visit.judge(info.name, at))
            weight += job.weight


def _row(info: SearchInfo, job: Job | None, at: int) -> Row:
    if job is None or not job.future.done():
        return Row(info, "judging" if job else "open_it_to_judge")
    if job.future.exception():
        return Row(info, "analysis_failed")
    report = report_of(description := job.future.result(), at)
    return Row(info, report.verdict, report, formats.figure_column(description.table))


@router.get("")
def searches_page(visit: Visitor, position: At = None, offset: Offset = 0) -> Response:
    history, at = visit.history, visit.state.position(position)
    logs = listings.searches(history, at)
    page = listings.page(logs, lambda log: listings.search_info(history, log, at), at, offset, PER_PAGE)
    jobs = dict(_start(visit, page.items, at))
    finished(*jobs.values())
    rows = [_row(info, jobs.get(info.name), at) for info in page.items]
    pending = any(row.state == "judging" for row in rows)
    return visit.page("searches", at if pending else None, page=page, rows=rows, per_page=PER_PAGE)
