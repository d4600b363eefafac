"""Which attempts the primary test counts as chances to win."""

import numpy as np

from trialbook.analysis.method.funnel import Funnel
from trialbook.record.protocol import Protocol
from trialbook.stats.panel import Mask


def screens_on_earlier_dates(protocol: Protocol) -> bool:
    stages = protocol.rule.stages
    return len(stages) > 1 and all(stage.window for stage in stages)


def in_last_window(funnel: Funnel) -> Mask:
    """Every attempt, but for those that a screen on earlier dates dropped and that show no sign of the last window.

    One that is retracted, undated or without a result might have been tried there.
    """
    family, window = funnel.family, funnel.evidence.window
    counted = np.array([not attempt.rerun for attempt in family.attempts], np.bool_)
    if funnel.manual or window is None or not screens_on_earlier_dates(family.protocol):
        return counted
    retried = {(rerun.trial.search, rerun.trial.key): rerun.position for rerun in family.attempts if rerun.rerun}
    absent = ~(funnel.evidence.columns["observations"] > 0)
    absent[funnel.runs[-1].entrants] = False
    for index in np.flatnonzero(absent):
        attempt = family.attempts[index]
        elsewhere = attempt.trial.has_result and attempt.ranges and (attempt.series or not attempt.reaches(window))
        tried_since = retried.get((attempt.trial.search, attempt.trial.key), 0) > attempt.position
        if elsewhere and not attempt.retracted and not tried_since:
            counted[index] = False
    return counted


def in_any_last_window(funnel: Funnel) -> Mask:
    """The same, but another search's attempt is let off only if that search's own screen dropped it."""
    counted, start = in_last_window(funnel), len(funnel.family.own)
    for member in funnel.family.members[1:] if not counted.all() else ():
        last = member.protocol.rule.stages[-1].window if screens_on_earlier_dates(member.protocol) else None
        for index in np.flatnonzero(~counted[start : start + len(member.attempts)]).tolist():
            attempt = member.attempts[index]
            counted[start + index] = not attempt.rerun and (last is None or attempt.reaches(last))
        start += len(member.attempts)
    return counted
