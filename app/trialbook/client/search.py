"""One search, as research code sees it."""

import logging
import uuid
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from trialbook.client import backlog, failures, frames, provenance, trials
from trialbook.client.connection import Connection, OnProgress, path
from trialbook.client.guard import Guard
from trialbook.client.outbox import Outbox
from trialbook.client.paging import every
from trialbook.client.params import default_key, jsonable, name_columns
from trialbook.client.parcel import Parcel
from trialbook.client.placebos import running
from trialbook.client.placebos.data import PlaceboData
from trialbook.client.progress import shown
from trialbook.client.protocols import terms
from trialbook.client.reports import Report, Selection, Trials
from trialbook.errors import InvalidError, UnreachableError
from trialbook.record.placebos import DataKind, Subject
from trialbook.schema.claims import Plan
from trialbook.schema.listings import RecordedTrials, SearchDetail, TrialSeries
from trialbook.schema.lookups import Tried
from trialbook.schema.placebos import Placebo
from trialbook.schema.posts import Result
from trialbook.schema.replies import Page, Progress
from trialbook.schema.reports import Extra, StageReport, TrialRow

logger = logging.getLogger("trialbook")
_PAGE = 5_000
# A run reads these routes as it goes, and other searches must not hold it up. Every other one may judge.
_UNJUDGED = ("", "/trials")
_STAGES_PAGE = 100


class Search:
    """Get one from `Book.search`. It may be shared between threads and sent to other processes."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self.revision: int | str | None = None
        self.direction = "greater"
        self.space: dict[str, Any] | None = None
        self._route = path("searches", name)
        self._outbox, self.guard = Outbox.of(connection, name), Guard()
        self._code_version = provenance.code_version()

    @property
    def _connection(self) -> Connection:
        """Held by the outbox alone, which keeps the key out of a pickle."""
        return self._outbox.connection

    def deliver(self, route: str, body: Mapping[str, Any]) -> bytes | None:
        """Post JSON in order with this search's trials. None if it has to wait in the outbox."""
        return self._outbox.deliver(Parcel(route, "application/json", to_json(body)))

    def learn(self, reply: bytes | None) -> SearchDetail | None:
        """Take in the ledger's description of the search, or while it is away, the last one seen here."""
        if not (description := self._outbox.remember(reply)):
            return None
        try:
            known = SearchDetail.model_validate_json(description)
        except ValidationError:
            if reply:
                raise
            return None  # The copy on disk was cut short, as by a power cut.
        self.guard.holdouts, self.direction = known.holdouts, known.protocol.direction
        self.space = known.protocol.space.model_dump() if known.protocol.space else None
        return known

    def reopen(self) -> str:
        """Find a search that is open already, and return its dataset."""
        known = self._refresh() or self.learn(self._read())
        assert known
        return known.dataset

    def details(self) -> SearchDetail:
        return SearchDetail.model_validate_json(self._read())

    def development(self, data: Any, dates: Any = None, *, spent: bool = False) -> Any:
        """`data` without the sealed dates and their embargo. `spent` lets in holdouts that are used up."""
        self._refresh()
        return self.guard.development(data, dates, spent)

    @contextmanager
    def trial(
        self,
        params: Mapping[str, Any],
        *,
        key: str | None = None,
        span: Any = None,
        error_text: bool = False,
        **facts: Any,
    ) -> Iterator[trials.Trial]:
        """Register a trial, run the block, and record how it ended. An exception or Ctrl-C is a failure.

        A failure records the exception's type and place, and with `error_text` its message too.
        `facts` are other fields of a trial, such as `parents`, `baseline` or `revision`.
        """
        recorded, stated = jsonable(params), trials.as_span(span)
        facts = {"key": key or default_key(recorded), "params": recorded, "span": stated, **facts}
        self.guard.check(stated)
        self.post([trials.result(**facts, status="started")])
        self.guard.check(stated)  # The reply may have told of a new holdout.
        trial = trials.Trial(facts, jsonable(params, hide=False))
        try:
            yield trial
        except BaseException as error:
            self.post([trial.finished(failures.describe(error, error_text))])
            raise
        self.post([trial.finished(None)])

    def record_many(
        self,
        data: Any,
        params: Any = None,
        *,
        dates: Any = None,
        span: Any = None,
        progress: OnProgress | None = None,
        **facts: Any,
    ) -> int:
        """Record a table with dates down and trials across, and return how many entries that added.

        `params` is a list in the columns' order, or a mapping from their labels.
        """
        columns, stated = frames.read(data, dates), trials.as_span(span)
        named = name_columns(columns, params, self.space)
        if repeated := [key for key, count in Counter(key for key, _ in named).items() if count > 1]:
            raise InvalidError(f"Two columns are both trial {repeated[0]!r}.", "key", repeated[0])
        if not columns.calendar and not stated:
            self.guard.check(None)
        results = [
            trials.result(values, columns.calendar, key=key, params=column_params, span=stated, **facts)
            for (key, column_params), values in zip(named, columns.values, strict=True)
        ]
        return self.post(results, progress)

    def post(self, results: Sequence[Result], progress: OnProgress | None = None) -> int:
        """Send checked trials in order, and count the entries added. Those that have to wait are not counted."""
        added = done = 0
        with shown(progress) as report:
            for parcel in trials.parcels(f"{self._route}/trials?next_attempt=true", map(self._stamped, results)):
                if reply := self._outbox.deliver(parcel):
                    added += self._heed(RecordedTrials.model_validate_json(reply))
                if (done := done + parcel.trials) < len(results):
                    report(Progress(step="recording", done=done, total=len(results)))
        return added

    def _stamped(self, result: Result) -> Result:
        """With the data's revision, the code's commit, and for an undated result, the development data's span."""
        facts, values, calendar = result
        undated = not calendar and (values is not None or facts.summary or facts.score is not None)
        length = len(values) if values is not None else facts.summary.observations if facts.summary else 0
        known = {
            "revision": self.revision,
            "code_version": None if facts.backfilled else self._code_version,
            "span": self.guard.span_of(length) if undated and not facts.backfilled else None,
        }
        update = {name: fact for name, fact in known.items() if fact and not getattr(facts, name)}
        return facts.model_copy(update=update) if update else facts, values, calendar

    def _heed(self, reply: RecordedTrials) -> int:
        for leak in reply.leaks[:1]:
            how = "reached into" if leak.kind == "leak" else "has no dates, and may have used"
            logger.warning("Trial %r %s holdout %r, which is now exposed.", leak.key, how, leak.holdout)
        for key in reply.superseded[:1]:
            logger.warning(
                "Trial %r repeats a result that a later attempt superseded, so it cannot win. To go back to it, record "
                "it with the next attempt=, or void the search and run it again.",
                key,
            )
        if self.guard.holdouts is None or reply.sealed != [holdout.name for holdout in self.guard.holdouts]:
            self._refresh()
        return reply.added

    def _refresh(self) -> SearchDetail | None:
        try:
            self._outbox.flush()
            return self.learn(self._connection.send("GET", self._route).content)
        except UnreachableError:
            return self.learn(None)

    def _read(self, route: str = "", progress: OnProgress | None = None, **query: Any) -> bytes:
        if route not in _UNJUDGED:
            backlog.settle(self._connection)
        self._outbox.flush()
        with shown(progress) as report:
            return self._connection.get(self._route + route, report, **query)

    def report(
        self, position: int | None = None, include: Iterable[Extra] = (), progress: OnProgress | None = None
    ) -> Report:
        """The verdict on the whole family, now or at a past position."""
        extras = [include] if isinstance(include, str) else list(include)
        return Report.model_validate_json(self._read("/report", progress, position=position, include=extras or None))

    def plan(
        self, annual_sharpe: float | None = None, years: float | None = None, progress: OnProgress | None = None
    ) -> Plan:
        """What the next unspent holdout can show, or one of `years`. By default, of the Sharpe net of selection."""
        return Plan.model_validate_json(self._read("/plan", progress, annual_sharpe=annual_sharpe, years=years))

    def trials(self, limit: int | None = None, progress: OnProgress | None = None, **query: Any) -> Trials:
        """The attempts with their statistics. `query` takes `sort`, `order`, `status`, `contains` and `position`."""
        backlog.settle(self._connection)
        return self.recorded(limit, progress, **query)

    def recorded(self, limit: int | None = None, progress: OnProgress | None = None, **query: Any) -> Trials:
        """As `trials`, to see what the ledger holds: other searches' waiting trials are not sent first."""
        return Trials(every(Page[TrialRow], partial(self._read, "/trials", progress), _PAGE, limit, **query))

    def tried(self, params: Mapping[str, Any]) -> list[Tried]:
        """The attempts with exactly these parameters, in any search on the same data. Nothing is judged."""
        self._outbox.flush()
        reply = self._connection.post(f"{self._route}/lookups", {"params": jsonable(params)})
        return TypeAdapter(list[Tried]).validate_json(reply)

    def stages(self, position: int | None = None) -> list[StageReport]:
        """Every stage or fold with all its survivors. A walk-forward rule's report shows only the last folds."""
        return every(Page[StageReport], partial(self._read, "/stages", None), _STAGES_PAGE, position=position)

    def series(self, trial: TrialRow) -> TrialSeries:
        return TrialSeries.model_validate_json(self._connection.get(path("trials", trial.id, "series")))

    def select(self, expect_position: int | None = None, manual: Mapping[str, Any] | None = None) -> Selection:
        """Record the rule's choice, or with `manual={"key", "reason", "code" or "code_sha256"}` a person's."""
        self.report()  # Polls through the long part, so that the write finds it done.
        body, once = ({"expect_position": expect_position, "manual": manual}, {"Idempotency-Key": uuid.uuid4().hex})
        return Selection.model_validate_json(self._connection.post(f"{self._route}/selections", body, headers=once))

    def placebo(
        self,
        function: running.Function,
        data: Any,
        *,
        of: Subject = "backtest",
        kind: DataKind | None = None,
        keep: Iterable[Hashable] = (),
        asset: Hashable | None = None,
        dates: Any = None,
        carry: float | None = None,
        runs: int | None = None,
        selection: Selection | int | None = None,
        pool: Executor | None = None,
        progress: OnProgress | None = None,
    ) -> Placebo:
        """Rerun `function(data)`, which gives the winner's series, on data whose direction has been randomised.

        Profit beyond the annual rate `carry` means `.look_ahead`. With `of="search"` the function runs the whole search
        that the protocol declared. The same call resumes it. `kind`, `keep`, `asset` and `dates` are `PlaceboData`'s.
        """
        winner = self.report(progress=progress).winner
        id = selection if selection is None or isinstance(selection, int) else selection.id
        if id is not None:
            winner = Selection.model_validate_json(self._connection.get(path("selections", id))).report.winner
        self._refresh()
        data, dates = running.unsealed(self.guard, winner, data, dates)
        source = PlaceboData(data, kind, keep=keep, asset=asset, dates=dates)
        stated = jsonable({"of": of, "carry": carry, "runs": runs, "selection": id})
        with shown(progress) as shown_progress:
            return running.run(self._connection, self.name, function, data, source, stated, pool, shown_progress)

    def amend(self, reason: str, **changes: Any) -> None:
        self.deliver(f"{self._route}/amendments", {"reason": reason, "changes": terms(changes)})
        self._refresh()

    def retract(self, key: str, reason: str, attempt: int | None = None) -> None:
        self.deliver(f"{self._route}/retractions", {"key": key, "reason": reason, "attempt": attempt})

    def void(self, reason: str) -> None:
        """Retract every attempt so far, after a bug that they share. They still count, and their reruns can win."""
        self.deliver(f"{self._route}/voids", {"reason": reason})

    def note(self, text: str, key: str | None = None) -> None:
        self.deliver(f"{self._route}/notes", {"text": text, "key": key})
