"""Which of a family's series share a panel, and on which dates."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import numpy as np

from trialbook.analysis.family.members import Family
from trialbook.analysis.series.evidence import Group
from trialbook.analysis.series.panel import Excess, Row, SeriesPanel, Source, union
from trialbook.record import stamps
from trialbook.record.series import Blobs, Series, Times, as_times
from trialbook.runners import batches
from trialbook.stats.panel import TILE_CELLS, Index, Mask

# Series share a panel while it has at most this many periods for each observation of their median one. Late starts,
# holes and stages stay well within it. Series that are stamped with each trade's own time do not.
STRETCH = 16
# A calendar's first gaps show its frequency.
_GAPS = 255
# In a regular calendar at least this share of the gaps are equal: business days have 77%, and months 58%.
_REGULAR = 0.25


class _Pace(NamedTuple):
    """`step` is a calendar's usual gap in microseconds."""

    step: float
    regular: bool


@dataclass(frozen=True, eq=False)
class _Panel:
    """`positions` are the first entries of the attempts in `rows`, and `calendar` is the hash of `times`."""

    positions: Index
    rows: list[Row]
    times: Times
    calendar: str


def by_frequency(family: Family, source: Source) -> list[Group]:
    """One panel for each frequency, with the judged search's series first, and benchmarks read `by_date`."""
    rows = _rows(family, by_date=True)
    calendars = _calendars(rows.values())
    steps = _frequencies(calendars, _paces(family, source, calendars))
    panels = []
    for step, alike in _by_frequency(rows, steps).items():
        # A short extension has no frequency of its own to speak of, but its dates must be on the panel.
        of_step = {calendar: series for calendar, series in calendars.items() if steps[calendar] == step}
        panels.append(_panel(source, alike, of_step | _calendars(alike.values())))
    return _groups(family, source, panels)


def by_calendar(family: Family, source: Source) -> list[Group]:
    """The same in the order of the log, so that a family's searches share their panels and the work on them.

    Series whose dates have little in common are set apart, or each would cost as much as all of them together.
    """

    def panels() -> list[_Panel]:
        rows = dict(sorted(_rows(family, by_date=False).items()))
        calendars = _calendars(rows.values())
        paces = _paces(family, source, calendars)
        frequencies = _by_frequency(rows, _frequencies(calendars, paces)).values()
        return [panel for alike in frequencies for panel in _dense(source, alike, paces)]

    founder = min((member.log for member in family.members), key=lambda log: log.opening.position)
    return _groups(family, source, source.shelf.get(("panels", founder, family.position), panels))


def _rows(family: Family, by_date: bool) -> dict[int, Row]:
    """By the position of each attempt."""
    excess = {name: Excess.of(protocol) for name, protocol in family.protocols.items()}
    with_series = (attempt for attempt in family.attempts if attempt.series)
    return {attempt.position: Row(attempt.series, excess[attempt.trial.search], by_date) for attempt in with_series}


def _groups(family: Family, source: Source, panels: list[_Panel]) -> list[Group]:
    """That of the judged search's first series comes first."""
    positions = np.array([attempt.position for attempt in family.attempts], np.intp)
    order = np.argsort(positions)
    groups = (
        Group(
            order[positions.searchsorted(panel.positions, sorter=order)],
            SeriesPanel(source, panel.rows, panel.times, panel.calendar),
        )
        for panel in panels
    )
    return sorted(groups, key=lambda group: group.members.min())


def _calendars(rows: Iterable[Row]) -> dict[str, Series]:
    """One series for each distinct calendar."""
    return {part.calendar: part for row in rows for part in row.series}


def _in_batches(series: Iterable[Series]) -> Iterator[tuple[str, ...]]:
    return map(tuple, batches(((part.calendar, part.observations) for part in series), TILE_CELLS))


def _paces(family: Family, source: Source, calendars: dict[str, Series]) -> dict[str, _Pace]:
    """Calendars are read in the order that they were stored, so that a new one changes only the last batch."""
    series = sorted(calendars.values(), key=lambda part: family.history.blobs[part.calendar])
    paces = chain.from_iterable(source.on_series(_read_paces, _in_batches(series)))
    return {part.calendar: pace for part, pace in zip(series, paces, strict=True)}


def _read_paces(blobs: Blobs, calendars: Sequence[str]) -> list[_Pace]:
    paces = []
    for times in map(as_times, blobs.read(calendars)):
        gaps = np.sort(np.diff(times[: _GAPS + 1])) if len(times) > 1 else np.array([stamps.DAY])
        lower, upper = gaps[(len(gaps) - 1) // 2], gaps[len(gaps) // 2]
        paces.append(_Pace(float(lower + upper) / 2, bool(np.mean(gaps == lower) >= _REGULAR)))
    return paces


def _frequencies(calendars: dict[str, Series], paces: dict[str, _Pace]) -> dict[str, float]:
    """For each calendar, the first step that is within a factor of three of its own, or 0 if it is undated."""
    steps: list[float] = []
    found = dict.fromkeys(calendars, 0.0)
    for calendar in (calendar for calendar, series in calendars.items() if series.start):
        own = paces[calendar].step
        found[calendar] = next((step for step in steps if 1 / 3 < step / own < 3), own)
        if found[calendar] not in steps:
            steps.append(own)
    return found


def _by_frequency(rows: dict[int, Row], steps: dict[str, float]) -> dict[float, dict[int, Row]]:
    alike: defaultdict[float, dict[int, Row]] = defaultdict(dict)
    for position, row in rows.items():
        alike[steps[_longest(row).calendar]][position] = row
    return alike


def _longest(row: Row) -> Series:
    return row.series[0] if len(row.series) == 1 else max(row.series, key=lambda part: part.observations)


def _dense(source: Source, rows: dict[int, Row], paces: dict[str, _Pace]) -> Iterator[_Panel]:
    """One panel if it fits in a tile or its series fill enough of it, and otherwise the panels of two parts."""
    lengths = np.array([row.observations for row in rows.values()])
    calendars = _calendars(rows.values())
    widest = max(TILE_CELLS // len(rows), STRETCH * int(np.quantile(lengths, 0.5, method="lower")))
    if lengths.max() <= widest and len((panel := _panel(source, rows, calendars, widest)).times) <= widest:
        yield panel
        return
    regular = np.array([paces[_longest(row).calendar].regular for row in rows.values()])
    first = _first_part(regular, lengths).tolist()
    for side in (True, False):
        part = {position: row for (position, row), its in zip(rows.items(), first, strict=True) if its == side}
        yield from _dense(source, part, paces)


def _first_part(regular: Mask, lengths: Index) -> Mask:
    """Regular calendars apart from the rest, or else short from long, or else the earlier half from the later."""
    if regular.any() and not regular.all():
        return regular
    ascending = np.sort(lengths)
    leaps = ascending[1:] / ascending[:-1]
    if leaps.max() > 2:
        return np.asarray(lengths <= ascending[leaps.argmax()])
    return np.arange(len(lengths)) < len(lengths) // 2


def _panel(source: Source, rows: dict[int, Row], calendars: dict[str, Series], widest: float = math.inf) -> _Panel:
    return _Panel(np.fromiter(rows, np.intp), list(rows.values()), *_union(source, calendars, widest))


def _union(source: Source, calendars: dict[str, Series], widest: float) -> tuple[Times, str]:
    """All their dates, and the hash of those. It gives up, with only some, once there are more than `widest`."""
    key = "dates", source.scope, sha256("".join(calendars).encode()).digest()
    found: tuple[Times, str] | None = source.shelf.find(key)
    if found:
        return found
    times = np.empty(0, np.int64)
    for more in source.on_series(_read_union, _in_batches(calendars.values())):
        if len(times := union([times, more])) > widest:
            return times, ""
    return source.shelf.put(key, (times, sha256(times.data).hexdigest()))


def _read_union(blobs: Blobs, calendars: Sequence[str]) -> Times:
    return union(list(map(as_times, blobs.read(calendars))))
