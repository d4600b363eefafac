"""A month of messy research that ends in a yes: do small stocks follow the market a month late?

Run it with: .venv/bin/python examples/a_month_of_work.py
It starts a ledger of its own in a temporary folder, on a clock that it sets to January 1976, so that ten years of a
forward test pass in seconds. The returns are Fama and French's monthly factors, which ship with the `arch` package.
The effect is a well-known one, chosen with hindsight to show the path. It faded after the 1990s.
"""

import itertools
import tempfile
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from arch.data import frenchdata

import trialbook
from trialbook.server import service
from trialbook.server.clock import ManualClock

COST = 0.0005
WARM_UP = 12
WIDER_GRID = {"signal": ["Mkt-RF", "SMB"], "months": [1, 2, 3, 6, 12]}


def backtest(factors: pd.DataFrame, asset: str, signal: str, months: int, lag: int = 1) -> pd.Series:
    """Hold `asset` long or short, by the sign of `signal` over the last months. A `lag` of 0 sees the future."""
    position = np.sign(factors[signal].rolling(months).sum()).shift(lag)
    return (position * factors[asset] - COST * position.diff().abs())[WARM_UP + 1 :]


def run(search: trialbook.Search, known: pd.DataFrame, asset: str, grid: dict, lag: int = 1) -> None:
    development = search.development(known)
    for values in itertools.product(*grid.values()):
        params = {"asset": asset, **dict(zip(grid, values, strict=True))}
        with search.trial(params) as trial:
            trial.record(backtest(development, **params, lag=lag))


def tell(step: str, search: trialbook.Search) -> None:
    report = search.report()
    winner = f"{report.winner.key}, Sharpe {report.winner.annual_sharpe:.2f}"
    print(f"{step}: {winner}, {report.trials.counted} counted, {report.verdict}")


def research(book: trialbook.Book, colleague: trialbook.Book, known: pd.DataFrame, clock: ManualClock) -> list:
    """Three weeks of exploring, on the data that the reserve leaves. It returns each researcher's selection."""
    terms = {"dataset": "factors", "data": known, "periods_per_year": 12, "reserve": 0.3}
    search = book.search("small-stocks-lag", **terms)
    print(search.plan(annual_sharpe=0.7))
    scratch = {"signal": ["Mkt-RF"], "months": [2, 6]}
    run(search, known, "SMB", scratch, lag=0)
    tell("scratch trials", search)

    clock.set("1976-01-12")
    search.void("The signal used the month that it traded.")
    run(search, known, "SMB", scratch)
    tell("bug fixed", search)
    run(search, known, "SMB", WIDER_GRID)
    tell("wider grid", search)

    clock.set("1976-01-19")
    theirs = colleague.search("market-trend", **terms)
    run(theirs, known, "Mkt-RF", {"signal": ["Mkt-RF"], "months": [1, 3, 6, 12]})
    tell("colleague", theirs)
    print(search.plan())
    return [search.select(), theirs.select()]


def look_and_follow(book: trialbook.Book, selections: list, factors: pd.DataFrame, clock: ManualClock) -> None:
    clock.set("1976-01-26")
    look = book.look("factors-reserve", selections)
    sealed = slice(look[0].exposure.start, look[0].exposure.end)
    series = [backtest(factors, **selection.report.winner.params) for selection in selections]
    for result in look.record([returns[sealed] for returns in series]):
        print(result.summary)

    forward = book.follow(selections[0])
    for year in range(1976, 1986):
        clock.set(f"{year + 1}-01-02")
        status = forward.record(series[0]["1976-02" : str(year)])
    print(status.summary)
    for selection in selections:
        gate = book.gate(selection)
        print(f"gate for {selection.search}: {'yes' if gate.passed else 'no'}", *gate.objections)


def researcher(url: str, admin: str, desk: str) -> trialbook.Book:
    body = {"name": desk, "role": "researcher", "project": "default"}
    reply = httpx.post(f"{url}/v1/keys", json=body, headers={"Authorization": f"Bearer {admin}"}, trust_env=False)
    return trialbook.connect(url, reply.json()["key"], "default")


def main() -> None:
    factors = frenchdata.load() / 100
    factors.index = pd.date_range("1926-07-31", periods=len(factors), freq="ME")
    clock = ManualClock("1976-01-05")
    with tempfile.TemporaryDirectory() as folder, service.running(Path(folder), clock=clock) as ledger:
        admin = (Path(folder) / "admin.key").read_text().strip()
        with researcher(ledger.url, admin, "equities") as book, researcher(ledger.url, admin, "macro") as colleague:
            selections = research(book, colleague, factors[:"1975"], clock)
            look_and_follow(book, selections, factors, clock)
            verified = trialbook.verify(book.export(Path(folder) / "work.bundle"), book.verifier_key())
            replayed = trialbook.replay(verified)
            print(f"replay: {sum(entry.agrees for entry in replayed)} of {len(replayed)} agree")


if __name__ == "__main__":
    main()
