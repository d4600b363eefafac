"""A post to a forward test, cut down to what the ledger may lack. So a whole series costs no more than its last day."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trialbook.client import frames
from trialbook.client.protocols import factor_table
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.forward import fingerprint
from trialbook.record.series import Calendar, Floats, Times, check_shape, extremes
from trialbook.schema.forward import ForwardTest

# A benchmark on another calendar is compounded over each period, so it is needed from this long before.
_LONGEST_PERIOD = 380 * stamps.DAY


@dataclass(frozen=True)
class _Table:
    """`values` is columns x dates."""

    times: Times
    values: Floats

    @classmethod
    def of(cls, values: Floats, calendar: Calendar | None) -> "_Table":
        if calendar is None:
            raise InvalidError("Forward returns need dates. Give a dated series, or dates beside the values.", "dates")
        values = np.atleast_2d(values)
        check_shape(values[0], calendar)
        extremes(values.ravel())
        return cls(calendar.times, values)

    def only(self, rows: NDArray[np.bool_]) -> "_Table":
        return _Table(self.times[rows], self.values[:, rows])

    def between(self, first: int, last: int) -> "_Table":
        return self.only((self.times >= first) & (self.times <= last))

    def as_json(self) -> tuple[list[str] | None, list[list[float | None]]]:
        return frames.json_dates(Calendar(self.times)), list(map(frames.json_values, self.values))


def body(test: ForwardTest, series: Any, dates: Any, benchmark: Any, factors: Any) -> dict[str, Any]:
    """All that can be checked here is, so that no post waits in the outbox only to be refused."""
    values, calendar = frames.read_one(series, dates)
    given = _Table.of(values, calendar)
    if not len((returns := given.only(~np.isnan(values))).times):
        raise InvalidError("There is no return to record. Give at least one date with a value.", "values")
    beside = {**_benchmark(test, benchmark, calendar), **_factors(test, factors, calendar)}
    sent = returns.only(_unknown(test, returns, list(beside.values())))
    sent_dates, (sent_values,) = sent.as_json()
    posted: dict[str, Any] = {"dates": sent_dates, "values": sent_values}
    for name, table in beside.items():
        own_dates, columns = _needed(table, returns, sent, test).as_json()
        shaped = (
            {"values": columns[0]}
            if name == "benchmark"
            else {"columns": dict(zip(test.factors, columns, strict=True))}
        )
        posted[name] = {"dates": own_dates, **shaped}
    return posted


def _benchmark(test: ForwardTest, benchmark: Any, calendar: Calendar | None) -> dict[str, _Table]:
    if test.benchmark != (benchmark is not None):
        needed = "The pick is judged against a benchmark series. Post it as benchmark."
        raise InvalidError(needed if test.benchmark else "The search has no benchmark series to continue.", "benchmark")
    if benchmark is None:
        return {}
    values, own = frames.read_one(benchmark)
    return {"benchmark": _Table.of(values, own or calendar)}


def _factors(test: ForwardTest, factors: Any, calendar: Calendar | None) -> dict[str, _Table]:
    if factors is None and not test.factors:
        return {}
    if not test.factors:
        raise InvalidError("The search has no factors to continue.", "factors")
    names, table = ([], None) if factors is None else factor_table(factors)
    if (lacking := [name for name in test.factors if name not in names]) or not table:
        raise InvalidError(f"The pick is judged against the factor {lacking[0]!r}. Post it as factors.", "factors")
    return {"factors": _Table.of(table.values[list(map(names.index, test.factors))], table.calendar or calendar)}


def _unknown(test: ForwardTest, returns: _Table, beside: list[_Table]) -> NDArray[np.bool_]:
    """Which returns to send: never none, since the reply is wanted too."""
    times, first = returns.times, stamps.first(test.counts_from)
    wanted = np.full(len(times), True)
    if test.earlier:
        wanted &= (times < stamps.first(test.earlier.start)) | (times > stamps.last(test.earlier.end))
    if test.latest:
        last = stamps.first(test.latest)
        own, *others = (table.between(first, last) for table in (returns, *beside))
        if all(np.array_equal(other.times, own.times) for other in others):
            rows = np.vstack([table.values for table in (own, *others)]).T
            if fingerprint(own.times, rows) == test.fingerprint:
                wanted &= (times < first) | (times > last)
    wanted[-1] |= not wanted.any()
    return wanted


def _needed(table: _Table, returns: _Table, sent: _Table, test: ForwardTest) -> _Table:
    """The part of a benchmark or of the factors that the returns to be sent are judged against."""
    if np.array_equal(table.times, returns.times):
        return table.only(np.isin(table.times, sent.times))
    first = max(int(sent.times[0]), stamps.first(test.counts_from))
    step = int(np.diff(returns.times[-3:]).max()) if len(returns.times) > 2 else _LONGEST_PERIOD
    return table.only(table.times >= first - 2 * step - 14 * stamps.DAY)
