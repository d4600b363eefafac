"""The claims of one strategy, under any name that it has had."""

from collections.abc import Hashable
from dataclasses import dataclass

from trialbook.analysis.claims import register
from trialbook.analysis.holdouts.index import index_of
from trialbook.analysis.series.panel import Excess
from trialbook.record.entries import Pick, Selection
from trialbook.record.fields import identity
from trialbook.record.history import History, SearchLog
from trialbook.record.protocol import Protocol
from trialbook.schema.claims import Claim


@dataclass(frozen=True)
class Strategy:
    """Two attempts are one strategy if they share a mark: their name, or a result that only a rerun would repeat."""

    marks: frozenset[Hashable]
    params: Hashable
    hypothesis: tuple[Excess, str]

    @classmethod
    def of(cls, search: SearchLog, protocol: Protocol, pick: Pick, position: int) -> "Strategy":
        """A combined pick is marked by all its members' results at once, and is a version of any other."""
        parts = [cls._of_attempt(search, protocol, part.key, part.attempt, position) for part in pick.parts]
        if len(parts) == 1:
            return parts[0]
        results = frozenset(mark for part in parts for mark in part.marks if isinstance(mark, str))
        return cls(frozenset([(search.name, pick.key), *[results] * bool(results)]), "combined", _hypothesis(protocol))

    @classmethod
    def _of_attempt(cls, search: SearchLog, protocol: Protocol, key: str, attempt: int, position: int) -> "Strategy":
        steps = [entry.body for entry in search.steps(key, attempt, position)]
        stated = [(key, step.summary, step.score) for step in steps if step.has_result and not step.series]
        marks = frozenset([*search.marks(key, attempt, position), *stated])
        return cls(marks, identity(steps[-1].params), _hypothesis(protocol))


def _hypothesis(protocol: Protocol) -> tuple[Excess, str]:
    """A two-sided search may have confirmed a loss, which is no pass for a search that looks for gains."""
    return Excess.of(protocol), protocol.direction


@dataclass(frozen=True)
class Lineage:
    """`own` are the claims of this very strategy against this benchmark, in this direction.

    `related` are those of another version of it: another attempt, benchmark or direction, or the same parameters in a
    search that was already there when this one opened. Their failures count against it, and their passes not for it.
    """

    own: list[Claim]
    related: list[Claim]

    @classmethod
    def of(cls, history: History, search: SearchLog, protocol: Protocol, pick: Pick | None, position: int) -> "Lineage":
        if not pick or not (history.holdouts or history.forward):
            return cls([], [])
        strategy, linked = Strategy.of(search, protocol, pick, position), history.linked(search.dataset, position)

        def is_own(claim: Claim) -> bool:
            tested = _tested(history, claim)
            return not tested.marks.isdisjoint(strategy.marks) and tested.hypothesis == strategy.hypothesis

        def is_kin(claim: Claim) -> bool:
            if history.searches[claim.search].dataset not in linked:
                return False
            tested = _tested(history, claim)
            alike = claim.key == pick.key or bool(tested.params and tested.params == strategy.params)
            known = claim.search == search.name or claim.selection < search.opening.position
            return not tested.marks.isdisjoint(strategy.marks) or (alike and known)

        kin = register.among(history, position, ("kin", search.name, pick.key, strategy), is_kin)
        return cls(list(filter(is_own, kin)), [claim for claim in kin if not is_own(claim)])

    @property
    def claims(self) -> list[Claim]:
        return sorted([*self.own, *self.related], key=lambda claim: claim.id)

    @property
    def deciding(self) -> Claim | None:
        """The latest decisive claim. A pass waits for every look that has yet to show its result.

        Having seen the dates can only have helped, so a failure stands even if its claim is void.
        """
        decisive = (claim for claim in self.own if claim.has_passed or claim.has_failed)
        latest = max(decisive, key=lambda claim: claim.decided or 0, default=None)
        withheld = any(claim.result == "pending" for claim in self.own if not claim.void)
        return None if latest and withheld and not latest.has_failed else latest


def _tested(history: History, claim: Claim) -> Strategy:
    kept, key = index_of(history).settled, ("strategy", claim.selection, claim.key, claim.attempt)
    if key not in kept:
        search, selection = history.searches[claim.search], history.get(Selection, claim.selection).body
        pick = selection.pick(claim.key, claim.attempt)
        kept[key] = Strategy.of(search, search.protocol(selection.at), pick, selection.at)
    strategy: Strategy = kept[key]
    return strategy
