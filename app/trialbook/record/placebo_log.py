"""One placebo's entries, as the history holds them."""

from dataclasses import dataclass, field
from hashlib import sha256

from trialbook.record.entries import Entry
from trialbook.record.placebos import Placebo, PlaceboRun

# As for a search's seed: every JSON reader holds an integer of six bytes exactly.
_SEED_BYTES = 6


@dataclass(eq=False)
class PlaceboLog:
    """`leaf` is the opening's hash, which no one knows before the placebo is registered."""

    opening: Entry[Placebo]
    leaf: bytes
    runs: list[Entry[PlaceboRun]] = field(default_factory=list)

    @property
    def id(self) -> int:
        return self.opening.position

    def seed(self, run: int) -> int:
        return int.from_bytes(sha256(self.leaf + run.to_bytes(4)).digest()[:_SEED_BYTES])

    def done(self, position: int) -> dict[int, Entry[PlaceboRun]]:
        """By their numbers."""
        return {entry.body.run: entry for entry in self.runs if entry.position <= position}
