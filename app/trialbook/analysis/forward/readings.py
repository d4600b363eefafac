"""What a forward test's progress amounts to: the figures and the verdict that each of its entries records."""

from dataclasses import dataclass

import numpy as np

from trialbook.analysis.forward.progress import Progress, Track
from trialbook.record import stamps
from trialbook.record.forward import ForwardVerdict, Reading, fingerprint
from trialbook.schema.replies import finite
from trialbook.stats.claims.budget import adjust_claims, claim_level
from trialbook.stats.forward.outlook import outlook

# A date is overdue one period and this long after it.
_GRACE = 7 * stamps.DAY


@dataclass(frozen=True)
class _Judged:
    verdict: ForwardVerdict
    p_value: float
    adjusted_p: float


def reading(progress: Progress, others: list[float], before: Reading | None) -> Reading:
    """`others` is the p of each of the project's other claims, and `before` this test's last reading."""
    pick, statements, terms = progress.pick, progress.statements, progress.terms
    others = others if terms.counts else []
    judged, threshold = _judge(progress, others, before), 1 / claim_level(terms.alpha, others)
    weakest = min(progress.tracks, key=lambda track: _last(track, "evidence", 1.0))
    expected, if_dead = outlook(weakest.state, threshold), outlook(weakest.state, threshold, sharpe=0.0)
    to_confirm = 0.0 if judged.verdict == "confirmed" else expected.years_to_confirm
    decisions = [years for years in (to_confirm, expected.years_to_alarm) if years is not None]
    low, high = sorted(pick.sign * _last(weakest, end) for end in ("low", "high"))
    mean = weakest.state.total / weakest.state.count if progress.counted else np.nan
    return Reading(
        verdict=judged.verdict,
        observations=progress.counted,
        p_value=judged.p_value,
        adjusted_p=judged.adjusted_p,
        evidence=_last(weakest, "evidence", 1.0),
        threshold=threshold,
        decay=max(_last(track, "decay", 0.0) for track in progress.tracks),
        annual_sharpe=finite(pick.sign * _last(weakest, "sharpe")),
        low=finite(low),
        high=finite(high),
        ic=finite(pick.sign * mean) if pick.measure == "ic" else None,
        expected_sharpe=pick.sign * expected.sharpe,
        years_to_confirm=to_confirm,
        years_to_alarm=if_dead.years_to_alarm,
        years_to_decision=0.0 if judged.verdict != "running" else min(decisions, default=None),
        next_date=stamps.text(next_time := progress.next_time),
        stale_after=stamps.text(next_time + int(pick.cadence.step) + _GRACE, instant=True),
        uncounted=len(statements.times) - progress.counted,
        restated=int(statements.restated.sum()) if statements.replaced else 0,
        latest=stamps.text(int(statements.times[-1])) if len(statements.times) else None,
        fingerprint=fingerprint(statements.times, statements.latest),
        earlier=progress.earlier,
    )


def _judge(progress: Progress, others: list[float], before: Reading | None) -> _Judged:
    """Only the pick's own results undo a confirmation, so it keeps the adjustment under which it passed.

    An alarm that has sounded stays, whatever is restated afterwards.
    """
    p_value = max(track.state.p_value for track in progress.tracks)
    adjusted = float(adjust_claims(p_value, others)[0])
    if before and before.verdict == "confirmed":
        adjusted = min(adjusted, before.adjusted_p * (p_value / before.p_value))
    decayed = any(track.state.decayed or track.ruined for track in progress.tracks)
    if decayed or (before and before.verdict == "decayed"):
        return _Judged("decayed", p_value, adjusted)
    return _Judged("confirmed" if adjusted <= progress.terms.alpha else "running", p_value, adjusted)


def _last(track: Track, figure: str, otherwise: float = np.nan) -> float:
    return float(getattr(track.path, figure)[-1]) if track.path else otherwise
