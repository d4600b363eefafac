"""Selections. Asking twice is choosing twice, unless a key or an expected position marks a retry."""

from dataclasses import dataclass

from trialbook.analysis.family import members
from trialbook.errors import ConflictError
from trialbook.record.entries import Selection
from trialbook.record.history import History, find
from trialbook.schema.posts import SelectionPost
from trialbook.server.drafts import Plan


@dataclass
class Choosing:
    """`id` is set when the request turns out to repeat a recorded selection."""

    search: str
    post: SelectionPost
    idempotency_key: str | None
    id: int = 0

    def is_new(self, history: History) -> bool:
        log, expected = find("search", self.search, history.searches), self.post.expect_position
        if earlier := history.idempotent.get(self.idempotency_key or ""):
            body = earlier.body
            if not isinstance(body, Selection) or (body.search, body.manual) != (self.search, self.post.manual):
                raise ConflictError("This Idempotency-Key was used for another request.", "Idempotency-Key")
            self.id = earlier.position
        elif expected:
            same = (
                entry for entry in log.selections if entry.body.manual == self.post.manual and entry.body.at >= expected
            )
            first = next((entry for entry in same if members.changed(history, log, entry.body.at) <= expected), None)
            self.id = first.position if first else 0
            if not first and (changed := members.changed(history, log, history.size)) > expected:
                raise ConflictError(
                    f"The family changed at position {changed}, after {expected}. Read the report again.",
                    "expect_position",
                )
        return not self.id

    def decide(self, body: Selection, history: History) -> Plan:
        return Plan([body] if self.is_new(history) else [])
