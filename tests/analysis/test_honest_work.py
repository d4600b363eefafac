"""Random weeks of honest work, done alike through the client, JSON, Arrow and files."""

import io
import json
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import trialbook
from tests.ledgers import Api

CANDIDATES, FIRST_LENGTH, LONGEST = 4, 60, 200
CALENDARS = {
    "days": pd.bdate_range("2020-01-06", periods=LONGEST),
    "midnight in Tokyo": pd.bdate_range("2020-01-06", periods=LONGEST, tz="Asia/Tokyo"),
    "hours in New York": pd.date_range("2020-01-06", periods=LONGEST, freq="h", tz="America/New_York"),
}


def by_client(route, search, frame):
    route.book.search(search).record_many(frame)


def by_json(route, search, frame):
    trials = [{"key": key, "values": column.tolist()} for key, column in frame.items()]
    body = {"dates": [stamp.isoformat() for stamp in frame.index], "trials": trials}
    route.api.write(f"/searches/{search}/trials?next_attempt=true", body)


def by_arrow(route, search, frame):
    table, sink = pa.Table.from_pandas(frame.rename_axis("date").reset_index(), preserve_index=False), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    headers = {"Content-Type": "application/vnd.apache.arrow.stream"}
    route.api.write(f"/searches/{search}/trials?next_attempt=true", content=sink.getvalue(), headers=headers)


def by_file(route, search, frame):
    frame.rename_axis("date").to_csv(route.file)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRIALBOOK_PROJECT", route.api.project)
        run = route.cli("import", route.file, "--search", search, "--no-report")
    assert run.code == 0, run.err


@dataclass
class Route:
    post: object
    api: Api
    book: trialbook.Book
    cli: object
    file: object

    def trials(self):
        bodies = (json.loads(entry.canonical)["body"] for entry in self.book.entries(limit=10_000).items)
        same = ("search", "key", "attempt", "status", "series", "joined", "baseline")
        return [[body.get(name) for name in same] for body in bodies if body["kind"] == "trial"]


@pytest.fixture
def routes(book, api, cli, tmp_path):
    def route(post):
        api.write(f"{api.url}/v1/projects", {"name": (project := uuid.uuid4().hex)})
        own = stack.enter_context(Api(api.url, api.key, project))
        own.open(replicates=999)
        return Route(post, own, stack.enter_context(trialbook.connect(project=project)), cli, tmp_path / "trials.csv")

    with ExitStack() as stack:
        yield [route(post) for post in (by_client, by_json, by_arrow, by_file)]


@dataclass
class Week:
    """The researcher's own account: `code` is each candidate's version, and `standing` the results that can win."""

    random: Random
    routes: list
    calendar: pd.DatetimeIndex
    length: int = FIRST_LENGTH
    code: dict = field(default_factory=lambda: dict.fromkeys(range(CANDIDATES), 0))
    standing: dict = field(default_factory=dict)
    retracted: set = field(default_factory=set)
    serial: int = 0

    def backtest(self, seed, edge):
        values = np.random.default_rng(seed).normal(edge, 0.01, LONGEST).round(6)
        return pd.Series(values, self.calendar)[: self.length]

    def write(self, route, body):
        for each in self.routes:
            each.api.write(route, body)

    def post(self, search, columns):
        for route in self.routes:
            route.post(route, search, pd.DataFrame(columns))

    def rerun(self):
        """Each fix takes away a part of the bug's gain, so an earlier attempt always looks better."""
        some = self.random.sample(range(CANDIDATES), self.random.randint(1, CANDIDATES))
        results = {f"rule{n}": self.backtest([n, self.code[n]], 0.012 / (1 + self.code[n]) ** 2) for n in some}
        self.post("s", results)
        self.standing |= {key: series for key, series in results.items() if key not in self.retracted}

    def fix(self):
        self.code[self.random.randrange(CANDIDATES)] += 1
        self.rerun()

    def append(self):
        self.length += 5
        self.rerun()

    def revise(self):
        self.write("/datasets/d/revisions", {"content_sha256": f"{self.serial:064x}"})

    def void(self):
        self.write("/searches/s/voids", {"reason": "a shared bug"})
        self.standing.clear()

    def retract(self):
        if self.standing:
            self.retracted.add(key := self.random.choice(sorted(self.standing)))
            self.write("/searches/s/retractions", {"key": key, "reason": "not tradable"})
            del self.standing[key]

    def add_baseline(self):
        values = self.backtest([99, self.serial], 0.03)
        trial = {"key": f"baseline{self.serial}", "baseline": True, "values": values.tolist()}
        self.write("/searches/s/trials", {"dates": [stamp.isoformat() for stamp in values.index], "trials": [trial]})

    def add_colleague(self):
        space = {"grid": {"n": list(range(self.random.choice([1, 1000])))}}
        for route in self.routes:
            route.api.open(name := f"colleague{self.serial}", space=space)
        self.post(name, {"outlier": self.backtest([98, self.serial], 0.03)})

    def step(self):
        self.serial += 1
        work = [self.rerun, self.fix, self.fix, self.append, self.revise, self.void, self.retract]
        self.random.choice([*work, self.add_baseline, self.add_colleague])()


@pytest.mark.parametrize("seed", range(6))
def test_every_route_records_the_same_and_the_best_standing_result_wins_and_no_count_falls(routes, seed):
    week, counted = Week(Random(seed), routes, list(CALENDARS.values())[seed % len(CALENDARS)]), 0
    week.rerun()
    for _ in range(12):
        week.step()
        report = routes[0].api.report()
        sharpes = {key: series.mean() / series.std() for key, series in week.standing.items()}
        winner = report["winner"] or {"key": None, "sharpe": None}
        assert winner["key"] == max(sharpes, key=sharpes.get, default=None)
        assert winner["sharpe"] == pytest.approx(max(sharpes.values(), default=None))
        assert counted <= (counted := report["trials"]["counted"])
    first, *others = [route.trials() for route in routes]
    assert others == [first] * len(others)
