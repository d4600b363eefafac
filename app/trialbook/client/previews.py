"""Asking the ledger what trials would cost."""

from collections.abc import Iterable
from typing import Any

from trialbook.client.connection import Connection
from trialbook.record import stamps
from trialbook.record.series import Observations
from trialbook.schema.posts import Result
from trialbook.schema.previews import Preview


def ask(connection: Connection, results: Iterable[Result], **where: Any) -> list[str]:
    """A sentence or two for each dataset that these trials would merge, and each holdout that they would void."""
    reply = connection.post("/previews", where | _outline(results))
    return [f"{found.message} {found.remedy or ''}".strip() for found in Preview.model_validate_json(reply).warnings]


def _outline(results: Iterable[Result]) -> dict[str, Any]:
    spans, hashes, claimed, undated = set[tuple[str, str]](), set[str](), [], False
    for facts, values, calendar in results:
        observed = None if values is None else Observations.of(values, calendar)
        stated = [(facts.span.start, facts.span.end)] if facts.span else []
        spans.update(ranges := (observed.series.ranges if observed else []) + stated)
        undated |= not ranges and bool(observed or facts.summary or facts.score is not None)
        if observed and not (observed.series.constant or facts.baseline):
            hashes.add(observed.series.values)
        claimed += [facts.claimed_time] if facts.claimed_time else []
    return {
        "spans": [{"start": start, "end": end} for start, end in spans],
        "undated": undated,
        "claimed_time": min(claimed, key=stamps.first, default=None),
        "series": list(hashes),
    }
