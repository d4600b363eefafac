"""1,080 moving-average rules on the S&P 500, 1999 to 2018, judged against cash and against buy-and-hold.

Start a ledger with `make run`, then: .venv/bin/python examples/sp500_moving_averages.py
The prices ship with the `arch` package.
"""

import itertools
from contextlib import suppress

import numpy as np
import pandas as pd
from arch.data import sp500

import trialbook

GRID = {"fast": [2, 3, 5, 8, 10, 15, 20, 30, 40, 50], "slow": list(range(30, 300, 5)), "side": ["long", "long_short"]}
WARM_UP = 300
COST = 0.0005
PROBATION = 500
DEEPEST_EARLY_LOSS = -0.25


def backtest(prices: pd.Series, fast: int, slow: int, side: str) -> pd.Series:
    """Daily returns after costs. A signal at one close is traded over the next day."""
    if fast >= slow:
        raise ValueError("the fast average must be shorter than the slow one")
    above = prices.rolling(fast).mean() > prices.rolling(slow).mean()
    position = pd.Series(np.where(above, 1.0, 0.0 if side == "long" else -1.0), prices.index).shift()
    return (position * prices.pct_change() - COST * position.diff().abs())[WARM_UP:]


def main() -> None:
    prices = sp500.load()["Adj Close"]
    protocol = {
        "dataset": "sp500",
        "new_dataset": True,
        "data": prices,
        "periods_per_year": 252,
        "space": {"grid": GRID},
        "execution_assumptions": f"Trades at the close, for {COST:.2%} of the amount traded.",
    }
    with trialbook.connect() as book:
        # Both open before any result, so neither can have responded to the other. They are one family.
        searches = [
            book.search("ma-vs-cash", **protocol),
            book.search("ma-vs-buy-and-hold", benchmark=prices.pct_change()[WARM_UP:], **protocol),
        ]
        for search, values in itertools.product(searches, itertools.product(*GRID.values())):
            params = dict(zip(GRID, values, strict=True))
            with suppress(ValueError), search.trial(params) as trial:
                returns = backtest(prices, **params)
                if returns[:PROBATION].sum() < DEEPEST_EARLY_LOSS:
                    returns = returns[:PROBATION]
                    trial.prune()
                trial.record(returns)
        for search in searches:
            print(search.report(), end="\n\n")


if __name__ == "__main__":
    main()
