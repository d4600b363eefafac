"""The training windows of a walk-forward rule."""

from trialbook.analysis.family.members import Family
from trialbook.record import limits, stamps
from trialbook.record.fields import Span
from trialbook.record.rules import Stage, WalkForward


def folds(family: Family, walk: WalkForward) -> list[Stage]:
    """The rule's stage on each training window that the data complete, the latest last."""
    (stage,) = family.protocol.rule.stages
    ranges = {dates for attempt in family.own for dates in attempt.ranges}
    if not ranges:
        return [stage]
    first = stage.window.first if stage.window else min(stamps.first(start) for start, _ in ranges)
    last = min(max(stamps.last(end) for _, end in ranges), stage.window.last if stage.window else stamps.LATEST)
    first_day, last_day = first // stamps.DAY, last // stamps.DAY
    ends = range(first_day + walk.train_days - 1, last_day + 1, walk.step_days)[-limits.FOLDS :]
    windows = (
        _days(first_day if walk.expanding else max(first_day, end - walk.train_days + 1), end)
        for end in ends or [max(first_day, last_day)]
    )
    return [stage.model_copy(update={"window": window}) for window in windows]


def _days(first: int, last: int) -> Span:
    return Span(start=stamps.text(first * stamps.DAY), end=stamps.text(last * stamps.DAY))
