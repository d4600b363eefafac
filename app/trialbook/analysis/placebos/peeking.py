"""What the placebos of backtests hold against a pick."""

from collections.abc import Iterator

from trialbook.analysis.placebos import subjects
from trialbook.analysis.placebos.readings import Reading, read
from trialbook.analysis.placebos.wording import told
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.schema.replies import Finding

LOOK_AHEAD, UNFINISHED = "look_ahead", "placebo_unfinished"
RESUME = "Call search.placebo again with the same function, which goes on where it stopped."


def bearing_on(history: History, search: SearchLog, pick: Pick | None, position: int) -> list[Reading]:
    """Its own placebos, and any that found look-ahead in an attempt that it is made of."""
    found = []
    for log in subjects.registered(history, "backtest", search.dataset, position) if pick else ():
        if pick and subjects.shared_parts(history, log, search, pick.parts, position):
            reading = read(history, log, position)
            if reading.result == "look_ahead" or subjects.is_of(history, log, search, pick.parts, position):
                found.append(reading)
    return found


def objections(history: History, search: SearchLog, pick: Pick | None, position: int) -> list[Finding]:
    """Why no test of this pick can be believed. Every placebo counts, so a clean one undoes no other."""
    readings = bearing_on(history, search, pick, position)
    if caught := next((reading for reading in readings if reading.result == "look_ahead"), None):
        remedy = (
            "Find where it reads later data, void the search and run it again. If the profit is interest or carry, "
            "record the returns net of it."
        )
        return [Finding(code="look_ahead", message=told(caught), remedy=remedy)]
    waiting = (reading for reading in readings if reading.result == "unfinished")
    return [Finding(code="placebo_unfinished", message=told(reading), remedy=RESUME) for reading in waiting]


def look_ahead(history: History, search: SearchLog, pick: Pick, position: int) -> list[Finding]:
    """The look-ahead that was found in the pick, if any was."""
    return [finding for finding in objections(history, search, pick, position) if finding.code == LOOK_AHEAD]


def withheld(verdict: Verdict, objections: list[Finding]) -> Verdict:
    """A holdout would share the bug, so such a pick has no verdict, unless it failed even so."""
    return "unavailable" if objections and verdict in ("confirmed", "significant", "needs_holdout") else verdict


def suspicions(history: History, search: SearchLog, pick: Pick | None, position: int) -> Iterator[Finding]:
    """An attempt from before look-ahead was found in its search probably ran the same code."""
    if not pick or not history.placebos or bearing_on(history, search, pick, position):
        return
    began = min(search.steps(part.key, part.attempt, position)[0].position for part in pick.parts)
    for log in subjects.registered(history, "backtest", search.dataset, position):
        reading = read(history, log, position)
        if reading.terms.search == search.name and reading.result == "look_ahead" and began < reading.decided:
            yield Finding(
                code="look_ahead_in_search",
                message=f"Placebo {log.id} found look-ahead in {reading.terms.key!r}. The winner was recorded before "
                "that, and may share the bug.",
                remedy="Run a placebo of the winner, or void the search and run it again.",
            )
            return
