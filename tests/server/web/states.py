"""One project with a search in every state that a page has to show. Each search is named after its state."""

from dataclasses import dataclass, field

from tests import looks
from tests.following import dated, returns
from tests.ledgers import days, grid, noise, trial
from tests.looks import DEVELOPMENT, SEALED, with_sharpe
from trialbook.server.clock import ManualClock


@dataclass
class States:
    """`selections` and `forward` have the last id of each kind for each search."""

    api: object
    clock: ManualClock
    selections: dict = field(default_factory=dict)
    forward: dict = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def of(cls, api, served):
        clock = served.ledger.project(api.project).clock = ManualClock("2020-01-03T18:00")
        states = cls(api, clock)
        for add in (
            states._in_sample,
            states._thin,
            states._looks,
            states._spoilt,
            states._placebos,
            states._forward_tests,
        ):
            add()
        return states

    def series(self, sharpe, length=500):
        self.seed += 1
        return with_sharpe(sharpe, length, self.seed)

    def open(self, name, dataset=None, **protocol):
        self.api.open(name, dataset or name, new_dataset=not dataset, replicates=999, **protocol)

    def search(self, name, sharpes, **protocol):
        self.open(name, **protocol)
        self.api.record_all([self.series(sharpe) for sharpe in sharpes], name)

    def select(self, name, **body):
        selection = self.api.select(name, **body)
        self.selections[name] = selection["id"]
        return selection

    def look(self, name, sharpes, dates=SEALED, **terms):
        """Seal the search's dataset, select, look, and post a result for each pick."""
        looks.seal(self.api, name, name, **terms)
        self.results(looks.look(self.api, selection := self.select(name), name), selection, sharpes, dates)

    def results(self, look, selection, sharpes, dates=SEALED):
        pairs = zip(selection["selected"], sharpes, strict=True)
        trials = [{"key": pick["key"], "values": self.series(sharpe, len(dates)).tolist()} for pick, sharpe in pairs]
        self.api.write(f"/exposures/{look['id']}/results", {"dates": dates, "trials": trials})

    def _in_sample(self):
        self.open("significant", space={"grid": {"fast": [5, 10, 20], "slow": [50, 100, 200]}})
        points = [{"fast": fast, "slow": slow} for fast in (5, 10, 20) for slow in (50, 100, 200)]
        trials = [
            trial(n, self.series(3.2 - 0.35 * n), key="fast={fast},slow={slow}".format(**point), params=point)
            for n, point in enumerate(points)
        ]
        self.api.record(trials, "significant")
        looks.seal(self.api, "unseen", "significant")
        self.select("significant")
        self.search("luck", [0.9, 0.5, 0, -0.5])
        self.search("open", [3, 1, 0])
        self.search("less", [-3, -1, 0.5], direction="less")
        self.search("two-sided", [-3, 1], direction="two_sided")
        self.search("deflated", [1.9, 1.8, 0, -1, -2], test="deflated_sharpe")
        self.search("by-hand", [3.5, 0.2], space=grid(2))
        self.select("by-hand")
        self.select("by-hand", manual={"key": "t1", "reason": "It trades less.", "code": "choose('t1')"})
        self.search("combined", [2, 1.8, 1.6, 0], rule={"stages": [{"keep": 3}], "combine": "equal"})
        windows = [{"start": part[0], "end": part[-1]} for part in (DEVELOPMENT[:250], DEVELOPMENT[250:])]
        stages = [{"window": window, "keep": keep} for window, keep in zip(windows, (2, 1), strict=True)]
        self.search("two-stage", [4, 1, 0, 0, -1], rule={"stages": stages})
        market, size = self.series(0.5), self.series(0)
        self.open("factors", factors={"dates": DEVELOPMENT, "columns": {"market": list(market), "size": list(size)}})
        self.api.record_all([values := self.series(2.5) + 0.8 * market - 0.3 * size], "factors")
        self.open("copy")
        self.api.record_all([values + 0.05 * self.series(0)], "copy")
        self.open("again", "copy")
        self.api.record_all([values + 0.05 * self.series(0)], "again")

    def _thin(self):
        self.open("empty", space={"grid": {"window": [7, 14], "kind": ["ema"]}})
        self.open("failed")
        self.api.record([trial(0, status="failed", error="ZeroDivisionError")], "failed")
        self.open("summaries", measure="ic")
        self.api.record([trial(n, summary={"ic": n / 50, "observations": 500}) for n in range(4)], "summaries")
        self.search("voided", [3, 1])
        self.api.write("/searches/voided/voids", {"reason": "The signal saw tomorrow's price."})

    def _looks(self):
        for name, sharpe in (("confirmed", 4), ("not-confirmed", -2), ("inconclusive", 1.2)):
            self.search(name, [2.2 if name == "inconclusive" else 3.5, 0.5])
            self.look(name, [sharpe])
        self.search("three-picks", [4, 3.8, 3.6, 0], rule={"stages": [{"keep": 3}]})
        self.look("three-picks", [4.5, -2, -2.5])
        self.search("interim", [2.2])
        self.look("interim", [0.5], SEALED[:150], interim_looks=[SEALED[149]])
        self.search("pending", [3])
        looks.seal(self.api, "pending", "pending")
        looks.look(self.api, self.select("pending"), "pending")
        self.open("scores")
        span = {"start": DEVELOPMENT[0], "end": DEVELOPMENT[-1]}
        self.api.record([trial(n, score=0.91231 + n / 1e5, span=span) for n in range(3)], "scores")
        self.look("scores", [4.5])

    def _spoilt(self):
        self.search("declared", [3])
        self.look("declared", [4.5])
        self.api.write("/holdouts/declared/exposures", {"reason": "A chart of those years was in a slide."})
        self.search("leaked", [3])
        looks.seal(self.api, "leaked", "leaked")
        self.api.record_all(noise(1, len(SEALED), seed=999), "leaked", SEALED, first=1)
        self.results(looks.look(self.api, selection := self.select("leaked"), "leaked"), selection, [4.5])
        self.open("ruled")
        looks.seal(self.api, "ruled", "ruled")
        self.api.record([trial(0, score=1)], "ruled")
        self.api.write("/rulings", {"holdout": "ruled", "reason": "Its script reads no date after 2011."})

    def _placebos(self):
        for name, on_placebos in (("clean", 0), ("look-ahead", 4)):
            self.open(name)
            self.api.record_all([real := self.series(4)], name)
            self.look(name, [4.5])
            post = {"data": "returns", "runs": 19, "dates": DEVELOPMENT, "values": real.tolist()}
            placebo = self.api.write(f"/searches/{name}/placebos", post)
            for run, seed in enumerate(placebo["pending"]):
                values = self.series(on_placebos + (run - 9) / 8).tolist()
                self.api.write(
                    f"/placebos/{placebo['id']}/runs", {"seed": seed, "dates": DEVELOPMENT, "values": values}
                )

    def _forward_tests(self):
        for name in ("running", "stale", "decayed", "followed"):
            self.open(name)
            self.api.record_all([self.series(2.2, 1040)], name, days(1040, "2016-01-11"))
            self.forward[name] = self.api.write("/forward-tests", {"selection": self.select(name)["id"]})["id"]
        self.clock.set("2021-12-03T22:00")
        for seed, (name, count, sharpe) in enumerate(
            (("running", 500, 1.0), ("stale", 60, 1.0), ("decayed", 500, -2.5), ("followed", 500, 4.0))
        ):
            self.api.write(f"/forward-tests/{self.forward[name]}/returns", dated(returns(count, sharpe, seed)))
