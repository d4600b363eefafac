"""Forward tests brought up to a position: from their series the first time, and a posting at a time after that."""

from weakref import WeakKeyDictionary

from trialbook.analysis.claims.budget import other_p_values
from trialbook.analysis.forward.picks import FrozenPick
from trialbook.analysis.forward.progress import Progress, read_postings
from trialbook.analysis.forward.readings import reading
from trialbook.record.entries import Selection
from trialbook.record.forward import Reading
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History
from trialbook.record.series import Blobs

# The furthest that each test has been worked out. It goes when the history does, and may be dropped at any time.
_FURTHEST: WeakKeyDictionary[ForwardLog, Progress] = WeakKeyDictionary()


def progress_at(history: History, log: ForwardLog, position: int, blobs: Blobs) -> Progress:
    count, kept = log.count(position), _FURTHEST.get(log)
    progress = kept if kept and kept.postings <= count else _opened(history, log, blobs)
    if unread := log.postings[progress.postings : count]:
        width = progress.pick.columns.width
        progress = progress.after(read_postings((entry.body for entry in unread), width, blobs))
    if not kept or kept.postings < count:
        _FURTHEST[log] = progress
    return progress


def _opened(history: History, log: ForwardLog, blobs: Blobs) -> Progress:
    body = log.opening.body
    selection = history.get(Selection, body.selection).body
    return Progress.opened(FrozenPick.of(history, selection, selection.pick(body.key, body.attempt), blobs), body.terms)


def reading_after(history: History, log: ForwardLog, position: int, progress: Progress) -> Reading:
    """That of the posting which follows `position`, and brings the test to `progress`."""
    return reading(progress, other_p_values(history, position, log.id), log.latest(position).body.reading)
