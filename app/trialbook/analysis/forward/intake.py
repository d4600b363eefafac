"""What a post adds to a forward test, or why it is refused."""

from dataclasses import dataclass

import numpy as np

from trialbook.analysis.forward.progress import Progress
from trialbook.analysis.series.periods import over_periods
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.forward import rounded
from trialbook.record.series import Calendar, Floats, Observations, Times
from trialbook.schema.replies import Finding
from trialbook.schema.wording import plural
from trialbook.stats.forward.bets import MIN_KNOWN
from trialbook.stats.panel import Mask

# A move this many times the largest known is more likely a price or a percentage than a return.
_IMPLAUSIBLE = 10
# With no record to go by, a gain of half that no loss has come before looks like a price.
_PRICE_LEVEL = 0.5
# New dates that are never closer than this many periods are of a lower frequency. Gaps leave some side by side.
_COARSE, _COARSE_DATES = 2.5, 4


@dataclass(frozen=True)
class Intake:
    """`values` is dates x columns, for the new and the restated dates. `findings` say what became of the rest."""

    times: Times
    values: Floats
    earlier: Observations | None
    findings: list[Finding]


def intake(
    progress: Progress, posted: Observations, others: list[Observations | None], now: int, force: bool
) -> Intake:
    """`others` has the series for each of the pick's columns, on any calendar."""
    times, findings = posted.calendar.times, []
    check_past(progress, int(times[-1]), now)
    early = int(times.searchsorted(progress.counts_from))
    if early:
        findings.append(_before_opening(progress, early))
    times = _as_held(progress, times[early:], posted.values[early:])
    # A column on the returns' own calendar is for the same periods, however few or scattered they are.
    beside = [
        other.values[early:]
        if other and other.series.calendar == posted.series.calendar
        else _over(progress, times, other)
        for other in others
    ]
    values = _completed(progress, times, np.column_stack([posted.values[early:], *beside]))
    changed, replaced = _changes(progress, times, values, force)
    if replaced.any():
        findings.append(_replaced(times[replaced]))
    if not force:
        _check_scale(progress, times[changed], values[changed, 0])
    return Intake(times[changed], values[changed], _earlier(progress, posted, early), findings)


def check_past(progress: Progress, last: int, now: int) -> None:
    if last > now or (last >= progress.counts_from and progress.pick.cadence.known_from(last) > now):
        raise InvalidError(
            f"{stamps.text(last)} is in the future, or its period is not over: the ledger's time is "
            f"{stamps.text(now, instant=True)}. Post each return once it is known.",
            "dates",
        )


def _earlier(progress: Progress, posted: Observations, early: int) -> Observations | None:
    times, kept = posted.calendar.times[:early], progress.earlier
    new = np.full(early, True) if kept is None else (times < stamps.first(kept.start)) | (times > stamps.last(kept.end))
    return Observations.of(posted.values[:early][new], Calendar(times[new]))


def _as_held(progress: Progress, times: Times, values: Floats) -> Times:
    """Check the frequency, and give a period that is held under another stamp, with the same value, that stamp."""
    cadence, held = progress.pick.cadence, progress.statements
    periods, fitting = cadence.periods(times), cadence.fits(times)
    fitting[1:] &= np.diff(periods) > 0
    if len(held.times) and len(times):
        rows = held.times.searchsorted(times)
        for near in (np.maximum(rows - 1, 0), np.minimum(rows, len(held.times) - 1)):
            twins = (cadence.periods(held.times[near]) == periods) & (held.times[near] != times)
            fitting &= ~twins | (rounded(held.latest[near, 0]) == rounded(values))
            times = np.where(twins, held.times[near], times)
    later = times[times > held.times[-1]] if len(held.times) else times
    if len(later) >= _COARSE_DATES and np.diff(later).min() > _COARSE * cadence.step:
        fitting &= times != later[1]
    if not fitting.all():
        raise InvalidError(
            f"The pick's series is {cadence.name}, and {stamps.text(int(times[fitting.argmin()]))} does not fit that. "
            "Post one return for each of its periods, dated as in the backtest.",
            "dates",
        )
    return times


def _over(progress: Progress, times: Times, other: Observations | None) -> Floats:
    if other is None or not len(times):
        return np.full(len(times), np.nan)
    held = progress.statements.times
    previous = held[: held.searchsorted(times[0])][-1:]  # The first period runs from it.
    periods, year = np.concatenate([previous, times]), stamps.YEAR / progress.pick.cadence.step
    return over_periods(periods, other.calendar.times, other.values, year)[len(previous) :]


def _completed(progress: Progress, times: Times, values: Floats) -> Floats:
    """A date that is held already keeps its benchmark and factors, unless they are given again."""
    rows, known = progress.statements.find(times)
    values[known] = np.where(np.isnan(values[known]), progress.statements.latest[rows[known]], values[known])
    for row, column in np.argwhere(np.isnan(values))[:1]:
        columns = progress.pick.columns
        factor = None if columns.benchmark and column == 1 else columns.factors[column - 1 - columns.benchmark]
        what, field = (f"the factor {factor!r}", "factors") if factor else ("its benchmark", "benchmark")
        date = stamps.text(int(times[row]))
        raise InvalidError(
            f"The pick is judged against {what}, which has no value for {date}. Post it as {field}.", field
        )
    return values


def _changes(progress: Progress, times: Times, values: Floats, force: bool) -> tuple[Mask, Mask]:
    """Which rows are new or restated, and which only repeat a value that was since replaced, as a late retry does."""
    held = progress.statements
    rows, known = held.find(times)
    changed, replaced = ~known, np.full(len(times), False)
    changed[known] = (rounded(held.latest[rows[known]]) != rounded(values[known])).any(axis=1)
    for row in np.flatnonzero(changed & known & (not force)):
        replaced[row] = held.was_replaced(int(times[row]), values[row])
    return changed & ~replaced, replaced


def _check_scale(progress: Progress, times: Times, returns: Floats) -> None:
    """A first value stands for good, so one that looks like a mistake has to be asked for."""
    known = progress.tracks[0].state.known
    if known.active[0] >= MIN_KNOWN:
        largest = max(progress.pick.largest, float(known.highest[0]), -float(known.lowest[0]))
        odd, why = np.abs(returns) > _IMPLAUSIBLE * largest, f"no earlier one was larger than {largest:.3g}"
    else:
        unbroken = progress.pick.measure == "returns" and known.lowest[0] >= 0 and (returns > 0).all()
        odd, why = (returns > _PRICE_LEVEL) & unbroken, "none has been a loss"
    if odd.any():
        raise InvalidError(
            f"The value for {stamps.text(int(times[odd.argmax()]))} is {returns[odd.argmax()]:.6g}, and {why}. Post "
            "returns in the backtest's units, not prices or percentages. If it is right, post it with force.",
            "values",
        )


def _before_opening(progress: Progress, early: int) -> Finding:
    return Finding(
        code="before_opening",
        message=f"{plural(early, 'date')} of this post came before the test's first, {progress.terms.first_date}. "
        "Such dates are kept, and do not count.",
    )


def _replaced(times: Times) -> Finding:
    return Finding(
        code="already_restated",
        message=f"This post repeats a value that was since restated, for {plural(len(times), 'date')} from "
        f"{stamps.text(int(times[0]))}. The restatement stands.",
        remedy="To go back to the older value, post it with force.",
    )
