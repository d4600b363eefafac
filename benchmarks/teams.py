"""A team's year on one dataset, written straight to a running server's database, as another process would."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from benchmarks.bench import days, returns
from trialbook.analysis.method import versions
from trialbook.analysis.report import selections
from trialbook.analysis.report.description import analyse
from trialbook.analysis.series.panel import Source
from trialbook.record.entries import Revision, Trial
from trialbook.record.history import History
from trialbook.record.series import Calendar, Floats, Observations, Series
from trialbook.schema.forward import FollowPost, ReturnsPost
from trialbook.schema.posts import ExposurePost, OutcomePost, SealPost, SearchPost
from trialbook.server.clock import ManualClock
from trialbook.server.drafts import Plan
from trialbook.server.project import Project
from trialbook.server.writes import forward, holdouts, searches

DATASET, PERIODS, TRIALS, YEAR, YOUNG = "market", 504, 30, 250, 25
# Posting every forward test daily would take minutes. This many are, for each of two lengths. Of the rest, the first
# get their year in one post, and any others stay open with no returns.
DAILY_TESTS, _POSTED_TESTS = 5, 200
_HOLDOUT_PERIODS = 60
DATES = days(PERIODS + 2 * YEAR)


def calendar(dates: np.ndarray) -> Calendar:
    return Calendar(dates.astype("datetime64[us]").view(np.int64))


@dataclass
class Year:
    """At scale 1: 300 searches of 30 trials, 200 series extended daily, 250 revisions, 20 holdouts, 200 forward tests.

    `series` are the values of each search that is extended daily, with room for more days. `followed` is a selection,
    and `tests` are the keys of its picks that were posted daily, by how many days they have had.
    """

    project: Project
    scale: float
    series: dict[str, Floats] = field(default_factory=dict)
    followed: int = 0
    tests: dict[int, list[str]] = field(default_factory=dict)

    def count(self, at_scale_1: int) -> int:
        return max(1, round(at_scale_1 * self.scale))

    def write(self, decide: Callable[[History], Plan]) -> int:
        return self.project.write("benchmark", decide).state.size

    def build(self) -> "Year":
        self.project.clock = clock = ManualClock(str(DATES[PERIODS - 1]) + "T23:00")
        self.search("followed", returns(max(self.count(200), 2 * DAILY_TESTS), PERIODS), rule=_KEEP_ALL)
        self.followed = self.select("followed")
        self.follow(clock)
        self.search("looked", returns(TRIALS, PERIODS))
        self.seal(self.select("looked"))
        revisions = [f"{number:064x}" for number in range(self.count(250))]
        self.write(lambda _: Plan([Revision(dataset=DATASET, content_sha256=digest) for digest in revisions]))
        self.extend("daily", self.count(200), YEAR)
        for number in range(self.count(300)):
            self.search(f"search {number}", returns(TRIALS, PERIODS))
        return self

    def search(self, name: str, values: Floats, **protocol: Any) -> None:
        post = SearchPost(name=name, dataset=DATASET, new_dataset=True, periods_per_year=252, **protocol)
        self.write(partial(searches.open_search, post))
        plan, dates = Plan(), calendar(days(len(values)))
        for number, row in enumerate(values.T):
            observations = Observations.of(row, dates)
            assert observations
            plan.bodies.append(_trial(name, number, observations.series))
            plan.blobs |= observations.blobs()
        self.write(lambda _: plan)

    def extend(self, name: str, count: int, extensions: int) -> None:
        """The entries that posting each day would make."""
        values = self.series[name] = returns(count, len(DATES))
        self.search(name, values[:PERIODS])
        wholes = [sha256(row.tobytes()) for row in values[:PERIODS].T]
        for day in range(PERIODS, PERIODS + extensions):
            dates = calendar(DATES[day : day + 1])
            plan, (date, _) = Plan(blobs={dates.digest: dates.times.tobytes()}), dates.ends
            for number, (value, whole) in enumerate(zip(values[day], wholes, strict=True)):
                whole.update(data := value.tobytes())
                plan.blobs[digest := sha256(data).hexdigest()] = data
                part = Series(calendar=dates.digest, values=digest, observations=1, start=date, end=date, constant=True)
                plan.bodies.append(_trial(name, number, part, whole.hexdigest()))
            self.write(lambda _, plan=plan: plan)  # type: ignore[misc]

    def select(self, name: str) -> int:
        history = self.project.state.history
        found = analyse(versions.newest(), history, history.searches[name], history.size, Source(self.project.log))
        return self.write(lambda _: Plan([selections.record(found, history.size)]))

    def follow(self, clock: ManualClock) -> None:
        log, history = self.project.log, self.project.state.history
        keys = list(history.searches["followed"].by_key)
        posts = (FollowPost(selection=self.followed, key=key) for key in keys)
        tests = [self.write(partial(forward.follow, post, clock, log)) for post in posts]
        clock.set(str(DATES[-1]))
        self.tests = {YOUNG: keys[:DAILY_TESTS], YEAR: keys[DAILY_TESTS : 2 * DAILY_TESTS]}
        for key, test in zip(keys[:_POSTED_TESTS], tests, strict=False):
            dates = DATES[PERIODS:][: YOUNG if key in self.tests[YOUNG] else YEAR].astype(str)
            daily = key in self.tests[YOUNG] + self.tests[YEAR]
            for part in np.split(dates, len(dates) if daily else 1):
                post = ReturnsPost(dates=part.tolist(), values=returns(1, len(part))[:, 0].tolist())
                self.write(forward.Recording(test, post, clock, log).decide)

    def seal(self, selection: int) -> None:
        """On dates before the trials'. Every other one is looked at."""
        log, key = self.project.log, self.project.state.history.entries[selection - 1].body.selected[0].key  # type: ignore[union-attr]
        for number in range(self.count(20)):
            first = -_HOLDOUT_PERIODS * (number + 2)
            name, dates = f"holdout {number}", np.busday_offset(DATES[0], first + np.arange(_HOLDOUT_PERIODS))
            sealed = dates.astype(str).tolist()
            self.write(partial(holdouts.seal, SealPost(name=name, dataset=DATASET, start=sealed[0], end=sealed[-1])))
            if number % 2:
                look = self.write(partial(holdouts.expose, name, ExposurePost(selection=selection), "benchmark", log))
                result = {"key": key, "values": returns(1, len(sealed))[:, 0].tolist()}
                post = OutcomePost.model_validate({"dates": sealed, "trials": [result]})
                self.write(partial(holdouts.conclude, look, post, "benchmark", log))


_KEEP_ALL = {"stages": [{"keep": None}]}


def _trial(search: str, number: int, series: Series, joined: str | None = None) -> Trial:
    facts = {"key": f"n={number}", "params": {"n": number}, "series": series, "joined": joined}
    return Trial(kind="trial", search=search, attempt=1, status="completed", **facts)  # type: ignore[arg-type]
