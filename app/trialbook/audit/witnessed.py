"""What trusted witnesses say of a bundle: that it has one history, and by when each entry existed."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from trialbook.audit.carried import Carried
from trialbook.errors import VerificationError
from trialbook.record import entries
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.cosignatures import Cosignature, WitnessKey
from trialbook.record.history import History
from trialbook.record.tree import Tree, check_consistency


@dataclass(frozen=True)
class Witnessed:
    """An entry, with the time that the server gave it and the time by which a witness had seen it."""

    id: int
    kind: str
    search: str
    recorded: str
    witnessed: str
    witness: str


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


def dated(history: History, testimonies: Sequence[Testimony]) -> list[Witnessed]:
    """Each selection with the earliest time that any witness gives it. One of them has cosigned every entry."""
    found = []
    for entry in history.entries:
        if isinstance(entry.body, entries.Selection):
            first, key = _earliest(entry.position, testimonies)
            found.append(Witnessed(entry.position, "selection", entry.body.search, entry.time, first.time, key.name))
    return found


def _earliest(position: int, testimonies: Sequence[Testimony]) -> tuple[Cosignature, WitnessKey]:
    firsts = [(first, testimony.key) for testimony in testimonies if (first := testimony.first_with(position))]
    return min(firsts, key=lambda pair: pair[0].seconds)
