"""The log with its checkpoint, and one entry with its proof."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse

from trialbook.analysis.report import chronicle, listings
from trialbook.errors import NotFoundError
from trialbook.record.encoding import FORMATS
from trialbook.record.entries import Body, Entry
from trialbook.record.history import History
from trialbook.record.signed_notes import encode
from trialbook.server.api.access import Offset
from trialbook.server.web.files import checkpoint_at, witnessing
from trialbook.server.web.visits import Paged, Typed, Visitor

router = APIRouter(route_class=Paged)
PER_PAGE = 50


@dataclass(frozen=True)
class Filters:
    kind: str = ""
    search: str = ""
    author: str = ""

    def positions(self, history: History, at: int) -> Sequence[int]:
        """Of the entries that pass, the newest first."""
        kind, search, author = self.kind, self.search.strip(), self.author.strip()

        def passes(entry: Entry[Body]) -> bool:
            named = kind in ("", entry.body.kind) and author in ("", entry.author)
            return named and (not search or chronicle.search_of(history, entry.body) == search)

        every = range(at, 0, -1)
        return (
            [number for number in every if passes(history.entries[number - 1])] if kind or search or author else every
        )


@router.get("/log")
def log_page(
    visit: Visitor, filters: Annotated[Filters, Depends()], entry: Typed = None, offset: Offset = 0
) -> Response:
    if entry is not None:
        return RedirectResponse(visit.url("log", entry), 303)
    history, at = visit.history, visit.at
    page = listings.page(
        filters.positions(history, at), lambda number: history.entries[number - 1], at, offset, PER_PAGE
    )
    return visit.page(
        "log",
        page=page,
        per_page=PER_PAGE,
        filters=filters,
        kinds=sorted(FORMATS),
        lines=chronicle.lines(history, page.items, at),
        checkpoint=checkpoint_at(visit, at),
    )


@router.get("/log/{number}")
def entry_page(visit: Visitor, number: int) -> Response:
    """Hashes are in base64, as the checkpoint has its root."""
    if not 0 < number <= visit.at:
        raise NotFoundError(f"There is no entry {number}: the log has {visit.at:,}.")
    (row,), tree = visit.project.log.entries(number - 1, number), visit.state.tree
    return visit.page(
        "entry",
        number=number,
        lines=chronicle.lines(visit.history, [visit.history.entries[number - 1]], visit.at),
        canonical=listings.log_entry(*row).canonical,
        leaf=encode(tree.leaf(number - 1)),
        proof=list(map(encode, tree.inclusion(number - 1, visit.at))),
        checkpoint=checkpoint_at(visit, visit.at),
        witnessing=witnessing(visit, number),
    )
