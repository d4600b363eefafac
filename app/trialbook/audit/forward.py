"""Recomputing a forward test: its opening, and its reading after every posting."""

from collections.abc import Iterator

from trialbook.analysis.forward import following
from trialbook.analysis.forward.intake import check_past
from trialbook.analysis.forward.opening import opening
from trialbook.analysis.method import versions
from trialbook.audit.comparisons import Comparison, compare
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.entries import Selection
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History
from trialbook.record.series import Blobs

_EVERY_VALUE = ".*"


def comparisons(history: History, log: ForwardLog, blobs: Blobs) -> Iterator[Comparison]:
    """Every value of the opening and of the last posting, and those of the others that disagree."""
    entry, body = log.opening, log.opening.body
    method = versions.recorded_by(body.terms.method_version, log.id)
    pick = history.get(Selection, body.selection).body.pick(body.key, body.attempt)
    again = opening(history, log.id - 1, body.selection, pick, entry.time, method.version, blobs)
    yield from compare(body.model_dump(), again.model_dump(), _EVERY_VALUE)
    for posting in log.postings:
        progress = following.progress_at(history, log, posting.position, blobs)
        for series in posting.body.series[:1]:
            check_past(progress, stamps.first(series.end or posting.time), stamps.first(posting.time))
            if not series.start or stamps.first(series.start) < progress.counts_from:
                raise InvalidError(f"entry {posting.position} counts a date from before the opening.")
        reading = following.reading_after(history, log, posting.position - 1, progress)
        name = f"entry {posting.position}"
        compared = compare(posting.body.reading.model_dump(), reading.model_dump(), _EVERY_VALUE, name)
        yield from (value for value in compared if posting is log.postings[-1] or not value.agrees)
