"""The placebos that a report shows."""

from trialbook.analysis.placebos import closing, peeking
from trialbook.analysis.placebos.readings import read
from trialbook.analysis.placebos.wording import reply
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog
from trialbook.schema.placebos import Placebo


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
