"""The placebos that a report shows."""

from collections.abc import Iterator

from trialbook.analysis.placebos import closing, peeking
from trialbook.analysis.placebos.readings import read
from trialbook.analysis.placebos.wording import reply
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.schema.placebos import Placebo
from trialbook.schema.replies import Finding
from trialbook.schema.reports import Report

# Findings that a later placebo can clear, so that a selection's recorded ones say nothing of today.
PASSING = (peeking.UNFINISHED, "look_ahead_in_search")


def shown(history: History, search: SearchLog, pick: Pick | None, position: int) -> list[Placebo]:
    """The search's own, and any other that bears on its winner, in the order that they were registered."""
    readings = [*peeking.bearing_on(history, search, pick, position), closing.deciding(history, search, pick, position)]
    of_winner = {reading.log.id for reading in readings if reading}
    logs = (log for log in list(history.placebos.values()) if log.id <= position)
    return [
        reply(read(history, log, position)).model_copy(update={"of_winner": log.id in of_winner, "pending": []})
        for log in logs
        if log.id in of_winner or log.opening.body.search == search.name
    ]


def finished_since(recorded: Report, now: list[Placebo]) -> Iterator[Finding]:
    """Whether a selection's verdict waited for a placebo that has now been run."""
    codes = {finding.code for finding in recorded.findings}
    before = {placebo.id: placebo.result for placebo in recorded.placebos}
    for placebo in now:
        declared = placebo.of == "search" and "placebo_not_run" in codes
        awaited = declared or before.get(placebo.id) == "unfinished"
        if awaited and placebo.of_winner and placebo.result not in ("unfinished", "look_ahead"):
            yield Finding(
                code="later_placebo", message=placebo.summary, remedy="Read the search's report, and select again."
            )
