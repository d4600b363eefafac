"""One forward test's entries, as the history holds them."""

from bisect import bisect_right
from dataclasses import dataclass, field

from trialbook.record.entries import Entry
from trialbook.record.forward import Forward, ForwardEnd, ForwardReturns


@dataclass(eq=False)
class ForwardLog:
    """`turns` are the postings that changed its verdict, and `backdated` those with dates from before it opened."""

    opening: Entry[Forward]
    search: str
    postings: list[Entry[ForwardReturns]] = field(default_factory=list)
    turns: list[Entry[ForwardReturns]] = field(default_factory=list)
    backdated: list[Entry[ForwardReturns]] = field(default_factory=list)
    end: Entry[ForwardEnd] | None = None

    @property
    def id(self) -> int:
        return self.opening.position

    def add(self, posting: Entry[ForwardReturns]) -> None:
        if posting.body.reading.verdict != self.latest(posting.position).body.reading.verdict:
            self.turns.append(posting)
        if posting.body.earlier:
            self.backdated.append(posting)
        self.postings.append(posting)

    def count(self, position: int) -> int:
        """How many postings it had at `position`."""
        return bisect_right(self.postings, position, key=lambda entry: entry.position)

    def latest(self, position: int) -> Entry[Forward | ForwardReturns]:
        """The entry with its reading at `position`."""
        count = self.count(position)
        return self.postings[count - 1] if count else self.opening

    def ended(self, position: int) -> Entry[ForwardEnd] | None:
        return self.end if self.end and self.end.position <= position else None
