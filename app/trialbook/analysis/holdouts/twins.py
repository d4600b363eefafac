"""The leak through a twin: the same strategy, run on the sealed dates of data that moves with this one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from trialbook.analysis.holdouts.index import index_of
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.record import stamps
from trialbook.record.entries import Entry, Holdout, Selection, Trial
from trialbook.record.fields import identity
from trialbook.record.history import History, upto
from trialbook.record.series import Blobs, Floats, Series, Times

# Series this close share half of their variance. A fund and its future correlate above 0.95.
CLOSE = 0.7
# On this many dates, unrelated series are that close once in 7,000 times.
_MIN_SHARED = 24
# The ids of the trials that spoil a selection's look, given the log up to a position and any results of the look.
FindTwins: TypeAlias = Callable[[History, Holdout, Selection, int, Blobs, Sequence[Series]], list[int]]


def find(
    history: History, holdout: Holdout, selection: Selection, position: int, blobs: Blobs, results: Sequence[Series]
) -> list[int]:
    """The first twin of each pick that has one, among trials recorded before the holdout's first look.

    A pick is compared by its development series, and by its `results` on the sealed dates once there are any.
    A combined pick is compared member by member.
    """
    before = _first_look(history, holdout, position) or position
    alike: defaultdict[Hashable, list[Entry[Trial]]] = defaultdict(list)
    for entry in _on_other_data(history, holdout, before, position):
        for name in _names(entry.body):
            alike[name].append(entry)
    log, found = history.searches[selection.search], []
    picks = [(number, part) for number, pick in enumerate(selection.selected) for part in pick.parts]
    for number, pick in picks if alike else ():
        latest = log.steps(pick.key, pick.attempt, selection.at)[-1].body
        candidates = {entry.position: entry.body for name in _names(latest) for entry in alike[name]}
        own = [log.series(pick.key, pick.attempt, selection.at), tuple(results[number : number + 1])]
        dated = [load_row(blobs, Row(parts, Excess())) for parts in own if candidates and parts and parts[0].start]
        for id, trial in sorted(candidates.items()) if dated else ():
            other = _series(history, trial, before, blobs)
            if any(_is_close(series, other) for series in dated):
                found.append(id)
                break
    return list(dict.fromkeys(found))


def none(
    history: History, holdout: Holdout, selection: Selection, position: int, blobs: Blobs, results: Sequence[Series]
) -> list[int]:
    """Only trials on the same data are leaks."""
    return []


def _first_look(history: History, holdout: Holdout, position: int) -> int:
    """Its position, or 0. What ran after it cannot have shaped a selection that it froze."""
    looks = upto(history.holdouts[holdout.name].exposures, position)
    return next((entry.position for entry in looks if entry.body.selection), 0)


def _on_other_data(history: History, holdout: Holdout, before: int, position: int) -> Iterator[Entry[Trial]]:
    """One step of each attempt that ran on the sealed dates under a dataset that is not linked to this one."""
    linked, seen = history.linked(holdout.dataset, position), set()
    for dataset, table in list(index_of(history).footprints.items()):
        for trials in () if dataset in linked else table.touching(holdout, before):
            for entry in upto(trials, before):
                trial = entry.body
                if (
                    trial.ranges
                    and not trial.baseline
                    and (attempt := (trial.search, trial.key, trial.attempt)) not in seen
                ):
                    seen.add(attempt)
                    yield entry


def _names(trial: Trial) -> list[Hashable]:
    """Its key, and its parameters. Those that are text may only name the market, so they count if they are all."""
    numeric = {name: value for name, value in trial.params.items() if not isinstance(value, str)}
    return [trial.key, identity(numeric or trial.params)] if trial.params else [trial.key]


def _series(history: History, trial: Trial, position: int, blobs: Blobs) -> tuple[Times, Floats]:
    return load_row(blobs, Row(history.searches[trial.search].series(trial.key, trial.attempt, position), Excess()))


def _is_close(one: tuple[Times, Floats], other: tuple[Times, Floats]) -> bool:
    shared, here, there = np.intersect1d(_days(one[0], other[0]), _days(other[0], one[0]), return_indices=True)
    if len(shared) < _MIN_SHARED:
        return False
    left, right = one[1][here], other[1][there]
    return bool(np.ptp(left) and np.ptp(right) and abs(np.corrcoef(left, right)[0, 1]) >= CLOSE)


def _days(times: Times, other: Times) -> Times:
    """Two markets close at different hours, so series with one observation a day are matched by day."""
    days = [calendar - calendar % stamps.DAY for calendar in (times, other)]
    return days[0] if all(np.diff(calendar).all() for calendar in days) else times
