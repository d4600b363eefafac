"""The calibration's sections on claims: trying again, what a short holdout says, and the accuracy of a plan."""

from functools import partial
from typing import Any

import numpy as np
from scipy import signal

from benchmarks.memory import Memory, dates
from benchmarks.nulls import SCALE
from benchmarks.sections import QUICK_REPLICATES, Section
from trialbook.analysis.claims import confirmation, plans, register
from trialbook.analysis.method import versions
from trialbook.analysis.method.judgement import judge
from trialbook.analysis.report import selections
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import Description, describe
from trialbook.analysis.series.panel import Source
from trialbook.record import stamps
from trialbook.record.series import Calendar, Floats, Observations
from trialbook.schema.posts import ExposurePost, OutcomePost, Posted, SealPost, SearchPost, TrialFacts
from trialbook.server.drafts import Plan
from trialbook.server.writes import holdouts, searches
from trialbook.server.writes.trials import Recording

# A memory ledger has an observation on every day.
YEAR = 365


class Team(Memory):
    """A project with many searches, each of whose trials is a column of returns from day 0."""

    def describe(self, search: str) -> Description:
        history = self.history
        return describe(judge(versions.newest(), history, history.searches[search], history.size, Source(self)))

    def explore(self, search: str, dataset: str, returns: Floats, first: int = 0) -> None:
        terms: dict[str, Any] = {"periods_per_year": YEAR, "replicates": QUICK_REPLICATES, "new_dataset": True}
        self.write(partial(searches.open_search, SearchPost(name=search, dataset=dataset, **terms)))
        calendar = Calendar.of(np.arange(len(returns)) * stamps.DAY)
        posted = [
            Posted(TrialFacts(key=str(number), params={"n": number}), Observations.of(row, calendar))
            for number, row in enumerate(np.ascontiguousarray(returns.T), first)
        ]
        self.write(Recording(search, posted, self).decide)

    def select(self, search: str) -> tuple[int, int]:
        """The selection's id, and its winner's number."""
        chosen = selections.record(self.describe(search), self.history.size)
        return self.write(lambda _: Plan([chosen])), int(chosen.selected[0].key)

    def seal(self, name: str, dataset: str, start: int, length: int) -> list[str]:
        sealed = dates(start, start + length)
        self.write(partial(holdouts.seal, SealPost(name=name, dataset=dataset, start=sealed[0], end=sealed[-1])))
        return sealed

    def test(self, holdout: str, sealed: list[str], results: dict[tuple[int, int], Floats]) -> str:
        """One look for these selections. The verdict is the last one's."""
        asked = ExposurePost(selections=[selection for selection, _ in results])
        self.write(partial(holdouts.expose, holdout, asked, "benchmark", self))
        looks = holdouts.exposures_of(holdout, asked, self.history)
        for look, ((_, winner), values) in zip(looks, results.items(), strict=True):
            trials = [{"key": str(winner), "values": values.tolist()}]
            post = OutcomePost.model_validate({"dates": sealed, "trials": trials})
            self.write(partial(holdouts.conclude, look.position, post, "benchmark", self))
        return confirmation.of_look(self.history, looks[-1].position, self.history.size).verdict

    def has_confirmed(self) -> bool:
        return any(claim.has_passed for claim in register.claims(self.history, self.history.size))


def draw(random: np.random.Generator, days: int, sharpes: Any = 0.0, rho: float = 0.0) -> Floats:
    """Days x trials, with these annual Sharpe ratios and this lag-1 autocorrelation."""
    shocks = random.standard_normal((days, np.size(sharpes)))
    return np.asarray(
        SCALE * (signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], shocks, 0) + np.divide(sharpes, YEAR**0.5))
    )


def under_new_names(tries: int, seed: int) -> dict[str, Any]:
    """Each try has a search, dataset and holdout of its own."""
    team, random = Team(seed), np.random.default_rng(seed)
    for name in map(str, range(tries)):
        team.explore(name, name, draw(random, 2 * YEAR))
        chosen = team.select(name)
        if team.test(name, team.seal(name, name, 2 * YEAR, YEAR), {chosen: draw(random, YEAR)[:, 0]}) == "confirmed":
            break
    return {"confirmed": team.has_confirmed()}


def year_after_year(tries: int, seed: int) -> dict[str, Any]:
    """One selection, tested on each next year until it passes."""
    team, random = Team(seed), np.random.default_rng(seed)
    team.explore("a", "d", draw(random, 2 * YEAR, np.zeros(5)))
    chosen = team.select("a")
    for year in range(2, 2 + tries):
        sealed = team.seal(str(year), "d", year * YEAR, YEAR)
        if team.test(str(year), sealed, {chosen: draw(random, YEAR)[:, 0]}) == "confirmed":
            break
    return {"confirmed": team.has_confirmed()}


def shared_look(count: int, seed: int) -> dict[str, Any]:
    team, random, results = Team(seed), np.random.default_rng(seed), {}
    for name in map(str, range(count)):
        team.explore(name, "d", draw(random, 2 * YEAR))
        results[team.select(name)] = draw(random, YEAR)[:, 0]
    team.test("h", team.seal("h", "d", 2 * YEAR, YEAR), results)
    return {"confirmed": team.has_confirmed()}


def through_a_twin(correlation: float, seed: int) -> dict[str, Any]:
    """The best of 50 on all of a future's dates is run on the fund, whose last two years of four are sealed."""
    team, random = Team(seed), np.random.default_rng(seed)
    future = draw(random, 4 * YEAR, np.zeros(50))
    best = int(future.mean(axis=0).argmax())
    fund = correlation * future[:, [best]] + (1 - correlation**2) ** 0.5 * draw(random, 4 * YEAR)
    team.explore("future", "future", future)
    team.explore("fund", "d", fund[: 2 * YEAR], best)
    team.test("h", team.seal("h", "d", 2 * YEAR, 2 * YEAR), {team.select("fund"): fund[2 * YEAR :, 0]})
    return {"confirmed": team.has_confirmed()}


def one_year(sharpes: list[float], years: int, later: float, seed: int) -> dict[str, Any]:
    """The winner of `years` of development has a Sharpe ratio of `later` on a one-year holdout.

    Development is drawn again until a trial with an edge wins, if there is one.
    """
    team, random = Team(seed), np.random.default_rng(seed)
    returns = draw(random, years * YEAR, sharpes)
    while sharpes[np.argmax(returns.mean(axis=0) / returns.std(axis=0))] < max(sharpes):
        returns = draw(random, years * YEAR, sharpes)
    team.explore("a", "d", returns)
    verdict = team.test(
        "h", team.seal("h", "d", years * YEAR, YEAR), {team.select("a"): draw(random, YEAR, later)[:, 0]}
    )
    return {result: verdict == result for result in ("confirmed", "inconclusive", "not_confirmed")}


def planned(sharpe: float, days: int, rho: float, failures: int, seed: int) -> dict[str, Any]:
    team, random = Team(seed), np.random.default_rng(seed)
    team.explore("a", "d", draw(random, 4 * YEAR, sharpe, rho))
    chosen = team.select("a")
    for year in range(4, 4 + failures):
        team.test(str(year), team.seal(str(year), "d", year * YEAR, YEAR), {chosen: draw(random, YEAR, -3)[:, 0]})
    sealed, description = team.seal("h", "d", (4 + failures) * YEAR, days), team.describe("a")
    report = report_of(description, team.history.size)
    plan = plans.of_search(team.history, report, description.judgement.picks, team, sharpe)
    verdict = team.test("h", sealed, {chosen: draw(random, days, sharpe, rho)[:, 0]})
    return {"planned power": plan.power, "confirmed": verdict == "confirmed"}


_ONE_OF_100 = [1.5] + [0.0] * 99
SECTIONS = {
    "retries": Section(
        {
            "five holdouts, each under new names": partial(under_new_names, 5),
            "five holdouts of one selection": partial(year_after_year, 5),
            "one look for five selections": partial(shared_look, 5),
            "a twin at correlation 0.95": partial(through_a_twin, 0.95),
            "a twin at correlation 0.6, too loose to be seen": partial(through_a_twin, 0.6),
        }
    ),
    "results": Section(
        {
            "a real 1.5, alone, two years": partial(one_year, [1.5], 2, 1.5),
            "a real 1.5, best of 100, two years": partial(one_year, _ONE_OF_100, 2, 1.5),
            "best of 100 real 1.5s, two years": partial(one_year, [1.5] * 100, 2, 1.5),
            "best of 100 real 1.5s, five years": partial(one_year, [1.5] * 100, 5, 1.5),
            "a 3 that has died, five years": partial(one_year, [3.0], 5, 0.0),
        }
    ),
    "plans": Section(
        {
            "Sharpe 1.5, one year": partial(planned, 1.5, YEAR, 0.0, 0),
            "Sharpe 1.5, three years": partial(planned, 1.5, 3 * YEAR, 0.0, 0),
            "Sharpe 3, three months": partial(planned, 3.0, 91, 0.0, 0),
            "Sharpe 3, two years, after five failures": partial(planned, 3.0, 2 * YEAR, 0.0, 5),
            "Sharpe 2, two years, AR(1) 0.3": partial(planned, 2.0, 2 * YEAR, 0.3, 0),
            "Sharpe 2, two years, after two failures": partial(planned, 2.0, 2 * YEAR, 0.0, 2),
        }
    ),
}
