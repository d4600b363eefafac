"""The overview, put together, sorted and filtered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from trialbook.analysis.overview.attention import attention
from trialbook.analysis.report import listings
from trialbook.record.decisions import Verdict
from trialbook.record.history import History, count_upto
from trialbook.schema.overview import Candidate, Overview, Sort, Stage, summary_of

_STAGES = ("confirmed", "forward", "holdout", "selected", "exploring", "decayed")
_VERDICTS = ("confirmed", "significant", "needs_holdout", "not_significant", "not_confirmed", "unavailable")


def _budget(row: Candidate) -> float | None:
    """In the direction that was tested."""
    return None if row.budget is None else -row.budget if row.side == "less" else row.budget


# What each sort goes by, and whether its largest come first unless asked otherwise.
_SORTS: dict[Sort, tuple[Callable[[Candidate], Any], bool]] = {
    "stage": (lambda row: (_STAGES.index(row.stage), _VERDICTS.index(row.verdict)), False),
    "verdict": (lambda row: _VERDICTS.index(row.verdict), False),
    "budget": (_budget, True),
    "adjusted_p": (lambda row: row.adjusted_p, False),
    "search": (lambda row: listings.natural(row.search), False),
    "last_activity": (lambda row: row.last_activity, True),
}


@dataclass(frozen=True)
class View:
    """Which rows, in what order. A row is shown if it, or one of its near-duplicates, passes every filter."""

    sort: Sort = "stage"
    order: Literal["asc", "desc"] | None = None
    stage: Stage | Literal[""] = ""
    verdict: Verdict | Literal[""] = ""
    contains: str = ""

    @property
    def descending(self) -> bool:
        return self.order == "desc" if self.order else _SORTS[self.sort][1]

    def admits(self, row: Candidate) -> bool:
        wanted, texts = self.contains.strip().casefold(), (row.search, row.dataset, row.author, row.key or "")
        named = any(wanted in text.casefold() for text in texts)
        return named and self.stage in ("", row.stage) and self.verdict in ("", row.verdict)

    def arranged(self, rows: list[Candidate]) -> list[Candidate]:
        """Rows without a value come last, and ties go to the larger budget."""
        kept = [row for row in rows if any(map(self.admits, row.members))]
        for key, descending in (_SORTS["search"], _SORTS["budget"], (_SORTS[self.sort][0], self.descending)):
            valued = sorted((row for row in kept if key(row) is not None), key=key, reverse=descending)
            kept = [*valued, *(row for row in kept if key(row) is None)]
        return kept


def overview_of(history: History, rows: list[Candidate], position: int, now: str, view: View) -> Overview:
    logs = listings.searches(history, position)
    trials = sum(log.attempts[count_upto(log.trials, position)] for log in logs)
    return Overview(
        position=position,
        summary=summary_of(len(logs), trials, rows),
        searches=len(logs),
        trials=trials,
        stages={stage: sum(row.stage == stage for row in rows) for stage in get_args(Stage)},
        attention=attention(history, rows, position, now),
        candidates=view.arranged(rows),
    )
