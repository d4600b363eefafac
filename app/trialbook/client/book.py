"""One project of a ledger.

Each call imports its own models, since loading all of them and NumPy would more than double the time to connect.
"""

from __future__ import annotations

import logging
import os
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import httpx
from pydantic import TypeAdapter

from trialbook.client.connection import Connection, OnProgress, path
from trialbook.client.paging import every
from trialbook.client.progress import shown
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Verifier
from trialbook.schema.catalogue import DatasetInfo, RevisionInfo, SearchInfo
from trialbook.schema.replies import Page, Recorded

logger = logging.getLogger("trialbook")

if TYPE_CHECKING:
    from trialbook.audit.verify import Verified
    from trialbook.client.forward import Forward
    from trialbook.client.holdouts import Look, SharedLook
    from trialbook.client.overview import Overview
    from trialbook.client.reports import Selection
    from trialbook.client.search import Search
    from trialbook.schema.claims import Claim, Side
    from trialbook.schema.forward import ForwardTest
    from trialbook.schema.gate import Gate, Requirement
    from trialbook.schema.holdouts import Exposure, HoldoutStatus, SealedHoldout
    from trialbook.schema.log import LogEntry, Witnessing


def connect(
    url: str | None = None,
    key: str | None = None,
    project: str | None = None,
    *,
    timeout: float = 120.0,
    transport: httpx.BaseTransport | None = None,
) -> Book:
    """What is not given comes from TRIALBOOK_URL, TRIALBOOK_KEY and TRIALBOOK_PROJECT, or the local ledger."""
    return Book(Connection.of(url, key, project, timeout=timeout, transport=transport))


class Book:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.connection.close()

    def search(self, name: str, *, data: Any = None, reserve: Any = None, **protocol: Any) -> Search:
        """Open a search, which takes `dataset`, `periods_per_year` and the protocol's other fields.

        Opening it again with the same protocol, or with its name alone, returns it. `data` is the frame or
        file that the trials will use: its hash becomes their revision. `reserve=0.3` seals the last 30% of its dates
        as the holdout DATASET-reserve, unless the dataset has that already.
        """
        from trialbook.client import reserves
        from trialbook.client.protocols import terms
        from trialbook.client.revisions import revision_of
        from trialbook.client.search import Search

        search, posted = Search(self.connection, name), terms(protocol)
        reserved = None if reserve is None else reserves.reserved_span(reserve, data)
        dataset = protocol.get("dataset") if protocol else search.reopen()
        if data is not None and dataset:
            lineage: dict[str, Any] = {
                field: protocol[field] for field in ("new_dataset", "derived_from") if field in protocol
            }
            revision = revision_of(data, lineage)
            search.deliver(path("datasets", dataset, "revisions"), revision)
            search.revision = revision["content_sha256"]
        if protocol:
            search.space, search.direction = posted.get("space"), posted.get("direction", search.direction)
            search.learn(search.deliver("/searches", {"name": name, **posted, **reserves.as_field(reserved)}))
        elif reserved and dataset:
            self.reserve(dataset, reserved)
            search.reopen()
        if reserved and dataset:
            reserves.warn_if_other(reserved, dataset, search.guard.holdouts or [])
        return search

    def revision(self, dataset: str, data: Any, **facts: Any) -> RevisionInfo:
        """Record a frame or file as a revision, with `note`, `source`, `as_of`, `new_dataset` or `derived_from`."""
        from trialbook.client.revisions import revision_of

        return RevisionInfo.model_validate_json(
            self.connection.post(path("datasets", dataset, "revisions"), revision_of(data, facts))
        )

    def link(self, dataset: str, to: str, reason: str = "the same data") -> None:
        self.connection.post(path("datasets", dataset, "links"), {"to": to, "reason": reason})

    def reserve(self, dataset: str, reserve: Any, data: Any = None, **naming: Any) -> SealedHoldout:
        """Seal DATASET-reserve before the dataset has a result: (start, end), or the last share of its dates.

        Those are the dates of `data`, or else of its newest revision.
        """
        from trialbook.client import reserves
        from trialbook.schema.holdouts import SealedHoldout

        of_revision = data is None and isinstance(reserve, float)
        body = {"reserve": reserve} if of_revision else reserves.as_field(reserves.reserved_span(reserve, data))
        self.sync()  # A result that still waits came first.
        return SealedHoldout.model_validate_json(
            self.connection.post(path("datasets", dataset, "reserve"), {**body, **naming})
        )

    def seal(self, name: str, *, dataset: str, start: Any, end: Any, **terms: Any) -> SealedHoldout:
        """Seal dates, with `embargo_days`, `alpha`, `min_coverage`, `viewers` or `interim_looks`."""
        from trialbook.client.params import jsonable
        from trialbook.client.trials import as_span
        from trialbook.schema.holdouts import SealedHoldout

        body = {"name": name, "dataset": dataset, **jsonable(as_span((start, end))), **jsonable(terms)}
        sealed = SealedHoldout.model_validate_json(self.connection.post("/holdouts", body))
        if sealed.exposed and all(exposure.id < sealed.id for exposure in sealed.exposures):
            logger.warning("Holdout %r is exposed already, so a look at it will confirm nothing.", name)
        return sealed

    def deposit(self, holdout: str, data: bytes | str | os.PathLike[str]) -> None:
        content = data if isinstance(data, bytes) else Path(data).read_bytes()
        self.connection.request("PUT", path("holdouts", holdout, "data"), content=content)

    @overload
    def look(self, holdout: str, selection: Selection | int, look: int = 1, *, force: bool = False) -> Look: ...
    @overload
    def look(
        self, holdout: str, selection: Sequence[Selection | int], look: int = 1, *, force: bool = False
    ) -> SharedLook: ...
    def look(self, holdout: str, selection: Any, look: int = 1, *, force: bool = False) -> Look | SharedLook:
        """Spend a look on a selection, or on a list of them. Asking again for the same ones spends nothing.

        A look that would also spend a wider, overlapping holdout needs `force`.
        """
        from trialbook.client.holdouts import SharedLook, open_look

        self.sync()  # A leak that still waits must come before the look.
        shared = isinstance(selection, list | tuple)
        ids = [getattr(one, "id", one) for one in (selection if shared else [selection])]
        looks = open_look(self.connection, holdout, ids, look, force)
        return SharedLook(looks) if shared else looks[0]

    def exposure(self, id: int) -> Look:
        """A look that is already on the record."""
        from trialbook.client.holdouts import Look
        from trialbook.schema.holdouts import Exposure

        return Look(self.connection, Exposure.model_validate_json(self.connection.get(path("exposures", id))))

    def follow(self, selection: Selection | int, key: str | None = None) -> Forward:
        """Open a forward test of a selection's winner, or of the pick with this `key`. The same call finds it again."""
        from trialbook.client.forward import Forward

        return Forward(self.connection, selection if isinstance(selection, int) else selection.id, key)

    def forward_tests(self) -> list[ForwardTest]:
        from trialbook.client.forward import forward_tests

        return forward_tests(self.connection)

    def declare_exposure(self, holdout: str, reason: str) -> Exposure:
        from trialbook.schema.holdouts import Exposure

        reply = self.connection.post(path("holdouts", holdout, "exposures"), {"reason": reason})
        return Exposure.model_validate_json(reply)

    def ruling(self, reason: str, **subject: Any) -> Recorded:
        """As a steward, set aside the inferred link of two `datasets`, or the possible leaks of a `holdout`.

        `search` and `key` narrow the latter.
        """
        self.sync()  # A retraction that still waits must come first.
        return Recorded.model_validate_json(self.connection.post("/rulings", {"reason": reason, **subject}))

    def overview(
        self,
        position: int | None = None,
        *,
        html: str | Path | None = None,
        order: str | None = None,
        sort: str | None = None,
        stage: str | None = None,
        verdict: str | None = None,
        contains: str | None = None,
    ) -> Overview:
        """Every candidate strategy, and what needs attention. `html` also saves it as one self-contained file.

        `sort` is stage, verdict, budget, adjusted_p, search or last_activity.
        """
        from trialbook.client.overview import Overview

        view = {"sort": sort, "order": order, "stage": stage, "verdict": verdict, "contains": contains}
        self.sync()
        with shown(None) as progress:
            found = Overview.model_validate_json(self.connection.get("/overview", progress, position=position, **view))
        if html:
            self.connection.download("/overview.html", Path(html), None, position=found.position, **view)
        return found

    def claims(self, search: str | None = None) -> list[Claim]:
        """The project's looks and forward tests, one for each pick, in the order that they were opened."""
        from trialbook.schema.claims import Claim

        self.sync()
        return every(Page[Claim], partial(self.connection.get, "/claims"), search=search)

    def gate(
        self,
        selection: Selection | int,
        require: Requirement = "confirmed",
        max_alpha: float = 0.05,
        side: Side | None = None,
    ) -> Gate:
        """Whether a selection may be deployed, and why. The result is true if it passes."""
        from trialbook.schema.gate import Gate

        self.sync()
        route = path("selections", selection if isinstance(selection, int) else selection.id, "gate")
        return Gate.model_validate_json(self.connection.get(route, require=require, max_alpha=max_alpha, side=side))

    def selection(self, id: int) -> Selection:
        from trialbook.client.reports import Selection

        self.sync()
        return Selection.model_validate_json(self.connection.get(path("selections", id)))

    def searches(self) -> list[SearchInfo]:
        return every(Page[SearchInfo], partial(self.connection.get, "/searches"))

    def datasets(self) -> list[DatasetInfo]:
        return TypeAdapter(list[DatasetInfo]).validate_json(self.connection.get("/datasets"))

    def holdouts(self) -> list[HoldoutStatus]:
        from trialbook.schema.holdouts import HoldoutStatus

        self.sync()
        return TypeAdapter(list[HoldoutStatus]).validate_json(self.connection.get("/holdouts"))

    def entries(self, after: int = 0, limit: int = 100) -> Page[LogEntry]:
        from trialbook.schema.log import LogEntry

        return Page[LogEntry].model_validate_json(self.connection.get("/entries", offset=after, limit=limit))

    def checkpoint(self) -> str:
        """The newest checkpoint as a signed note, checked against the last one seen here."""
        return self.connection.get("/checkpoint").decode()

    def verifier_key(self) -> str:
        """The key that this machine has pinned for the ledger."""
        self.checkpoint()
        return str(self.connection.checkpoints.verifier)

    def log_key(self) -> str:
        """The same key under the name of this project's log, as other C2SP software needs."""
        return str(Verifier(self.connection.checkpoints.origin, Verifier.parse(self.verifier_key()).public))

    def witnessed(self, position: int | None = None) -> Witnessing:
        """By when witnesses had seen an entry, such as a selection's id, in the server's word."""
        from trialbook.schema.log import Witnessing

        return Witnessing.model_validate_json(self.connection.get("/witnessed", position=position))

    def sync(self, retry: bool = False, folder: str | Path | None = None) -> int:
        """Send every trial that waits for this project, or else those in `folder`, and count them."""
        from trialbook.client import backlog

        return backlog.settle(self.connection, retry, Path(folder) if folder else None)

    def export(self, out: str | Path, search: str | None = None, progress: OnProgress | None = None) -> Path:
        """Save a bundle: the whole log, with the series of one search's family or of all."""
        with shown(progress) as report:
            self.connection.download("/bundle", Path(out), report, search=search)
        return Path(out)

    def verify(
        self, keys: Sequence[str] = (), checkpoints: Mapping[str, str] | None = None, **witnesses: str | Sequence[str]
    ) -> Checkpoint:
        """Check the live log from its first entry: with the pinned key, unless `keys` are given.

        It takes `witnesses` and `retired_witnesses` as `trialbook.verify` does.
        """
        return self.audit(keys, checkpoints, **witnesses).checkpoint

    def audit(
        self, keys: Sequence[str] = (), checkpoints: Mapping[str, str] | None = None, **witnesses: str | Sequence[str]
    ) -> Verified:
        """`verify`, with all that it found. The series are not kept: to replay, export a bundle."""
        from trialbook.audit.verify import verify

        with tempfile.TemporaryDirectory() as folder:
            bundle = self.export(Path(folder) / "live log")
            return verify(bundle, keys or self.verifier_key(), checkpoints, self.connection.url, **witnesses)
