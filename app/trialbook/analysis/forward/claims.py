"""Forward tests as claims, read from their entries alone."""

from weakref import WeakKeyDictionary

from trialbook.record.forward import ForwardVerdict
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History, upto
from trialbook.schema.claims import Claim

# Each posting reads every other test's claim, so a claim is made once for each of its test's entries.
_MADE: WeakKeyDictionary[ForwardLog, tuple[tuple[int, bool], Claim]] = WeakKeyDictionary()


def opened(history: History, position: int) -> list[ForwardLog]:
    return [log for log in list(history.forward.values()) if log.id <= position]


def claims(history: History, position: int) -> list[Claim]:
    """In the order that they were opened."""
    return [claim(log, position) for log in opened(history, position)]


def verdict(log: ForwardLog, position: int) -> ForwardVerdict:
    """A decision outlasts the test's end."""
    recorded = log.latest(position).body.reading.verdict
    return "ended" if recorded == "running" and log.ended(position) else recorded


def claim(log: ForwardLog, position: int) -> Claim:
    latest, end = log.latest(position), log.ended(position)
    made, moment = _MADE.get(log), (latest.position, end is not None)
    if made and made[0] == moment:
        return made[1]
    opening, reading, result = log.opening, latest.body.reading, verdict(log, position)
    decisive = [end] if end and result == "ended" else [opening, *upto(log.turns, position)]
    found = Claim(
        id=log.id,
        kind="forward",
        selection=opening.body.selection,
        search=log.search,
        key=opening.body.key,
        attempt=opening.body.attempt,
        time=opening.time,
        author=opening.author,
        alpha=opening.body.terms.alpha,
        result=result,
        decided=None if result == "running" else decisive[-1].position,
        p_value=reading.p_value,
        adjusted_p=reading.adjusted_p,
        observations=reading.observations,
        annual_sharpe=reading.annual_sharpe,
        ic=reading.ic,
        ended=end.body.reason if end else None,
        counts=opening.body.terms.counts,
    )
    _MADE[log] = moment, found
    return found
