"""A selection to follow, on a ledger whose clock the test moves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.server.clock import ManualClock

OPENED = "2020-01-03T18:00"  # A Friday.


def returns(count, sharpe=0.0, seed=0, start="2020-01-06", freq="B"):
    year = {"B": 252, "D": 365, "ME": 12}[freq]
    values = np.random.default_rng(seed).standard_normal(count)
    # The sample has exactly this Sharpe ratio, so that no test hangs on its seed.
    values = (values - values.mean()) / values.std() if count > 1 else values
    return pd.Series(0.01 * (values + sharpe / year**0.5), pd.date_range(start, periods=count, freq=freq))


def dated(series):
    return {"dates": series.index.strftime("%Y-%m-%d").tolist(), "values": series.tolist()}


@dataclass
class Desk:
    book: object
    clock: ManualClock

    @classmethod
    def at(cls, served, book):
        clock = served.ledger.project(book.connection.project).clock = ManualClock(OPENED)
        return cls(book, clock)

    def select(self, name="s", development=None, **protocol):
        development = returns(1040, 2, seed=99, start="2016-01-04") if development is None else development
        terms = {"dataset": "d", "periods_per_year": 252, "replicates": 999, **protocol}
        search = self.book.search(name, **terms)
        with search.trial({"n": 1}, key="pick") as trial:
            trial.record(development)
        return search.select()

    def follow(self, name="s", development=None, **protocol):
        return self.book.follow(self.select(name, development, **protocol))

    def reach(self, series):
        """Move the clock to the evening of the series' last date."""
        self.clock.set(series.index[-1].to_pydatetime().replace(hour=22))
        return series

    def post(self, forward, series, **more):
        return forward.record(self.reach(series), **more)
