"""What trusted witnesses say of a bundle: that it has one history, and by when each entry existed."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from trialbook.audit.bundle import in_scope
from trialbook.audit.carried import Carried
from trialbook.errors import InvalidError, VerificationError
from trialbook.record import stamps
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.cosignatures import Cosignature, WitnessKey
from trialbook.record.entries import Entry, Selection
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History
from trialbook.record.series import Blobs
from trialbook.record.tree import Tree, check_consistency

if TYPE_CHECKING:
    from trialbook.analysis.forward.cadence import Cadence

# How late a witness may see a forward test's opening. It allows for a night's outage and for clocks that differ, and
# evidence takes months at any frequency, so a day's hindsight buys little.
_GRACE = stamps.DAY


@dataclass(frozen=True)
class Witnessed:
    """An entry, with the time that the server gave it and the time by which a witness had seen it.

    A forward test is `late` if its evidence began too long before that, and it was ended unconfirmed.
    """

    id: int
    kind: str
    search: str
    recorded: str
    witnessed: str
    witness: str
    late: bool = False


@dataclass(frozen=True)
class Testimony:
    """One witness's checked cosignatures, by size and then by time."""

    key: WitnessKey
    cosignatures: list[Cosignature]

    @property
    def size(self) -> int:
        return self.cosignatures[-1].checkpoint.size if self.cosignatures else 0

    def first_with(self, position: int) -> Cosignature | None:
        index = bisect_left(self.cosignatures, position, key=lambda cosignature: cosignature.checkpoint.size)
        return self.cosignatures[index] if index < len(self.cosignatures) else None


def hear(key: WitnessKey, carried: Sequence[Carried], latest: Checkpoint, tree: Tree) -> Testimony:
    """Raise if the witness cosigned another history than the bundle's."""
    found, agreed = [], 0
    for item in sorted(carried, key=lambda item: item.checkpoint.size):
        if not (cosignature := key.cosignature(item.checkpoint, item.line)):
            continue
        if not _on_one_history(item, latest, tree):
            raise VerificationError(
                f"The log was rewritten between entries {agreed + 1} and {item.checkpoint.size}: "
                f"{key.name} cosigned other entries at {cosignature.time}."
            )
        found.append(cosignature)
        agreed = item.checkpoint.size
    return Testimony(key, sorted(found, key=lambda cosignature: (cosignature.checkpoint.size, cosignature.seconds)))


def _on_one_history(item: Carried, latest: Checkpoint, tree: Tree) -> bool:
    cosigned = item.checkpoint
    if cosigned.size <= latest.size:
        return tree.root(cosigned.size) == cosigned.root
    try:
        check_consistency(latest.size, latest.root, cosigned.size, cosigned.root, item.proof)
    except VerificationError:
        return False
    return True


def require_whole(testimony: Testimony, latest: Checkpoint) -> None:
    """Whoever rewrites a log can drop the cosignatures that contradict it, but can get no new one."""
    if testimony.size < latest.size:
        raise VerificationError(
            f"{testimony.key.name} has not cosigned entries {testimony.size + 1} to {latest.size}. If that witness "
            "was away or not listed, export again once it answers. Otherwise the log was rewritten or restored."
        )


def dated(history: History, search: str | None, blobs: Blobs, testimonies: Sequence[Testimony]) -> list[Witnessed]:
    """Each selection and forward test in scope, with the earliest time that any witness gives it.

    Raise for a forward test that was witnessed too late, unless it was given up. Some witness has seen every entry.
    """
    logs = {log.name: log for log in in_scope(history, history.size, search)}
    found = [
        _dated(selection, "selection", name, testimonies) for name, log in logs.items() for selection in log.selections
    ]
    for test in (test for test in history.forward.values() if test.search in logs):
        opening = _dated(test.opening, "forward test", test.search, testimonies)
        early = _early_evidence(history, test, blobs, stamps.first(opening.witnessed))
        if early and not _given_up(test):
            raise VerificationError(
                f"Forward test {test.id} counts returns from {early}, but no witness saw it before "
                f"{opening.witnessed}. It was backdated, or the witnesses were away when it opened."
            )
        found.append(replace(opening, late=bool(early)))
    return sorted(found, key=lambda entry: entry.id)


def _dated(entry: Entry[Any], kind: str, search: str, testimonies: Sequence[Testimony]) -> Witnessed:
    firsts = [(first, testimony.key) for testimony in testimonies if (first := testimony.first_with(entry.position))]
    first, key = min(firsts, key=lambda pair: pair[0].seconds)
    return Witnessed(entry.position, kind, search, entry.time, first.time, key.name)


def _early_evidence(history: History, test: ForwardLog, blobs: Blobs, witnessed: int) -> str | None:
    """Its first date, if that would not count had the test opened as early as the witness's time allows.

    No time that the server recorded is believed: the dates are those of the posted series.
    """
    starts = [series.start for posting in test.postings for series in posting.body.series[:1] if series.start]
    if not starts:
        return None
    first = min(starts, key=stamps.first)
    cadence = _cadence(history, test, blobs)
    return first if stamps.first(first) < cadence.counts_from(witnessed - _GRACE) else None


def _cadence(history: History, test: ForwardLog, blobs: Blobs) -> "Cadence":
    # The analysis takes longer to load than most bundles take to verify.
    from trialbook.analysis.forward.picks import FrozenPick

    opening = test.opening.body
    selection = history.get(Selection, opening.selection).body
    try:
        return FrozenPick.of(history, selection, selection.pick(opening.key, opening.attempt), blobs).cadence
    except InvalidError as error:
        raise VerificationError(f"Forward test {test.id} cannot be dated: {error}") from None


def _given_up(test: ForwardLog) -> bool:
    return test.end is not None and all(turn.body.reading.verdict != "confirmed" for turn in test.turns)
