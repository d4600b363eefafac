"""The leak through a twin: the same strategy, run on the sealed dates of data that moves with this one."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from trialbook.analysis.holdouts.index import index_of
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.record import stamps
from trialbook.record.entries import Entry, Holdout, Selection, Trial
from trialbook.record.fields import identity
from trialbook.record.history import History, upto
from trialbook.record.series import Blobs, Floats, Series, Times

# A fund and its future correlate above 0.95, and one rule on two stocks or sectors seldom above 0.7.
CLOSE = 0.8
# On this many dates, unrelated series are that close once in 40,000 times.
_MIN_SHARED = 20


def find(
    history: History, holdout: Holdout, selection: Selection, before: int, blobs: Blobs, results: Sequence[Series] = ()
) -> list[int]:
    """The first twin of each pick that has one, among trials recorded before position `before`.

    A pick is compared by its development series, and by its `results` on the sealed dates once there are any.
    """
    log, found = history.searches[selection.search], []
    elsewhere = list(_on_other_data(history, holdout, before))
    for number, pick in enumerate(selection.selected if elsewhere else ()):
        trial = [
            entry.body for entry in upto(log.by_key[pick.key], selection.at) if entry.body.attempt == pick.attempt
        ][-1]
        own = [log.series(pick.key, pick.attempt, selection.at), tuple(results[number : number + 1])]
        dated = [load_row(blobs, Row(parts, Excess())) for parts in own if parts and parts[0].start]
        settings = _settings(trial)
        for entry in elsewhere if dated else ():
            if entry.body.key == trial.key or (settings and _settings(entry.body) == settings):
                other = _series(history, entry.body, before, blobs)
                if any(_is_close(series, other) for series in dated):
                    found.append(entry.position)
                    break
    return found


def _on_other_data(history: History, holdout: Holdout, before: int) -> Iterator[Entry[Trial]]:
    """One step of each attempt that ran on the sealed dates under a dataset that is not linked to this one."""
    linked, seen = history.linked(holdout.dataset, history.size), set()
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


def _settings(trial: Trial) -> Hashable:
    """Its parameters but for those that are text, which may only name the market. All of them if that leaves none."""
    numeric = {name: value for name, value in trial.params.items() if not isinstance(value, str)}
    return identity(numeric or trial.params)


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
