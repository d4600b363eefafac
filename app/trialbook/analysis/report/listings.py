"""Searches and datasets as they stood at a position."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from trialbook.analysis.holdouts import exposures
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.record import stamps
from trialbook.record.encoding import parse_checked
from trialbook.record.entries import Entry, Revision, Trial
from trialbook.record.history import DatasetLog, History, SearchLog, count_upto, upto
from trialbook.record.series import Blobs
from trialbook.schema.catalogue import DatasetInfo, RevisionInfo, SearchInfo
from trialbook.schema.listings import SearchDetail, TrialSeries
from trialbook.schema.log import LogEntry
from trialbook.schema.replies import Page
from trialbook.stats.panel import Index

T = TypeVar("T")


def page(rows: Sequence[Any] | Index, show: Callable[[Any], T], position: int, offset: int, limit: int) -> Page[T]:
    items = [show(row) for row in rows[offset : offset + limit]]
    return Page(position=position, total=len(rows), offset=offset, items=items)


def natural(text: str) -> list[tuple[str, float]]:
    """A key that sorts the numbers in names by their value: 1, 2, 10."""
    return [(words, float(digits or "-inf")) for words, digits in re.findall(r"([^0-9]*)([0-9]+(?:\.[0-9]+)?|$)", text)]


def last_active(log: SearchLog, position: int) -> int:
    return max([log.changed(position), *(entry.position for entry in upto(log.selections, position)[-1:])])


def searches(history: History, position: int) -> list[SearchLog]:
    """The most recently active first."""
    opened = (log for log in list(history.searches.values()) if log.opening.position <= position)
    return sorted(opened, key=lambda log: -last_active(log, position))


def search_info(history: History, log: SearchLog, position: int) -> SearchInfo:
    return SearchInfo(
        id=log.opening.position,
        name=log.name,
        dataset=log.dataset,
        author=log.opening.author,
        opened=log.opening.time,
        last_activity=history.entries[last_active(log, position) - 1].time,
        attempts=log.attempts[count_upto(log.trials, position)],
        selections=[entry.position for entry in upto(log.selections, position)],
    )


def search_detail(history: History, log: SearchLog, position: int) -> SearchDetail:
    return SearchDetail(
        **dict(search_info(history, log, position)),
        protocol=log.protocol(position),
        holdouts=exposures.statuses(history, log.dataset, position, log.name),
    )


def revision_info(entry: Entry[Revision]) -> RevisionInfo:
    return RevisionInfo(id=entry.position, time=entry.time, **entry.body.model_dump(exclude={"kind"}))


def dataset_info(history: History, log: DatasetLog, position: int) -> DatasetInfo:
    name = log.opening.body.name
    return DatasetInfo(
        id=log.opening.position,
        name=name,
        revisions=list(map(revision_info, upto(log.revisions, position))),
        searches=[search.name for search in log.searches if search.opening.position <= position],
        holdouts=[holdout.sealing.body.name for holdout in history.sealed(name, position)],
        linked={other: edge.reason for other, edge in history.linked(name, position).items() if edge},
    )


def trial_series(history: History, id: int, position: int, blobs: Blobs) -> TrialSeries:
    trial = history.get(Trial, id).body
    parts = history.searches[trial.search].series(trial.key, trial.attempt, position)
    times, values = load_row(blobs, Row(parts, Excess()))
    dates = list(map(stamps.text, times.tolist())) if parts and parts[0].start else None
    return TrialSeries(search=trial.search, key=trial.key, attempt=trial.attempt, dates=dates, values=values.tolist())


def log_entry(position: int, leaf: bytes, data: bytes) -> LogEntry:
    entry = parse_checked(data, leaf, position)
    facts = {"kind": entry.body.kind, "time": entry.time, "author": entry.author}
    return LogEntry(position=position, leaf_hash=leaf.hex(), canonical=data.decode(), **facts)
