"""A forward test, as the job that posts its returns sees it."""

import logging
from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from trialbook.client import backlog, postings
from trialbook.client.connection import Connection, path
from trialbook.client.outbox import Outbox
from trialbook.client.paging import every
from trialbook.client.parcel import Parcel
from trialbook.errors import UnreachableError
from trialbook.schema.forward import ForwardHistory, ForwardTest
from trialbook.schema.replies import Finding, Page

logger = logging.getLogger("trialbook")
# A job that never reads its replies must still hear of these.
_URGENT = ("forward_gap", "leak")
ROUTE = "/forward-tests"
_WAITING = Finding(
    code="waiting_in_outbox",
    message="The ledger is away, so these returns wait on disk, and the figures are the last that it gave.",
    remedy="They go with the next post, or with `trialbook sync`.",
)


class Forward:
    """Get one from `Book.follow`. `known` is the test as the ledger last described it."""

    def __init__(self, connection: Connection, selection: int, key: str | None = None) -> None:
        self._outbox = Outbox.of(connection, f"forward/{selection}/{key or ''}")
        try:
            self._learn(connection.post(ROUTE, {"selection": selection, "key": key}))
        except UnreachableError as away:
            try:
                self.known = ForwardTest.model_validate_json(self._outbox.remember(None) or b"")
            except ValidationError:
                raise away from None  # Only the ledger can open a test, since its clock decides what counts.

    def __repr__(self) -> str:
        return self.known.summary

    @property
    def id(self) -> int:
        return self.known.id

    @property
    def _route(self) -> str:
        return ROUTE + path(self.id)

    def record(
        self, series: Any, dates: Any = None, *, benchmark: Any = None, factors: Any = None, force: bool = False
    ) -> ForwardTest:
        """Post returns: today's, or the whole series so far. Only what the ledger lacks is sent.

        Give `benchmark` and `factors` if the search has them. `force` takes a value that looks like a mistake. If the
        ledger is away the returns wait in the outbox, and the reply is its last, with a finding that says so.
        """
        body = {**postings.body(self.known, series, dates, benchmark, factors), "force": force}
        reply = self._outbox.deliver(Parcel(f"{self._route}/returns", "application/json", to_json(body), trials=1))
        if reply is None:
            return self.known.model_copy(update={"findings": [*self.known.findings, _WAITING]})
        for finding in self._learn(reply).findings:
            if finding.code in _URGENT:
                logger.warning("%s %s", finding.message, finding.remedy or "")
        return self.known

    def status(self) -> ForwardTest:
        return self._learn(self._settled().get(self._route))

    def path(self) -> ForwardHistory:
        """The evidence, the confidence sequence and the returns against the budget, for each date."""
        return ForwardHistory.model_validate_json(self._settled().get(f"{self._route}/path"))

    def end(self, reason: str) -> ForwardTest:
        """Stop following. The test stays among the project's claims, with any verdict that it has reached."""
        return self._learn(self._settled().post(f"{self._route}/end", {"reason": reason}))

    def _settled(self) -> Connection:
        backlog.settle(self._outbox.connection)
        return self._outbox.connection

    def _learn(self, reply: bytes) -> ForwardTest:
        self.known = ForwardTest.model_validate_json(reply)
        self._outbox.remember(reply)
        return self.known


def forward_tests(connection: Connection) -> list[ForwardTest]:
    backlog.settle(connection)
    return every(Page[ForwardTest], partial(connection.get, ROUTE))
