"""The fold from entries to a history.

A history only grows, and everything in it carries its position. So one history answers for every past
position, and a reader that stops at its own position is safe beside a writer.
"""

import difflib
from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, TypeVar, cast

from trialbook.errors import NotFoundError, VerificationError
from trialbook.record import entries as kinds
from trialbook.record.entries import Body, Entry
from trialbook.record.forward import Forward, ForwardEnd, ForwardReturns
from trialbook.record.forward_log import ForwardLog
from trialbook.record.placebo_log import PlaceboLog
from trialbook.record.placebos import Placebo, PlaceboRun
from trialbook.record.protocol import Protocol
from trialbook.record.rulings import Ruling
from trialbook.record.series import Series

B = TypeVar("B")
DECLARED, PARENT, IDENTICAL_SERIES = "a declared link", "a parent search", "an identical series"


def upto(entries: Sequence[Entry[B]], position: int) -> Sequence[Entry[B]]:
    return entries[: count_upto(entries, position)]


def count_upto(entries: Sequence[Entry[B]], position: int) -> int:
    return bisect_right(entries, position, key=lambda entry: entry.position)


def unknown(kind: str, name: str, names: Iterable[str]) -> str:
    """A sentence saying that nothing has this name, with near matches."""
    near = difflib.get_close_matches(name, list(names)[:2_000], cutoff=0.5)
    return f"There is no {kind} {name!r}." + (f" Did you mean {' or '.join(map(repr, near))}?" if near else "")


def find(kind: str, name: str, records: Mapping[str, B]) -> B:
    if name not in records:
        raise NotFoundError(unknown(kind, name, records), kind)
    return records[name]


@dataclass(eq=False)
class Edge:
    """One reason why two datasets are in one family, since `position` and until any ruling that `ended` it."""

    position: int
    to: str
    reason: str
    ended: int | None = None

    def holds(self, position: int) -> bool:
        return self.position <= position and (self.ended is None or position < self.ended)


@dataclass(eq=False)
class SearchLog:
    """One search's entries. `attempts[n]` is how many attempts its first n trial entries hold.

    `first_result` is the position of its first result, or 0 while it has none.
    """

    opening: Entry[kinds.Search]
    seed: int
    first_result: int = 0
    amendments: list[Entry[kinds.Amendment]] = field(default_factory=list)
    trials: list[Entry[kinds.Trial]] = field(default_factory=list)
    by_key: dict[str, list[Entry[kinds.Trial]]] = field(default_factory=dict)
    attempts: "array[int]" = field(default_factory=lambda: array("q", [0]))
    retractions: list[Entry[kinds.Retraction]] = field(default_factory=list)
    voids: list[Entry[kinds.Void]] = field(default_factory=list)
    notes: list[Entry[kinds.Note]] = field(default_factory=list)
    selections: list[Entry[kinds.Selection]] = field(default_factory=list)
    placebos: list[Entry[Placebo | PlaceboRun]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.opening.body.name

    @property
    def dataset(self) -> str:
        return self.opening.body.dataset

    def protocols(self, position: int) -> list[Entry[kinds.Search | kinds.Amendment]]:
        return [self.opening, *upto(self.amendments, position)]

    def protocol(self, position: int) -> Protocol:
        return self.protocols(position)[-1].body.protocol

    def steps(self, key: str, attempt: int, position: int) -> list[Entry[kinds.Trial]]:
        """An attempt's entries."""
        return [entry for entry in upto(self.by_key[key], position) if entry.body.attempt == attempt]

    def series(self, key: str, attempt: int, position: int) -> tuple[Series, ...]:
        """An attempt's series and its extensions."""
        return tuple(step.body.series for step in self.steps(key, attempt, position) if step.body.series)

    def marks(self, key: str, attempt: int, position: int) -> set[Hashable]:
        """What tells an attempt under any name: its own name, and the hash of its values at each length."""
        steps = (entry.body for entry in self.steps(key, attempt, position))
        hashes = (step.joined or step.series.values for step in steps if step.series and not step.series.constant)
        return {(self.name, key, attempt), *hashes}

    def voided(self, position: int) -> int:
        """The position of its last void, or 0."""
        count = count_upto(self.voids, position)
        return self.voids[count - 1].position if count else 0

    def withdrawals(self, pick: kinds.Pick, position: int) -> list[Entry[kinds.Retraction | kinds.Void]]:
        """The retractions and voids that cover an attempt."""
        began = next(step.position for step in self.by_key[pick.key] if step.body.attempt == pick.attempt)
        retractions = [entry for entry in upto(self.retractions, position) if entry.body.covers(pick.key, pick.attempt)]
        return [*retractions, *(void for void in upto(self.voids, position) if void.position > began)]

    def is_withdrawn(self, pick: kinds.Pick, position: int) -> bool:
        return any(self.withdrawals(part, position) for part in pick.parts)

    def changed(self, position: int) -> int:
        """The last position at which its protocol, trials or placebos changed."""
        logs: list[Sequence[Entry[Any]]] = [[self.opening], self.amendments, self.trials, self.retractions, self.voids]
        return max(log[count - 1].position for log in (*logs, self.placebos) if (count := count_upto(log, position)))


@dataclass(eq=False)
class HoldoutLog:
    sealing: Entry[kinds.Holdout]
    deposit: Entry[kinds.Deposit] | None = None
    exposures: list[Entry[kinds.Exposure]] = field(default_factory=list)


@dataclass(eq=False)
class DatasetLog:
    """`trials` and `selections` are those of all its searches, and `changes` the other entries that changed one."""

    opening: Entry[kinds.Dataset]
    revisions: list[Entry[kinds.Revision]] = field(default_factory=list)
    searches: list[SearchLog] = field(default_factory=list)
    holdouts: list[HoldoutLog] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    trials: list[Entry[kinds.Trial]] = field(default_factory=list)
    changes: list[Entry[Body]] = field(default_factory=list)
    selections: list[Entry[kinds.Selection]] = field(default_factory=list)
    first_result: int = 0

    def changed(self, position: int) -> int:
        """The last position at which one of its searches changed, or its links, or 0."""
        logs: list[Sequence[Entry[Any]]] = [self.trials, self.changes]
        entries = (log[count - 1].position for log in logs if (count := count_upto(log, position)))
        links = (at for edge in self.edges for at in (edge.position, edge.ended or 0) if at <= position)
        return max([0, *entries, *links])


class History:
    """One project's entries, indexed."""

    def __init__(self) -> None:
        self.entries: list[Entry[Body]] = []
        self.datasets: dict[str, DatasetLog] = {}
        self.searches: dict[str, SearchLog] = {}
        self.holdouts: dict[str, HoldoutLog] = {}
        self.outcomes: dict[int, Entry[kinds.Outcome]] = {}
        self.forward: dict[int, ForwardLog] = {}
        self.placebos: dict[int, PlaceboLog] = {}
        self.idempotent: dict[str, Entry[Body]] = {}
        self.blobs: dict[str, int] = {}
        self.rulings: list[Entry[Ruling]] = []
        self.linking: set[int] = set()  # The positions of the entries that linked datasets.
        self.holders: dict[str, str] = {}  # The first dataset to hold each series or revision, by its hash.

    @property
    def size(self) -> int:
        return len(self.entries)

    def has(self, kind: type, position: int) -> bool:
        return 0 < position <= self.size and isinstance(self.entries[position - 1].body, kind)

    def get(self, kind: type[B], position: int) -> Entry[B]:
        if not self.has(kind, position):
            raise NotFoundError(f"There is no {kind.__name__.lower()} {position}.", kind.__name__.lower())
        return cast(Entry[B], self.entries[position - 1])

    def forward_test(self, id: int) -> ForwardLog:
        if id not in self.forward:
            raise NotFoundError(f"There is no forward test {id}.", "id")
        return self.forward[id]

    def placebo(self, id: int) -> PlaceboLog:
        return self.placebos[self.get(Placebo, id).position]

    def linked(self, dataset: str, position: int, ever: bool = False) -> dict[str, Edge | None]:
        """The datasets that are the same data at `position`, or `ever` were, each with the edge that reached it."""
        found: dict[str, Edge | None] = {dataset: None}
        queue = deque([dataset])
        while queue:
            for edge in self.datasets[queue.popleft()].edges:
                if (edge.position <= position if ever else edge.holds(position)) and edge.to not in found:
                    found[edge.to] = edge
                    queue.append(edge.to)
        return found

    def same_data(self, dataset: str, position: int) -> list[DatasetLog]:
        return [self.datasets[name] for name in self.linked(dataset, position)]

    def family(self, dataset: str, position: int, ever: bool = False) -> list[SearchLog]:
        """The searches on the same data, in the order that they opened."""
        searches = (log for name in self.linked(dataset, position, ever) for log in self.datasets[name].searches)
        opened = (log for log in searches if log.opening.position <= position)
        return sorted(opened, key=lambda log: log.opening.position)

    def sealed(self, dataset: str, position: int) -> list[HoldoutLog]:
        """The holdouts on the same data, in the order that they were sealed."""
        holdouts = (log for name in self.linked(dataset, position) for log in self.datasets[name].holdouts)
        sealed = (log for log in holdouts if log.sealing.position <= position)
        return sorted(sealed, key=lambda log: log.sealing.position)

    def add(self, entry: Entry[Body], leaf: bytes) -> None:
        """Fold in the next entry, whose leaf hash is `leaf`."""
        try:
            self._index(entry, leaf)
        except (KeyError, NotFoundError):
            raise VerificationError(f"Entry {entry.position} names something that no earlier entry made.") from None
        for series in series_of(entry.body):
            self.blobs.setdefault(series.calendar, entry.position)
            self.blobs.setdefault(series.values, entry.position)
        if entry.idempotency_key:
            self.idempotent[entry.idempotency_key] = entry
        self.entries.append(entry)

    def _index(self, entry: Entry[Any], leaf: bytes) -> None:
        match body := entry.body:
            case kinds.Trial():
                self._add_trial(entry)
            case kinds.Dataset():
                self.datasets[body.name] = DatasetLog(entry)
            case kinds.Link():
                self._link(entry, body.dataset, body.to, DECLARED)
            case kinds.Revision():
                self.datasets[body.dataset].revisions.append(entry)
                self._hold(entry, body.dataset, "revision " + body.content_sha256, "an equal content hash")
            case kinds.Search():
                log = SearchLog(entry, seed=int.from_bytes(leaf[:6]))
                self._link_protocol(entry, log)
                self.datasets[body.dataset].searches.append(log)
                self.searches[body.name] = log
                self._change(entry, body.name)
            case kinds.Amendment():
                self._link_protocol(entry, self.searches[body.search])
                self._change(entry, body.search).amendments.append(entry)
            case kinds.Retraction():
                self._change(entry, body.search).retractions.append(entry)
            case kinds.Void():
                self._change(entry, body.search).voids.append(entry)
            case Ruling():
                self._rule(entry)
            case kinds.Note():
                self.searches[body.search].notes.append(entry)
            case kinds.Selection():
                self.searches[body.search].selections.append(entry)
                self.datasets[self.searches[body.search].dataset].selections.append(entry)
            case kinds.Holdout():
                self.holdouts[body.name] = HoldoutLog(entry)
                self.datasets[body.dataset].holdouts.append(self.holdouts[body.name])
            case kinds.Deposit():
                self.holdouts[body.holdout].deposit = entry
            case kinds.Exposure():
                self.holdouts[body.holdout].exposures.append(entry)
            case kinds.Outcome():
                self.outcomes[self.get(kinds.Exposure, body.exposure).position] = entry
            case Forward():
                self.forward[entry.position] = ForwardLog(entry, self.get(kinds.Selection, body.selection).body.search)
            case ForwardReturns():
                self.forward[body.forward].add(entry)
            case ForwardEnd():
                self.forward[body.forward].end = entry
            case Placebo():
                self._change(entry, body.search).placebos.append(entry)
                self.placebos[entry.position] = PlaceboLog(entry, leaf)
            case PlaceboRun():
                self.placebos[body.placebo].runs.append(entry)
                self._change(entry, self.placebos[body.placebo].opening.body.search).placebos.append(entry)

    def _change(self, entry: Entry[Body], search: str) -> SearchLog:
        """The search, for an entry that bears on its family's judgement."""
        log = self.searches[search]
        self.datasets[log.dataset].changes.append(entry)
        return log

    def _add_trial(self, entry: Entry[kinds.Trial]) -> None:
        trial, log = entry.body, self.searches[entry.body.search]
        for digest in trial.linking_hashes:
            self._hold(entry, log.dataset, digest, IDENTICAL_SERIES)
        if not trial.baseline:
            self._link_revision(entry, log, trial.revision)
        dataset = self.datasets[log.dataset]
        if not log.first_result and trial.has_result:
            log.first_result, dataset.first_result = entry.position, dataset.first_result or entry.position
        steps = log.by_key.setdefault(trial.key, [])
        log.attempts.append(log.attempts[-1] + all(step.body.attempt != trial.attempt for step in steps))
        log.trials.append(entry)
        dataset.trials.append(entry)
        steps.append(entry)

    def _link_protocol(self, entry: Entry[kinds.Search | kinds.Amendment], log: SearchLog) -> None:
        self._link_revision(entry, log, entry.body.protocol.revision)
        for parent in entry.body.protocol.parents:
            self._link(entry, log.dataset, self.searches[parent].dataset, PARENT)

    def _link_revision(self, entry: Entry[Body], log: SearchLog, revision: int | None) -> None:
        if revision:
            self._link(entry, log.dataset, self.get(kinds.Revision, revision).body.dataset, "a shared revision")

    def _hold(self, entry: Entry[Body], dataset: str, content: str, reason: str) -> None:
        self._link(entry, dataset, self.holders.setdefault(content, dataset), reason)

    def _link(self, entry: Entry[Body], one: str, other: str, reason: str) -> None:
        if one != other and reason not in self.reasons_linked(one, other):
            self.linking.add(entry.position)
            self.datasets[other].edges.append(Edge(entry.position, one, reason))
            self.datasets[one].edges.append(Edge(entry.position, other, reason))

    def reasons_linked(self, one: str, other: str) -> list[str]:
        """Why two datasets are now directly linked."""
        return [edge.reason for edge in self.datasets[one].edges if edge.to == other and edge.ended is None]

    def _rule(self, entry: Entry[Ruling]) -> None:
        for one, other in permutations(entry.body.datasets or (), 2):
            for edge in self.datasets[one].edges:
                if (edge.to, edge.reason, edge.ended) == (other, IDENTICAL_SERIES, None):
                    edge.ended = entry.position
        self.rulings.append(entry)


def series_of(body: Body) -> list[Series]:
    """The series that an entry names."""
    match body:
        case kinds.Trial(series=Series() as series) | PlaceboRun(series=series):
            return [series]
        case kinds.Search() | kinds.Amendment():
            benchmark = body.protocol.benchmark.series if body.protocol.benchmark else None
            return [*([benchmark] if benchmark else []), *(factor.series for factor in body.protocol.factors)]
        case ForwardReturns():
            return body.named
        case kinds.Outcome():
            against = [body.benchmark] if body.benchmark else []
            return [*body.series, *against, *(factor.series for factor in body.factors)]
    return []
