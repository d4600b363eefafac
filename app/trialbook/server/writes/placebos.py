"""Registering a placebo, and recording its runs."""

from dataclasses import dataclass

import numpy as np

from trialbook.analysis.placebos import closing, subjects
from trialbook.analysis.placebos.readings import read, side
from trialbook.analysis.series.panel import Excess, Row, load_row
from trialbook.errors import ConflictError, InvalidError
from trialbook.record import stamps
from trialbook.record.entries import Pick, Selection
from trialbook.record.history import History, SearchLog
from trialbook.record.placebo_log import PlaceboLog
from trialbook.record.placebos import Part, Placebo, PlaceboRun
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs, Observations, Series
from trialbook.schema.placebos import PlaceboPost, RunPost, SeriesPost
from trialbook.schema.posts import calendar_of, observe
from trialbook.server.drafts import Plan
from trialbook.stats.placebos import most_to_pass

_BACKTEST_RUNS = 39
# As a share of the series' deviation: room for another machine's sums, and for a file's rounding.
_TOLERANCE = 1e-3


def check_declared(protocol: Protocol) -> None:
    """A protocol must not promise a placebo that could never close its family."""
    if not protocol.placebo:
        return
    if (protocol.benchmark and protocol.benchmark.series) or protocol.risks:
        raise InvalidError(
            "A placebo of the whole search cannot randomise a benchmark series or factors. Put them in the function's "
            "data, and have it give returns net of them.",
            "placebo",
        )
    if not most_to_pass(protocol.placebo.runs, protocol.alpha):
        raise InvalidError(
            f"With {protocol.placebo.runs} runs no winner could pass at alpha {protocol.alpha:g}. It takes "
            f"{np.ceil(1 / protocol.alpha) - 1:.0f}.",
            "placebo.runs",
        )


def selected(history: History, search: str, selection: int) -> Pick | None:
    if not history.has(Selection, selection) or (body := history.get(Selection, selection).body).search != search:
        raise InvalidError(f"Search {search!r} has no selection {selection}.", "selection")
    return next(iter(body.selected), None)


@dataclass
class Registering:
    """`id` is set when the request turns out to be for a placebo that is registered already."""

    search: str
    pick: Pick | None
    post: PlaceboPost
    blobs: Blobs
    id: int = 0

    def decide(self, history: History) -> Plan:
        search, pick = history.searches[self.search], self.pick
        if not pick or not all(search.series(part.key, part.attempt, history.size) for part in pick.parts):
            raise InvalidError("A placebo needs a winner with a series. Record the trials' returns first.", "search")
        _require_reproduced(self.blobs, search, pick, history.size, _observed(self.post))
        terms = self._terms(search, pick, history.size)
        self.id = next((log.id for log in self._repeated(history, search, pick, terms)), 0)
        return Plan([] if self.id else [terms])

    def _terms(self, search: SearchLog, pick: Pick, position: int) -> Placebo:
        post, protocol = self.post, search.protocol(position)
        winner = subjects.winner_figures(self.blobs, search, pick.parts, position)
        if post.of == "search":
            runs, carry = _declared_runs(protocol, post), 0.0
        elif protocol.measure == "returns" and side(protocol, winner) < 0:
            raise InvalidError(
                "The winner was chosen for losing, and a placebo cannot tell that from costs. Record the reversed "
                "strategy as a trial of its own.",
                "search",
            )
        else:
            runs = post.runs or _BACKTEST_RUNS
            carry = _cash_rate(self.blobs, search, pick, position) if post.carry is None else post.carry
        parts = [Part(key=part.key, attempt=part.attempt) for part in pick.parts]
        stated = post.model_dump(include={"of", "data", "data_sha256"})
        return Placebo(search=search.name, key=pick.key, parts=parts, runs=runs, carry=carry, winner=winner, **stated)

    def _repeated(self, history: History, search: SearchLog, pick: Pick, terms: Placebo) -> list[PlaceboLog]:
        """Asking again draws no new seeds, and an unfinished placebo goes on with the terms that it began with."""
        position = history.size
        if terms.of == "search":
            return [reading.log] if (reading := closing.deciding(history, search, pick, position)) else []
        logs = subjects.registered(history, "backtest", search.dataset, position)
        own = [log for log in logs if subjects.is_of(history, log, search, pick.parts, position)]
        standing = [log for log in own if read(history, log, position).result != "clean"]
        return standing or [
            log
            for log in own
            if log.opening.body.model_dump(include={"runs", "carry", "data"})
            == terms.model_dump(include={"runs", "carry", "data"})
            and subjects.is_current(history, log, search, pick.parts, position)
        ]


def _declared_runs(protocol: Protocol, post: PlaceboPost) -> int:
    if not protocol.placebo:
        raise InvalidError(
            'A placebo of the whole search is declared before any result, as placebo={"trials": 50} in the protocol. '
            "This search has none, so test its winner on a holdout.",
            "of",
        )
    if post.runs not in (None, protocol.placebo.runs):
        raise InvalidError(f"The protocol fixes this placebo at {protocol.placebo.runs} runs.", "runs")
    if post.carry:
        raise InvalidError("A search's placebo takes no carry. Declare a rate as the protocol's benchmark.", "carry")
    return protocol.placebo.runs


def _cash_rate(blobs: Blobs, search: SearchLog, pick: Pick, position: int) -> float:
    """The protocol's rate, or the mean of its risk-free factor on the pick's dates."""
    protocol, rate = search.protocol(position), 0.0
    if protocol.benchmark and protocol.benchmark.annual_rate:
        rate = protocol.benchmark.annual_rate
    elif protocol.cash:
        series = search.series(pick.parts[0].key, pick.parts[0].attempt, position)
        gross, net = (load_row(blobs, Row(series, Excess(benchmark=of)))[1] for of in (None, protocol.cash.series))
        rate = subjects.figures_of(gross - net).mean * protocol.periods_per_year
    return min(max(rate, 0.0), 1.0) if protocol.measure == "returns" else 0.0


def _observed(post: SeriesPost) -> Observations:
    if not (observations := observe(post.values, calendar_of(post.dates))):
        raise InvalidError("The function gave no values. Where it holds no position, give zeros.", "values")
    return observations


def _require_reproduced(blobs: Blobs, search: SearchLog, pick: Pick, position: int, given: Observations) -> None:
    times, values = subjects.load(blobs, search, pick.parts, position)
    dated = bool(search.series(pick.parts[0].key, pick.parts[0].attempt, position)[0].start)
    if len(values) != len(given.values):
        fault = f"it gave {len(given.values):,} values, and the winner has {len(values):,}"
        fault += f", from {' to '.join(stamps.ends(times))}" if dated else ""
    elif dated and given.calendar.dated and not np.array_equal(times, given.calendar.times):
        fault = f"it lacks {stamps.text(int(np.setdiff1d(times, given.calendar.times)[0]))}"
    elif len(off := np.flatnonzero(np.abs(values - given.values) > _TOLERANCE * values.std())):
        where = f"on {stamps.text(int(times[off[0]]))}" if dated else f"at value {off[0] + 1}"
        fault = f"{where} it gave {given.values[off[0]]:.6g}, and the winner has {values[off[0]]:.6g}"
    else:
        return
    raise InvalidError(
        f"The function does not reproduce the winner {pick.key!r} on the real data: {fault}. Pass the code, "
        "parameters, random seed and data that the winner ran with.",
        "values",
    )


def record_run(placebo: int, post: RunPost, history: History) -> Plan:
    log, given = history.placebo(placebo), _observed(post)
    run = next((run for run in range(1, log.opening.body.runs + 1) if log.seed(run) == post.seed), None)
    if run is None:
        raise InvalidError(f"Placebo {placebo} did not issue seed {post.seed}.", "seed")
    if earlier := log.done(history.size).get(run):
        if earlier.body.series != given.series:
            raise ConflictError(f"Placebo {placebo} already has another result for seed {post.seed}.", "values")
        return Plan()
    _require_unsealed(history, log, given.series)
    body = PlaceboRun(placebo=placebo, run=run, series=given.series, figures=subjects.figures_of(given.values))
    return Plan([body], given.blobs())


def _require_unsealed(history: History, log: PlaceboLog, series: Series) -> None:
    """A run keeps the size of every real move, so it may touch no holdout that the winner did not."""
    search = history.searches[log.opening.body.search]
    parts = (search.series(part.key, part.attempt, history.size) for part in log.opening.body.parts)
    seen = [dates for part in parts for own in part for dates in own.ranges]
    for sealed in history.sealed(search.dataset, history.size):
        holdout = sealed.sealing.body
        touched, allowed = (any(holdout.overlaps(*dates) for dates in ranges) for ranges in (series.ranges, seen))
        if touched and not allowed:
            raise InvalidError(
                f"The run reaches into holdout {holdout.name!r}. Make placebos from the development data alone.",
                "dates",
            )
