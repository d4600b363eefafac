"""The pick that a forward test follows, as its selection froze it."""

from dataclasses import dataclass

import numpy as np

from trialbook.analysis.forward.cadence import Cadence, cadence
from trialbook.analysis.method.recorded import recorded
from trialbook.analysis.series.panel import Excess
from trialbook.analysis.series.picks import load_mean, rows_of, side_taken
from trialbook.analysis.series.ruin import are_fractions
from trialbook.record.entries import Pick, Selection
from trialbook.record.history import History
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs, Floats
from trialbook.stats.forward.hedge import Hedge


@dataclass(frozen=True)
class Columns:
    """What a forward test holds for each date: the return, the benchmark's if it is a series, then each factor's.

    Where the second column is a benchmark or the risk-free rate, it is `subtracted` in place of the `rate`.
    """

    benchmark: bool
    factors: list[str]
    subtracted: bool
    rate: float

    @classmethod
    def of(cls, protocol: Protocol) -> "Columns":
        excess, benchmark = Excess.of(protocol), bool(protocol.benchmark and protocol.benchmark.series)
        cash = [protocol.cash] if protocol.cash and excess.benchmark and not benchmark else []
        factors = [factor.name for factor in (*cash, *excess.factors)]
        return cls(benchmark, factors, excess.benchmark is not None, excess.rate)

    @property
    def width(self) -> int:
        return 1 + self.benchmark + len(self.factors)

    def excess_and_factors(self, values: Floats) -> tuple[Floats, Floats]:
        return values[:, 0] - (values[:, 1] if self.subtracted else self.rate), values[:, 1 + self.subtracted :]


@dataclass(frozen=True)
class FrozenPick:
    """`development` is its excess over the benchmark and factors, times `sign`, so that an edge is positive.

    `largest` is the size of its largest return as posted, and `fractions` whether those are fractions.
    """

    measure: str
    periods_per_year: float
    sign: float
    columns: Columns
    cadence: Cadence
    development: Floats
    hedge: Hedge
    largest: float
    fractions: bool
    chances: int

    @classmethod
    def of(cls, history: History, selection: Selection, pick: Pick, blobs: Blobs) -> "FrozenPick":
        search = history.searches[selection.search]
        rows = rows_of(search, pick, selection.at, Excess())
        protocol, parts = search.protocol(selection.at), rows[0].series
        columns, terms, dated = Columns.of(protocol), Excess.of(protocol), bool(parts and parts[0].start)
        times, returns = load_mean(blobs, rows)
        values = np.empty((0, columns.width))
        if len(times):
            yardsticks = terms.read(blobs)
            values = np.column_stack([returns, *(yardsticks.over(times, one, dated) for one in terms.sources.values())])
        excess, factors = columns.excess_and_factors(values[~np.isnan(values).any(axis=1)])
        hedge = Hedge.start(excess, factors)
        hedged = excess - factors @ hedge.betas
        sign = terms.sign * side_taken(search, selection, pick, hedged)
        return cls(
            measure=protocol.measure,
            periods_per_year=protocol.periods_per_year,
            sign=sign,
            columns=columns,
            cadence=cadence(times if dated else times[:0], protocol.periods_per_year),
            development=sign * hedged,
            hedge=hedge,
            largest=float(np.abs(returns).max(initial=0)),
            fractions=are_fractions(returns),
            chances=max(1, recorded(selection).counted),
        )

    def is_ruined(self, values: Floats) -> bool:
        """Among fractions, a loss of everything. What is posted after it is no return on anything."""
        return self.measure == "returns" and self.sign > 0 and self.fractions and bool((values[:, 0] <= -1).any())
