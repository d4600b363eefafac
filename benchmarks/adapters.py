"""What the adapters add to a search whose trials take about 50 ms: python -m benchmarks.adapters [RUNS]

Each search is timed with and without its adapter, in turns, against a real server. Processor time, which is steadier on
a shared machine, covers the searching process, its workers, the server and PostgreSQL.
"""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
from arch.data import nasdaq, sp500
from backtesting import Backtest, Strategy
from skfolio.model_selection import WalkForward
from skfolio.optimization import MeanRisk
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from benchmarks.bench import Bench, bench, duration, heading, machine, row
from trialbook.integrations.backtesting import optimize
from trialbook.integrations.sklearn import fit

TRIALS = 60
Searches = tuple[Callable[[], Any], Callable[[Any], Any]]


class Cross(Strategy):
    fast, slow = 10, 50

    def init(self) -> None:
        close = self.data.Close.s
        self.gap = self.I(lambda: close.rolling(self.fast).mean() - close.rolling(self.slow).mean())

    def next(self) -> None:
        if self.gap[-1] < 0:
            self.position.close()
        elif not self.position:
            self.buy()


def jitter(size: Any) -> np.ndarray:
    """New data for each run, so that no series is stored already."""
    return 1 + np.random.default_rng().normal(0, 1e-6, size)


def backtests() -> Searches:
    bars = sp500.load()[-4_000:]
    backtest = Backtest(bars.mul(jitter(len(bars)), axis=0), Cross, cash=1e6, finalize_trades=True)
    grid = {"fast": range(5, 5 + TRIALS // 4), "slow": [50, 100, 150, 200]}
    return partial(backtest.optimize, **grid), lambda search: optimize(backtest, search, **grid)


def portfolios() -> Searches:
    assets = pd.DataFrame({"sp500": sp500.load()["Close"], "nasdaq": nasdaq.load()["Close"]}).pct_change()[-2_520:]
    assets *= jitter(assets.shape)
    folds = WalkForward(train_size=420, test_size=420)
    searcher = GridSearchCV(MeanRisk(), {"l2_coef": np.logspace(-6, -2, TRIALS)}, cv=folds)
    return partial(searcher.fit, assets), lambda search: fit(searcher, search, assets)


def regressions() -> Searches:
    changes = sp500.load()["Close"].pct_change()
    X = pd.DataFrame({f"lag {days}": changes.shift(days) for days in range(1, 176)})[-2_520:]
    y = changes[X.index] * jitter(len(X))
    searcher = GridSearchCV(Ridge(), {"alpha": np.logspace(-3, 1, TRIALS)}, cv=TimeSeriesSplit(5))

    def by_sign(model: Ridge, X: pd.DataFrame, y: pd.Series) -> pd.Series:
        return np.sign(model.predict(X)) * y

    return partial(searcher.fit, X, y), lambda search: fit(searcher, search, X, y, returns=by_sign)


def processor_seconds() -> float:
    """Of this process and all that it started, living or not."""
    total, own = 0.0, psutil.Process()
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def cost(work: Callable[[], Any]) -> np.ndarray:
    """Wall and processor seconds."""
    used, began = processor_seconds(), time.perf_counter()
    work()
    return np.array([time.perf_counter() - began, processor_seconds() - used])


def compare(ledger: Bench, name: str, make: Callable[[], Searches], runs: int) -> None:
    pairs = []
    for _ in range(runs + 1):  # The first warms both up.
        plain, recorded = make()
        pairs.append((cost(plain), cost(partial(recorded, ledger.search()))))
    trial = statistics.median(without[1] for without, _ in pairs[1:]) / TRIALS
    wall, processor = np.median([adapted / without - 1 for without, adapted in pairs[1:]], axis=0)
    row(name, duration(trial), f"{wall:+.1%}", f"{processor:+.1%}")


def main(runs: int = 7) -> None:
    warnings.simplefilter("ignore")
    print(f"{machine()}. Medians of {runs} searches of {TRIALS} trials on real daily prices.")
    heading("Adapter", "A trial's processor time", "Added wall time", "Added processor time")
    with bench() as ledger:
        for name, make in (("backtesting.py", backtests), ("skfolio", portfolios), ("scikit-learn", regressions)):
            compare(ledger, name, make, runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
