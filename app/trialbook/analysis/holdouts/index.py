"""What is kept between questions about one history's holdouts. Dropping it never changes an answer."""

import threading
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from trialbook.analysis.holdouts.footprints import Footprints
from trialbook.record.entries import Body, Trial
from trialbook.record.forward import Forward, ForwardReturns
from trialbook.record.history import History

T = TypeVar("T")
# Unless they link datasets, entries of these kinds cannot change who has seen a sealed range.
_IRRELEVANT = {
    "dataset", "revision", "search", "amendment", "selection", "note", "forward", "forward_end", "placebo",
    "placebo_run",
}  # fmt: skip
# Enough for every reader of a busy project to find the newest answers.
_ANSWERS = 256


class Index:
    def __init__(self) -> None:
        self.footprints: defaultdict[str, Footprints] = defaultdict(Footprints)
        self.settled: dict[Hashable, Any] = {}  # Facts about the past, which no later entry changes.
        self._lock = threading.Lock()
        self._size = 0
        self._changes = [0]
        self._followed: list[int] = []
        self._touching: dict[Hashable, bool] = {}  # By a trial's dataset and dates, as holdouts and links now stand.
        self._answers: OrderedDict[Hashable, Any] = OrderedDict()

    def catch_up(self, history: History) -> None:
        if self._size == history.size:
            return
        with self._lock:
            added, touched = history.entries[self._size :], set()
            for entry in added:
                if entry.position in history.linking or _is_relevant(entry.body):
                    self._changes.append(entry.position)
                    self._touching.clear()
                if isinstance(trial := entry.body, Trial):
                    dataset = history.searches[trial.search].dataset
                    touched.add(footprints := self.footprints[dataset])
                    footprints.add(cast(Any, entry))
                    if self._may_leak(history, dataset, trial, entry.position):
                        self._changes.append(entry.position)
                elif isinstance(entry.body, Forward):
                    self._followed.append(entry.position)
            for footprints in touched:
                footprints.publish()
            self._size += len(added)

    def _may_leak(self, history: History, dataset: str, trial: Trial, position: int) -> bool:
        if not (history.holdouts and ((ranges := trial.ranges) or trial.has_result)):
            return False
        if (key := (dataset, *ranges)) not in self._touching:
            sealed = [log.sealing.body for log in history.sealed(dataset, position)]
            touching = (holdout.overlaps(*dates) for holdout in sealed for dates in ranges)
            self._touching[key] = any(touching) if ranges else bool(sealed)
        return self._touching[key]

    def followed(self, position: int) -> int:
        """How many forward tests had opened."""
        return bisect_right(self._followed, position)

    def remembered(self, question: Hashable, position: int, answer: Callable[[], T]) -> T:
        """The same question has the same answer until an entry comes that could change it."""
        key = question, self._changes[bisect_right(self._changes, position) - 1]
        with self._lock:
            if key in self._answers:
                self._answers.move_to_end(key)
                return cast(T, self._answers[key])
        found = answer()
        with self._lock:
            self._answers[key] = found
            if len(self._answers) > _ANSWERS:
                self._answers.popitem(last=False)
        return found


def _is_relevant(body: Body) -> bool:
    """Forward returns that count bear only on a later look, which is itself a change."""
    if isinstance(body, ForwardReturns):
        return bool(body.earlier)
    return not isinstance(body, Trial) and body.kind not in _IRRELEVANT


_INDEXES: WeakKeyDictionary[History, Index] = WeakKeyDictionary()


def index_of(history: History) -> Index:
    index = _INDEXES.get(history) or _INDEXES.setdefault(history, Index())
    index.catch_up(history)
    return index


def drop(history: History) -> None:
    _INDEXES.pop(history, None)
