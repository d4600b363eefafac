"""Stewards' rulings, as findings in the reports that they affect."""

from collections.abc import Iterator

from trialbook.record.entries import Entry
from trialbook.record.history import History, upto
from trialbook.record.rulings import Ruling
from trialbook.schema.replies import Finding


def findings(history: History, dataset: str, position: int, after: int = 0) -> Iterator[Finding]:
    linked = history.linked(dataset, position)
    for entry in upto(history.rulings, position):
        ruling = entry.body
        datasets = [history.holdouts[ruling.holdout].sealing.body.dataset] if ruling.holdout else ruling.datasets
        if entry.position > after and any(name in linked for name in datasets or ()):
            yield told(entry)


def told(entry: Entry[Ruling]) -> Finding:
    message = f"In entry {entry.position}, {entry.author!r} set aside {subject(entry.body)}: {entry.body.reason}"
    return Finding(code="ruling", message=message)


def subject(ruling: Ruling) -> str:
    if ruling.datasets:
        return "the link that an identical series made between {!r} and {!r}".format(*ruling.datasets)
    whose = f" by trial {ruling.key!r}" * bool(ruling.key) + f" in search {ruling.search!r}" * bool(ruling.search)
    return f"the possible leaks of holdout {ruling.holdout!r}{whose}"
