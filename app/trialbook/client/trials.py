"""Trials on their way to the ledger."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import ValidationError

from trialbook.client import frames
from trialbook.client.params import jsonable
from trialbook.client.parcel import Parcel
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Calendar, Floats, check_shape, extremes
from trialbook.runners import in_process
from trialbook.schema.posts import Result, TrialFacts, blame, check_result, explain

_CHUNK_BYTES = 16 * 2**20
_CHUNK_TRIALS = 5_000


def as_span(span: Any) -> Span | None:
    """From a pair of dates, timestamps or ISO 8601 texts."""
    if span is None or isinstance(span, Span):
        return span
    pair = [span["start"], span["end"]] if isinstance(span, dict) else list(span)
    start, end = map(frames.as_stamp, pair)
    if stamps.first(start) > stamps.last(end):
        raise InvalidError("A span runs from its start to its end.", "span")
    return Span(start=start, end=end)


def result(values: Floats | None = None, calendar: Calendar | None = None, **facts: Any) -> Result:
    """A trial checked as the server will check it, so that a bad one never waits in the outbox."""
    try:
        checked = TrialFacts.model_validate({name: fact for name, fact in facts.items() if fact is not None})
        check_result(checked, values is not None)
        if values is not None:
            check_shape(values, calendar)
            extremes(values)
    except ValidationError as error:
        raise blame(explain(error.errors()[0]), str(facts.get("key"))) from None
    except InvalidError as error:
        raise blame(error, str(facts.get("key"))) from None
    return checked, values, calendar


def parcels(route: str, results: Iterable[Result]) -> Iterator[Parcel]:
    """Later ones are encoded while an earlier one is on its way."""
    from trialbook.schema import packing

    def pack(chunk: list[Result]) -> Parcel:
        return Parcel(route, packing.MEDIA_TYPE, packing.encode(chunk), len(chunk))

    return in_process(pack, ((chunk,) for chunk in packing.portions(results, _CHUNK_BYTES, _CHUNK_TRIALS)))


class Trial:
    """A running trial, from `search.trial`. What it records is posted when its block ends."""

    def __init__(self, facts: dict[str, Any], params: dict[str, Any]) -> None:
        self.key: str = facts["key"]
        self.params = params  # For the user's code, so with its secrets.
        self._facts = facts | {"status": "completed"}
        self._values: Floats | None = None
        self._calendar: Calendar | None = None

    def record(self, series: Any = None, *, dates: Any = None, summary: Any = None, score: float | None = None) -> None:
        """Set the result: a series (pandas, Polars or an array), a summary or a score. A trial has one."""
        if self._values is not None or self._facts.keys() & {"summary", "score"}:
            raise InvalidError(f"Trial {self.key!r} already has a result. Another result is another trial.", "values")
        values, calendar = (None, None) if series is None else frames.read_one(series, dates)
        stated = {name: jsonable(fact) for name, fact in (("summary", summary), ("score", score)) if fact is not None}
        result(values, calendar, **self._facts | stated)
        self._values, self._calendar = values, calendar
        self._facts |= stated

    def prune(self) -> None:
        """Mark it as stopped early. It counts, and cannot win."""
        self._facts["status"] = "pruned"

    def finished(self, failure: str | None) -> Result:
        if failure is not None:
            self._facts |= {"status": "failed", "error": failure}
        return result(self._values, self._calendar, **self._facts)
