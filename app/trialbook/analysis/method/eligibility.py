"""Which attempts can win, before any rule ranks them."""

from collections.abc import Callable
from typing import TypeAlias

from trialbook.analysis.family.attempts import Attempt
from trialbook.analysis.family.members import Family

# For each of the judged search's attempts, why no rule may choose it, or None.
Eligibility: TypeAlias = Callable[[Family], list[str | None]]


def barred(attempt: Attempt) -> str | None:
    """Why an attempt can win under no rule, and by no one's choice."""
    trial = attempt.trial
    if trial.status != "completed":
        return "unfinished" if trial.status == "started" else trial.status
    if attempt.retracted or trial.baseline:
        return "retracted" if attempt.retracted else "a baseline"
    if attempt.superseded:
        return "superseded by a later attempt"
    return None if trial.has_result else "no result"


def on_any_revision(family: Family) -> list[str | None]:
    return list(map(barred, family.own))


def on_newest_revision(family: Family) -> list[str | None]:
    """Any attempt can win that ran on the newest revision for which the search has a result."""
    standing = (attempt.trial for attempt in family.own if not (attempt.trial.baseline or attempt.retracted))
    newest = max((trial.revision or 0 for trial in standing if trial.has_result), default=0)
    return [
        barred(attempt) or (None if (attempt.trial.revision or 0) == newest else "on a superseded revision")
        for attempt in family.own
    ]
