"""Each feature through HTTP, Python and the command line: python -m benchmarks.features [small] [large]

Each way in has a new ledger, takes the same steps once, and meets no cached answer from another.
"""

import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

import trialbook
from benchmarks.bench import duration, heading, machine, returns, row, seconds
from tests.ledgers import Api
from tests.processes import COMMAND
from trialbook.client import frames
from trialbook.server import service
from trialbook.server.clock import ManualClock

# Trials, and the periods of development. The holdout and the forward test have a quarter as many each.
SIZES = {"small": (30, 500), "large": (2_000, 5_000)}
WAYS = ("HTTP", "Python", "Command line")
# A feature's name, and its work by each of the ways.
Feature: TypeAlias = tuple[str, Callable[[], Any], Callable[[], Any], Callable[[], Any]]


@dataclass(frozen=True)
class Project:
    api: Api
    book: trialbook.Book
    folder: Path
    clock: ManualClock

    def command(self, *arguments: Any) -> Callable[[], Any]:
        settings = {"TRIALBOOK_URL": self.api.url, "TRIALBOOK_KEY": self.api.key}
        line = [*COMMAND, *map(str, arguments)]
        return partial(subprocess.run, line, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)

    def file(self, data: pd.Series | pd.DataFrame) -> Path:
        pd.DataFrame(data).rename(columns=str).to_parquet(path := self.folder / f"{uuid.uuid4().hex}.parquet")
        return path

    def search(self, name: str, data: pd.DataFrame | None = None, **protocol: Any) -> trialbook.Search:
        search = self.book.search(name, dataset=name, new_dataset=True, periods_per_year=252, **protocol)
        if data is not None:
            search.record_many(data)
        return search


def noise(dates: pd.DatetimeIndex, trials: int) -> pd.DataFrame:
    return pd.DataFrame(returns(trials, len(dates)), dates)


def claims(project: Project, trials: int, dates: pd.DatetimeIndex) -> Iterator[Feature]:
    """From a file to a forward test, with an edge so plain that the gate opens."""
    api, book, command = project.api, project.book, project.command
    known, sealed, later = (dates[part] for part in np.split(range(len(dates)), np.array([4, 5]) * len(dates) // 6))
    search, file = project.search("edge"), project.file(data := noise(known, trials) + 0.005)
    arrow = {"Content-Type": "application/vnd.apache.arrow.file"}
    data.rename(columns=str).reset_index().to_feather(feather := project.folder / "table", compression="uncompressed")
    yield (
        "Import",
        lambda: api.write("/searches/edge/trials", content=feather.read_bytes(), headers=arrow),
        lambda: search.record_many(pd.read_parquet(file)),
        command("import", file, "--search", "edge", "--no-report"),
    )
    book.seal("later", dataset="edge", start=sealed[0], end=sealed[-1])
    selection = search.select()
    yield "Plan", partial(api.read, "/searches/edge/plan"), search.plan, command("plan", "edge")
    yield (
        "Look",
        partial(api.write, "/holdouts/later/exposures", {"selection": selection.id}),
        partial(book.look, "later", selection),
        command("expose", "later", "--selection", selection.id),
    )
    look, result = book.look("later", selection), noise(sealed, 1)[0] + 0.005
    body = frames.as_json(result)
    body = {"dates": body["dates"], "trials": [{"key": selection.selected[0].key, "values": body["values"]}]}
    yield (
        "A look's result",
        partial(api.write, f"/exposures/{look.id}/results", body),
        partial(look.record, result),
        command("conclude", look.id, project.file(result)),
    )
    gate = partial(api.read, f"/selections/{selection.id}/gate")
    yield "Gate", gate, partial(book.gate, selection), command("gate", selection.id)
    project.clock.set(sealed[-1])
    forward, live = book.follow(selection), noise(later, 1)[0] + 0.001
    project.clock.set(later[-1] + pd.Timedelta(days=2))
    forward.record(live[:-1])
    yield (
        "Forward post",
        partial(api.write, f"/forward-tests/{forward.id}/returns", frames.as_json(live[-1:])),
        partial(forward.record, live),
        command("follow", selection.id, project.file(live)),
    )


def reports(project: Project, trials: int, dates: pd.DatetimeIndex) -> Iterator[Feature]:
    protocols = {
        "Plain report": {},
        "Report with 3 factors": {"factors": noise(dates, 3).rename(columns=str)},
        "Report of a combined pick": {"rule": {"stages": [{"keep": 5}], "combine": "equal"}},
    }
    for feature, protocol in protocols.items():
        search = project.search(uuid.uuid4().hex, noise(dates, trials), **protocol)
        yield feature, partial(project.api.report, search.name), search.report, project.command("report", search.name)
    yield "Overview", partial(project.api.read, "/overview"), project.book.overview, project.command("overview")


def placebo(project: Project, dates: pd.DatetimeIndex) -> float:
    """Only Python can rerun a backtest."""

    def backtest(prices: pd.Series) -> pd.Series:
        return np.sign(prices - prices.rolling(20).mean()).shift() * prices.pct_change()

    prices = 100 * (1 + noise(dates, 1)[0]).cumprod()
    return seconds(project.search("placebo", backtest(prices).to_frame()).placebo, backtest, prices)


def timed(project: Project, way: str, trials: int, periods: int) -> dict[str, float]:
    dates = pd.bdate_range("1990-01-01", periods=periods * 3 // 2, name="date")
    project.clock.set(dates[periods])
    features = chain(claims(project, trials, dates), reports(project, trials, dates[:periods]))
    times = {name: seconds(works[WAYS.index(way)]) for name, *works in features}
    return times | ({"Placebo": placebo(project, dates[:periods])} if way == "Python" else {})


def measure(way: str, trials: int, periods: int) -> dict[str, float]:
    clock = ManualClock("1990-01-01")
    with tempfile.TemporaryDirectory() as scratch, service.running(Path(scratch) / "data", clock=clock) as running:
        os.environ["TRIALBOOK_STATE_DIR"] = f"{scratch}/client"
        key = (Path(scratch) / "data" / "admin.key").read_text().strip()
        with Api(running.url, key) as api, trialbook.connect(running.url, key) as book:
            return timed(Project(api, book, Path(scratch), clock), way, trials, periods)


def main() -> None:
    print(machine())
    measure("Python", *SIZES["small"])  # Whichever way came first would pay for the server's imports.
    for size in sys.argv[1:] or SIZES:
        columns = {way: measure(way, *SIZES[size]) for way in WAYS}
        heading("{:,} trials x {:,} periods".format(*SIZES[size]), *WAYS)
        for name in columns["Python"]:
            row(name, *(duration(times[name]) if name in times else "" for times in columns.values()))


if __name__ == "__main__":
    main()
