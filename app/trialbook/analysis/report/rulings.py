"""Stewards' rulings, as findings in the reports that they affect."""

from collections.abc import Iterator

from trialbook.record.history import History, upto
from trialbook.record.rulings import Ruling
from trialbook.schema.replies import Finding


def findings(history: History, dataset: str, position: int, after: int = 0) -> Iterator[Finding]:
    linked = history.linked(dataset, position)
    for entry in upto(history.rulings, position):
        ruling = entry.body
        datasets = [history.holdouts[ruling.holdout].sealing.body.dataset] if ruling.holdout else ruling.datasets
        if entry.position > after and any(name in linked for name in datasets or ()):
            message = f"In entry {entry.position}, {entry.author!r} set aside {_subject(ruling)}: {ruling.reason}"
            yield Finding(code="ruling", message=message)


def _subject(ruling: Ruling) -> str:
    if ruling.datasets:
        return "the link that an identical series made between {!r} and {!r}".format(*ruling.datasets)
    whose = f" by trial {ruling.key!r}" * bool(ruling.key) + f" in search {ruling.search!r}" * bool(ruling.search)
    return f"the possible leaks of holdout {ruling.holdout!r}{whose}"
