"""What forward tests have shown of a sealed range.

Returns that count are no leak for a selection that was recorded before the range began, since they cannot have shaped
it. Dates from before a test's opening are a backtest like any other.
"""

from collections.abc import Iterator

from trialbook.analysis.holdouts.index import index_of
from trialbook.record import stamps
from trialbook.record.entries import Holdout, Selection
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History, upto
from trialbook.schema.holdouts import Exposure


def _on_its_data(history: History, holdout: Holdout, tests: list[ForwardLog], position: int) -> list[ForwardLog]:
    tests = [log for log in tests if log.id <= position]
    linked = history.linked(holdout.dataset, position) if tests else {}
    return [log for log in tests if history.searches[log.search].dataset in linked]


def backtests(history: History, holdout: Holdout, position: int) -> Iterator[Exposure]:
    """For each test, its first post of dates from before its opening that reach into the range."""
    backdated = [log for log in list(history.forward.values()) if log.backdated]
    for log in _on_its_data(history, holdout, backdated, position):
        for entry in upto(log.backdated, position):
            if entry.body.earlier and any(holdout.overlaps(*dates) for dates in entry.body.earlier.ranges):
                facts = {"time": entry.time, "author": entry.author, "search": log.search, "key": log.opening.body.key}
                yield Exposure.model_validate({"id": entry.position, "kind": "leak", "holdout": holdout.name, **facts})
                break


def seen_by(history: History, holdout: Holdout, selection: int, look: int, position: int) -> int | None:
    """A forward test whose returns in the range, posted before the `look`, may have shaped this selection."""
    if stamps.first(history.get(Selection, selection).time) < stamps.first(holdout.start):
        return None
    settled = index_of(history).settled
    if (key := ("shown", holdout.name, look)) not in settled:
        settled[key] = [log for log in list(history.forward.values()) if _had_shown(log, holdout, look)]
    return next((log.id for log in _on_its_data(history, holdout, settled[key], position)), None)


def _had_shown(log: ForwardLog, holdout: Holdout, position: int) -> bool:
    latest = log.latest(position).body.reading.latest
    return bool(latest and holdout.overlaps(log.opening.body.terms.counts_from, latest))
