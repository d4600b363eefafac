"""How a method counts the chances that left no entry."""

from collections.abc import Sequence

from trialbook.analysis.family.members import Member, Unseen


def all_declared(members: Sequence[Member], first_result: int) -> list[Unseen]:
    """Everything that any search has declared since there was a result to respond to."""
    return [member.unseen_since(first_result) for member in members]


def each_for_its_own_space(members: Sequence[Member], first_result: int) -> list[Unseen]:
    """A search answers for all its own candidates, and for at most as many of each sibling's unrun ones.

    A declaration binds once the search has begun, so a mistake that is amended before that costs nothing.
    """
    judged, *siblings = members
    own = _since_it_began(judged, first_result)
    most = sum(not attempt.rerun for attempt in judged.attempts) + own.not_run
    unseen = [own]
    for sibling in siblings:
        declared = _since_it_began(sibling, first_result)
        unseen.append(declared._replace(not_run=min(declared.not_run, most) if sibling.attempts else 0))
    return unseen


def _since_it_began(member: Member, first_result: int) -> Unseen:
    began = member.attempts[0].position if member.attempts else member.protocols[-1].position
    return member.unseen_since(max(began, first_result))
