"""What each attempt's result says within a window of dates: one array for each quantity, NaN for none."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace

import numpy as np

from trialbook import stats
from trialbook.analysis.family.attempts import Attempt
from trialbook.analysis.family.members import Family
from trialbook.analysis.series.panel import Excess, SeriesPanel
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Floats
from trialbook.stats.panel import Index, Mask

_MOMENTS = ("observations", "nonzero", "mean", "sharpe", "t", "newey_west_t", "skewness", "kurtosis", "minimum")
# Never a loss, and a gain of half or more in the average period.
_PRICE_LEVEL = 0.5


@dataclass(frozen=True)
class Group:
    """Attempts whose series share a frequency: `members[i]` is the attempt in the panel's row i."""

    members: Index
    panel: SeriesPanel

    def only(self, keep: Mask) -> "Group":
        if keep.all():
            return self
        rows = [row for row, kept in zip(self.panel.rows, keep.tolist(), strict=True) if kept]
        return Group(self.members[keep], replace(self.panel, rows=rows))

    def rows_in(self, window: Span | None) -> slice:
        times = self.panel.times
        if window is None or not self.dated:
            return slice(0, 0 if window else len(times))
        first, last = window.bounds(times)
        return slice(int(times.searchsorted(first)), int(times.searchsorted(last, "right")))

    def within(self, window: Span | None) -> "Group":
        return Group(self.members, replace(self.panel, times=self.panel.times[self.rows_in(window)]))

    @property
    def dated(self) -> bool:
        return bool(self.panel.rows and self.panel.rows[0].series[0].start)


def subset(moments: stats.Moments, keep: Mask) -> stats.Moments:
    return (
        moments
        if keep.all()
        else stats.Moments(**{column.name: getattr(moments, column.name)[keep] for column in fields(moments)})
    )


@dataclass(frozen=True, eq=False)
class Evidence:
    """Of the excess series, turned in the search's direction. `sharpe` is per period."""

    family: Family
    window: Span | None
    columns: dict[str, Floats]
    prices: Mask
    described: list[tuple[Group, stats.Moments]] = field(default_factory=list)

    @classmethod
    def of(cls, family: Family, groups: list[Group], window: Span | None, among: Mask) -> "Evidence":
        size = len(family.attempts)
        columns = {name: np.full(size, np.nan) for name in (*_MOMENTS, "score")}
        evidence = cls(family, window, columns, np.zeros(size, np.bool_))
        is_returns = evidence.per_search(protocol.measure == "returns" for protocol in family.protocols.values()) > 0
        for group in groups:
            group = group.only(among[group.members]).within(window)
            if group.panel.trials and group.panel.periods:
                evidence._add_series(group, is_returns[group.members])
        for index in np.flatnonzero(among).tolist():
            if (attempt := family.attempts[index]).trial.summary or attempt.trial.score is not None:
                evidence._add_stated(index, attempt)
        return evidence

    def _add_series(self, group: Group, is_returns: Mask) -> None:
        moments = stats.describe(group.panel)
        levels = is_returns & (moments.minimum > 0) & (moments.mean > _PRICE_LEVEL)
        prices = (moments.looks_like_prices | levels) & moments.varies
        self.prices[group.members] = prices
        usable = ~prices & (moments.observations > 0)
        self.columns["observations"][group.members] = moments.observations
        for name in _MOMENTS:
            self.columns[name][group.members[usable]] = getattr(moments, name)[usable]
        if usable.any():
            self.described.append((group.only(usable), subset(moments, usable)))

    def _add_stated(self, index: int, attempt: Attempt) -> None:
        """A summary or score belongs to a window only if its span lies inside it."""
        window, trial, protocol = self.window, attempt.trial, self.family.protocols[attempt.trial.search]
        if window and not (attempt.ranges and all(_inside(window, *dates) for dates in attempt.ranges)):
            return
        sign, row = Excess.of(protocol).sign, {}
        if trial.score is not None:
            row["score"] = sign * trial.score
        if summary := trial.summary:
            stated = (
                summary.ic if summary.annual_sharpe is None else summary.annual_sharpe / protocol.periods_per_year**0.5
            )
            sharpe, count = sign * (stated or 0.0), summary.observations
            row |= {"observations": count, "nonzero": count, "mean": np.nan if summary.ic is None else sharpe}
            row |= {"skewness": sign * (summary.skewness or 0.0), "kurtosis": summary.kurtosis or 3.0}
            row |= {"sharpe": sharpe, "t": sharpe * count**0.5} if count > 1 else {}
        for name, value in row.items():
            self.columns[name][index] = value

    def per_search(self, values: Iterable[float]) -> Floats:
        """One value for each of the family's searches, spread over its attempts."""
        return np.repeat(np.fromiter(values, float), [len(member.attempts) for member in self.family.members])

    @property
    def annual_sharpe(self) -> Floats:
        return self.columns["sharpe"] * self.per_search(
            protocol.periods_per_year**0.5 for protocol in self.family.protocols.values()
        )

    @property
    def degenerate(self) -> Mask:
        return (self.columns["observations"] > 0) & np.isnan(self.columns["sharpe"]) & ~self.prices

    def metrics(self, names: Iterable[str]) -> dict[str, Floats]:
        """What a rule reads: Sharpe is annual, and path metrics take another pass over the series."""
        metrics = {**self.columns, "sharpe": self.annual_sharpe}
        if others := [name for name in names if name not in metrics]:
            metrics |= {name: np.full(len(self.prices), np.nan) for name in others}
            for group, _ in self.described:
                for name, values in stats.measure(group.panel, others, self.family.protocol.periods_per_year).items():
                    metrics[name][group.members] = values
        return metrics


def _inside(window: Span, start: str, end: str) -> bool:
    times = [stamps.first(stamps.local_day(stamp)) for stamp in (start, end)]
    first, last = window.bounds(times)
    return first <= times[0] and times[1] <= last
