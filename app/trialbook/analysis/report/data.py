"""Signs that the posted numbers are not what the protocol says."""

from collections.abc import Iterable, Iterator

import numpy as np

from trialbook.analysis.family.members import Family
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.series.panel import Excess, SeriesPanel, read_calendars
from trialbook.analysis.series.ruin import RUINED
from trialbook.record import stamps
from trialbook.record.entries import Revision
from trialbook.record.series import Floats, Series, Times, as_values
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.wording import examples, plural

# Holidays and a few missing dates move the count of periods in a year by less than this factor.
_FREQUENCY_SLACK = 1.25
# Fewer dates do not show a frequency.
_FEWEST_DATES = 20
# No market has kept up this volatility, and cash has seldom paid this much. Either in percent is far above.
_WILD_VOLATILITY, _WILD_CASH_RATE = 2.0, 0.25


def of_data(inference: Inference) -> Iterator[Finding]:
    yield from _of_values(inference)
    yield from _of_frequency(inference)
    yield from _after_as_of(inference.family)
    excess = Excess.of(inference.protocol)
    for group in inference.funnel.groups[:1]:
        for name, (series,) in excess.sources.items():
            what = f"factor {name or excess.cash!r}" if name or excess.cash else "the benchmark"
            yield from _of_units(inference, group.panel, series, what)
            yield from _of_gaps(inference, group.panel, series, what)


def _these(keys: Iterable[str]) -> str:
    distinct = dict.fromkeys(keys)
    return f"{plural(len(distinct), 'trial')} ({examples(distinct)})"


def _of_values(inference: Inference) -> Iterator[Finding]:
    attempts, evidence = inference.family.attempts, inference.evidence

    def these(mask: Iterable[bool]) -> str:
        return _these(attempt.trial.key for attempt, marked in zip(attempts, mask, strict=False) if marked)

    if evidence.prices.any():
        yield Finding(
            code="looks_like_prices",
            message=f"The values of {these(evidence.prices)} look like prices or an equity curve, not returns. "
            "They count, but have no statistics and cannot win.",
            remedy="Post each period's return, or import the file with --prices.",
        )
    if (ruined := np.array([bar == RUINED for bar in inference.funnel.bars], np.bool_)).any():
        yield Finding(
            code="ruin",
            message=f"{these(ruined)} lost 100% or more in one period. They count, but cannot win: returns on the "
            "equity that is left mean nothing.",
            remedy="If that is an error in the data, correct it and rerun.",
        )
    beyond = (evidence.columns["minimum"][: len(ruined)] < -1) & ~ruined
    if inference.protocol.measure == "returns" and beyond.any():
        yield Finding(
            code="looks_like_percent",
            message=f"{these(beyond)} lost more than 100% in a period, so the values may be percent or money. "
            "Sharpe ratios and tests are the same either way; drawdowns and a benchmark are not.",
            remedy="Post fractions: 0.01 for 1%.",
        )


def _of_frequency(inference: Inference) -> Iterator[Finding]:
    if inference.row is None or isinstance(inference.sample, Unavailable) or not inference.sample.group.dated:
        return
    times, declared = inference.sample.group.panel.times, inference.protocol.periods_per_year
    if len(times) < _FEWEST_DATES:
        return
    seen = (len(times) - 1) * stamps.YEAR / float(times[-1] - times[0])
    if not 1 / _FREQUENCY_SLACK < seen / declared < _FREQUENCY_SLACK:
        yield Finding(
            code="frequency_mismatch",
            message=f"The protocol says {declared:g} periods a year, but the dates show about {seen:,.0f}. "
            "Annual figures follow the protocol.",
            remedy="Amend periods_per_year.",
        )


def _after_as_of(family: Family) -> Iterator[Finding]:
    """Data as it stood on some date holds nothing of later ones."""
    late: dict[int, list[str]] = {}
    for attempt in family.own:
        trial = attempt.trial
        if trial.revision and not attempt.retracted and trial.ranges:
            as_of = family.history.get(Revision, trial.revision).body.as_of
            if as_of and any(stamps.first(end) > stamps.last(stamps.local_day(as_of)) for _, end in trial.ranges):
                late.setdefault(trial.revision, []).append(trial.key)
    for revision, keys in late.items():
        as_of = family.history.get(Revision, revision).body.as_of
        yield Finding(
            code="after_as_of",
            message=f"{_these(keys)} ran on dates after {as_of}, and name revision {revision}, which is the data as "
            "of then. They used other data than the record says.",
            remedy="Record the revision that they used, and rerun them on it.",
        )


def _of_units(inference: Inference, panel: SeriesPanel, series: Series, what: str) -> Iterator[Finding]:
    values = as_values(panel.source.blobs.read([series.values])[0])
    if inference.protocol.measure == "returns" and _are_wild(values, _per_year(series, inference)):
        yield Finding(
            code="looks_like_percent",
            message=f"The values of {what} run from {values.min():.3g} to {values.max():.3g} a period, so they may be "
            "percent, an annual rate or prices. If so, the figures in this report are wrong.",
            remedy="Amend it to each period's return as a fraction: 0.01 for 1%.",
        )


def _per_year(series: Series, inference: Inference) -> float:
    if not (series.start and series.end) or series.observations == 1:
        return inference.protocol.periods_per_year
    return (series.observations - 1) * stamps.YEAR / (stamps.first(series.end) - stamps.first(series.start))


def _are_wild(values: Floats, per_year: float) -> bool:
    like_cash = values.mean() > values.std()
    too_rich = like_cash and values.mean() * per_year > _WILD_CASH_RATE
    return bool(values.min() <= -1 or values.std() * per_year**0.5 > _WILD_VOLATILITY or too_rich)


def _of_gaps(inference: Inference, panel: SeriesPanel, series: Series, what: str) -> Iterator[Finding]:
    blobs, own, window = panel.source.blobs, inference.family.own, inference.evidence.window
    calendars = {part.calendar: times for part, times in read_calendars(blobs, (p for a in own for p in a.series))}
    yardsticks, lacking = Excess(benchmark=series).read(blobs), dict[tuple[str, ...], Times]()
    keys = []
    for attempt in own:
        if (digests := tuple(part.calendar for part in attempt.series)) and digests not in lacking:
            times = np.concatenate([calendars[digest] for digest in digests])
            first, last = window.bounds(times) if window else (times[0], times[-1])
            uncovered = np.isnan(yardsticks.over(times, [series], bool(attempt.series[0].start)))
            lacking[digests] = times[uncovered & (first <= times) & (times <= last)]
        if digests and len(lacking[digests]):
            keys.append(attempt.trial.key)
    if keys:
        missed = np.unique(np.concatenate(list(lacking.values())))
        yield Finding(
            code="benchmark_gaps" if what == "the benchmark" else "factor_gaps",
            message=f"{_these(keys)} had {plural(len(missed), 'period')} that {what} does not cover"
            f"{_extent(series, missed, _per_year(series, inference))}. They are left out.",
            remedy="Amend it to cover every period, at the trials' frequency or a higher one.",
        )


def _extent(series: Series, missed: Times, per_year: float) -> str:
    if not series.start:
        return f": it has {series.observations:,} values and no dates"
    first = stamps.text(int(missed[0]))
    return f", the first on {first}: it runs from {series.start} to {series.end}, with {per_year:,.0f} values a year"
