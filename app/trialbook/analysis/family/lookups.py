"""Finding attempts by their parameters, from the entries alone, so that it costs no analysis."""

from collections.abc import Iterator

from trialbook.analysis.family.attempts import gather
from trialbook.record.candidates import Speller
from trialbook.record.fields import Params, identity
from trialbook.record.history import History, SearchLog, upto
from trialbook.schema.lookups import Tried


def tried(history: History, log: SearchLog, params: Params, position: int) -> list[Tried]:
    """In any search on the same data, in the order that they began."""
    family = history.family(log.dataset, position)
    return sorted((row for member in family for row in _within(member, params, position)), key=lambda row: row.id)


def _within(log: SearchLog, params: Params, position: int) -> Iterator[Tried]:
    spelled = Speller(log.protocol(position).space).spell(params)
    # Comparing dictionaries is quick, but takes true for 1.
    keys = {entry.body.key for entry in upto(log.trials, position) if entry.body.params == spelled}
    attempts, _ = gather((entry.position, entry.body) for key in keys for entry in upto(log.by_key[key], position))
    for attempt in attempts:
        trial = attempt.trial
        if identity(trial.params) == identity(spelled):
            yield Tried(id=attempt.position, search=log.name, key=trial.key, attempt=trial.attempt, status=trial.status)
