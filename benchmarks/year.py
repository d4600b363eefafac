"""A team's year, at one and ten times the size, and its members' costliest mistakes.

python -m benchmarks.year [--scale 0.1] [reading] [extending] [listing] [growing] [mistakes] [queueing]
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx
import numpy as np
import pandas as pd

import trialbook
from benchmarks.bench import Bench, bench, days, duration, heading, machine, params, returns, row, seconds
from benchmarks.scale import fill
from benchmarks.teams import DAILY_TESTS, DATES, PERIODS, YEAR, YOUNG, Year
from trialbook.record.signed_notes import Signer
from trialbook.server.project import Project
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory
from trialbook.server.store.log import Log

_TURNS, _ROWS = 15, 25
_NUMBERS = itertools.count()


@dataclass
class Run:
    bench: Bench
    scale: float
    years: dict[float, tuple[Year, trialbook.Book]]

    def count(self, at_scale_1: int) -> int:
        return max(1, round(at_scale_1 * self.scale))

    def http(self, project: str = "default", **options: Any) -> httpx.Client:
        server = self.bench.server
        headers = {"Authorization": f"Bearer {server.key}"}
        return httpx.Client(base_url=f"{server.url}/v1/projects/{project}", headers=headers, trust_env=False, **options)

    def year(self, times: float = 1) -> tuple[Year, trialbook.Book]:
        """A project of its own, built on first use."""
        if times not in self.years:
            name, server = f"year-{times}", self.bench.server
            self.http().post(f"{server.url}/v1/projects", json={"name": name}).raise_for_status()
            with closing(Database(self.bench.cluster.serving_url)) as database:
                log = Log(database, Directory(database).projects()[name])
                year = Year(Project(name, log, Signer.generate("unused")), times * self.scale).build()
                if times == 1:
                    year.extend("young", year.count(200), YOUNG)
            self.years[times] = year, trialbook.connect(server.url, server.key, name)
        return self.years[times]


def compare(work: str, one: float, other: float, against: str, target: str) -> None:
    row(work, duration(one), f"{against}: {duration(other)}", f"{one / other:.2f}", target)


def in_turns(*measures: Callable[[], float], turns: int = _TURNS) -> list[float]:
    """The median of each. They take turns, so that all meet the same state of the machine."""
    times = [[measure() for measure in measures] for _ in range(turns)]
    return list(map(statistics.median, zip(*times, strict=True)))


def one_trial(search: trialbook.Search, periods: int = PERIODS) -> None:
    search.record_many(returns(1, periods), [{"more": next(_NUMBERS)}], dates=days(periods))


def reading(run: Run) -> None:
    """Each read follows a write on other data, so that no answer is simply the last one again."""

    def reads(times: float) -> dict[str, Callable[[], float]]:
        book = run.year(times)[1]
        search = book.search("search 0")
        other = book.search("other", dataset="other", new_dataset=True, periods_per_year=252)
        selection = search.select().id

        def after_a_write(work: Callable[..., Any], *arguments: Any) -> Callable[[], float]:
            return lambda: one_trial(other) or seconds(work, *arguments)  # type: ignore[func-returns-value]

        return {
            "A cached report": after_a_write(search.report),
            "A search's details": after_a_write(search.details),
            "A selection": after_a_write(book.selection, selection),
        }

    small, large = reads(1), reads(10)
    for work in small:
        compare(f"{work}, ten years' data", *in_turns(large[work], small[work]), "one year's", "2")


def extending(run: Run) -> None:
    year, book = run.year()

    def extension(name: str, done: int, whole: bool) -> Callable[[], float]:
        search, values, ends = book.search(name), year.series[name], itertools.count(PERIODS + done + 1)
        named = [{"n": number} for number in range(values.shape[1])]

        def post() -> float:
            end = next(ends)
            dates = slice(0 if whole else end - 1, end)
            return seconds(search.record_many, values[dates], named, dates=DATES[dates])

        return post

    def posting(done: int) -> Callable[[], float]:
        tests = [book.follow(year.followed, key) for key in year.tests[done]]
        dates = iter(DATES[PERIODS + done :])

        def post() -> float:
            day = pd.Series([0.001], [next(dates)])
            return sum(seconds(test.record, day) for test in tests) * year.count(200) / DAILY_TESTS

        return post

    turns, young = 7, f"day {YOUNG}"
    for how, whole in (("the new day", False), ("the whole series", True)):
        posts = (extension(name, done + whole * turns, whole) for name, done in (("daily", YEAR), ("young", YOUNG)))
        compare(f"Day {YEAR} of the extended series, posting {how}", *in_turns(*posts, turns=turns), young, "1.5")
    compare(f"Day {YEAR} of the forward tests", *in_turns(posting(YEAR), posting(YOUNG), turns=turns), young, "1.5")


def listing(run: Run) -> None:
    """A restart empties every cache, and the log is read again before the clock starts."""
    year, book = run.year()
    searches = [book.search(f"search {number}") for number in range(min(_ROWS, year.count(300)))]

    def cold(work: Callable[[], Any]) -> float:
        run.bench.server.stop()
        run.bench.server.start()
        searches[0].details()
        small_report(run)
        return seconds(work)

    def judge_all() -> None:
        for search in searches:
            search.report()

    one = cold(searches[0].report)
    compare(f"The reports of {len(searches)} searches, cold", cold(judge_all), one, "one cold report", "3")
    compare("The same, cached", seconds(judge_all), one, "one cold report", "")
    compare("The overview of every search, after those", seconds(book.overview), one, "one cold report", "")
    compare("The same, cached", seconds(book.overview), one, "one cold report", "")


def growing(run: Run) -> None:
    def cold(count: int) -> tuple[float, trialbook.Search]:
        search = run.bench.search()
        if count >= 10_000:
            fill(search, count)
        else:
            search.record_many(returns(count), params(count), dates=days())
        return seconds(search.report), search

    count = run.count(10_000)
    (first, _), (second, search) = cold(count), cold(count)
    again = statistics.median(one_trial(search, 2_520) or seconds(search.report) for _ in range(5))  # type: ignore[func-returns-value]
    compare(f"A report after one more trial in {count:,}", again, min(first, second), "cold", "0.25")
    compare(f"A cold report of {10 * count:,} trials", cold(10 * count)[0], min(first, second), f"{count:,}", "11")


def small_search(run: Run, dated: bool = True) -> trialbook.Search:
    (search := run.bench.search()).record_many(returns(20, 1_000), params(20), dates=days(1_000) if dated else None)
    return search


def small_report(run: Run) -> float:
    return seconds(small_search(run).report)


def colleague(run: Run, search: trialbook.Search) -> trialbook.Search:
    return run.bench.book.search(f"beside {search.name}", dataset=search.details().dataset, periods_per_year=252)


def beside_trades(run: Run, count: int) -> float:
    """Each series has 200 trades, which close at any second of four years."""
    search, random = small_search(run), np.random.default_rng()
    trades = colleague(run, search)
    for number in range(count):
        exits = np.datetime64("2010-01-04") + np.sort(random.choice(4 * 365 * 86_400, 200, False)).astype("m8[s]")
        trades.record_many(returns(1, 200), [{"n": number}], dates=exits)
    return seconds(search.report)


def mistakes(run: Run) -> None:
    count = run.count(500)
    few, many = beside_trades(run, count), beside_trades(run, 4 * count)
    compare(f"A report beside {count} series stamped at trade exits", few, small_report(run), "alone", "")
    compare(f"The same beside {4 * count:,}", many, few, f"beside {count}", "4")

    search, values = small_search(run, dated=False), run.count(10_000_000)
    colleague(run, search).record_many(returns(1, values), [{"n": 0}])

    def after_one_more(search: trialbook.Search) -> Callable[[], float]:
        return lambda: search.record_many(returns(1, 1_000), [{"more": next(_NUMBERS)}]) and seconds(search.report)

    first, memory = seconds(search.report), run.bench.gigabytes()
    beside, alone = in_turns(after_one_more(search), after_one_more(small_search(run, dated=False)), turns=50)
    compare(f"The first report beside one series of {values:,} values", first, alone, "alone", "")
    grown = f"{1000 * (run.bench.gigabytes() - memory):+,.0f} MB"
    compare(f"Each of the next 50, after one more trial ({grown} in all)", beside, alone, "alone", "paid once")

    search = walking(run)
    time_taken, size = seconds(search.report), len(run.http().get(f"/searches/{search.name}/report").content)
    row(
        "A walk-forward of 1,000 folds that keeps every trial",
        duration(time_taken),
        "",
        f"{size / 1e3:.0f} kB",
        "100 kB",
    )


def walking(run: Run) -> trialbook.Search:
    rule = {"stages": [{"keep": None}], "walk_forward": {"train_days": 365, "step_days": 3}}
    (search := run.bench.search(rule=rule)).record_many(returns(run.count(300)), params(run.count(300)), dates=days())
    return search


@contextmanager
def asking(run: Run, routes: list[str]) -> Iterator[list[int]]:
    """Starts each report and walks away. Afterwards it waits for the server to fall idle."""
    with run.http() as http:
        yield [http.get(route, headers={"Prefer": "respond-async"}).status_code for route in routes]
    while run.bench.busy():
        time.sleep(0.1)


def queueing(run: Run) -> None:
    def reports() -> float:
        return statistics.median(small_report(run) for _ in range(7))

    alone = reports()
    with asking(run, [f"/searches/{walking(run).name}/report" for _ in range(2)]):
        began, beside = time.perf_counter(), reports()
    compare("A small report beside two abandoned walk-forwards", beside, alone, "alone", "5")
    row("The server is idle again", duration(time.perf_counter() - began), "", "", "")

    (search := run.bench.search()).record_many(returns(run.count(3_000)), params(run.count(3_000)), dates=days())
    head = search.details().id + run.count(3_000)
    with asking(run, [f"/searches/{search.name}/report?position={head - back}" for back in range(1, 61)]) as statuses:
        beside = reports()
    compare(f"The same beside 60 positions, of which {statuses.count(429)} got 429", beside, alone, "alone", "5")


SECTIONS = {section.__name__: section for section in (queueing, mistakes, extending, listing, growing, reading)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    options = parser.parse_args()
    print(machine())
    heading("Work", "Time", "Against", "Ratio", "Target")
    with bench() as running:
        run = Run(running, options.scale, {})
        for name in options.sections or SECTIONS:
            SECTIONS[name](run)


if __name__ == "__main__":
    main()
