"""Trials from before the ledger, checked and ready to post."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from trialbook.client import frames, trials
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.importers import Series, Table
from trialbook.record.fields import Span
from trialbook.record.series import Calendar
from trialbook.schema.posts import Result, blame


def calendar_of(dates: Any) -> Calendar:
    return Calendar.of(frames.as_times(dates))


@dataclass(frozen=True)
class Batch:
    """`notes` say what was read. `retractions` gives a reason for each key that must not win."""

    results: Sequence[Result]
    notes: Sequence[str] = ()
    benchmark: Series | None = None
    retractions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, span: Span | None = None) -> Self:
        """A file's trials. `span` is the dates that those without a series used."""
        calendars: dict[int, Calendar] = {}
        results = []
        for trial in table.trials:
            if trial.dates is not None and id(trial.dates) not in calendars:
                try:
                    calendars[id(trial.dates)] = calendar_of(trial.dates)
                except InvalidError as error:
                    raise blame(error, trial.key) from None
            calendar = calendars.get(id(trial.dates))
            facts = {"key": trial.key, "params": trial.params, "status": trial.status, "backfilled": True}
            facts["span"] = None if calendar else span
            if trial.status == "started":  # A figure that a running trial shows is not its result yet.
                results.append(trials.result(None, None, **facts))
            else:
                summary = trial.summary and asdict(trial.summary)
                results.append(trials.result(trial.values, calendar, **facts, summary=summary, score=trial.score))
        return cls(results, table.notes, table.benchmark)

    @property
    def measure(self) -> str | None:
        """What its summaries measure, if it has any."""
        summary = next((facts.summary for facts, _, _ in self.results if facts.summary), None)
        return None if summary is None else "returns" if summary.ic is None else "ic"

    def post(self, search: Search) -> int:
        """Count the entries that the trials add. Raises if any has to wait in the outbox."""
        before = search.details().attempts
        added = search.post(self.results)
        for key, reason in self.retractions.items():
            search.retract(key, reason)
        # Trials that waited out a short outage are not in the first count.
        return max(added, search.details().attempts - before)
