"""A ledger without its database: the server's own write rules and analysis, over entries held in memory."""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from benchmarks.paces import EVERY_DAY, Pace
from trialbook.analysis.claims import confirmation
from trialbook.analysis.method import versions
from trialbook.analysis.method.judgement import Judgement, judge
from trialbook.analysis.report import selections
from trialbook.analysis.report.description import describe
from trialbook.analysis.series.panel import Source
from trialbook.record import stamps
from trialbook.record.entries import Entry
from trialbook.record.history import History
from trialbook.record.series import Blob, Calendar, Floats, Observations
from trialbook.schema.posts import ExposurePost, OutcomePost, Posted, SealPost, SearchPost, TrialFacts
from trialbook.server.drafts import Plan
from trialbook.server.writes import holdouts, searches
from trialbook.server.writes.trials import Recording


def dates(start: int, stop: int) -> list[str]:
    return [stamps.text(day * stamps.DAY) for day in range(start, stop)]


class Memory:
    """One search on the dates of `pace`. `seed` stands in for the server's clock in making its seed."""

    def __init__(self, seed: int, pace: Pace = EVERY_DAY, **protocol: Any) -> None:
        self.history, self.seed, self.pace = History(), seed, pace
        self.blobs: dict[str, Blob] = {}
        post = SearchPost(name="s", dataset="d", periods_per_year=pace.per_year, **protocol)
        self.write(partial(searches.open_search, post))

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        return [self.blobs[digest] for digest in hashes]

    def write(self, decide: Callable[[History], Plan]) -> int:
        plan = decide(self.history)
        self.blobs |= plan.blobs
        for body in plan.bodies:
            entry = Entry(position=self.history.size + 1, time="2020-01-01", author="benchmark", body=body)
            self.history.add(entry, sha256(b"%d" % self.seed).digest())
        return self.history.size

    def record(self, returns: Floats, params: Sequence[dict[str, Any]]) -> None:
        """`returns` is periods x trials. A column that is all NaN is a trial without a series."""
        calendar = Calendar.of(self.pace.times(len(returns)))
        facts = (TrialFacts(key=str(number), params=chosen) for number, chosen in enumerate(params))
        series = (Observations.of(row, calendar) for row in np.ascontiguousarray(returns.T))
        self.write(Recording("s", list(map(Posted, facts, series)), self).decide)

    def judge(self) -> Judgement:
        return judge(versions.newest(), self.history, self.history.searches["s"], self.history.size, Source(self))

    def look(self, later: Floats, start: int) -> str:
        """Select, seal the `later` periods, and return the verdict of one look at them."""
        sealed = list(map(stamps.text, self.pace.times(start + len(later))[start:].tolist()))
        chosen = selections.record(describe(self.judge()), self.history.size)
        selection, key = self.write(lambda _: Plan([chosen])), chosen.selected[0].key
        self.write(partial(holdouts.seal, SealPost(name="h", dataset="d", start=sealed[0], end=sealed[-1])))
        exposure = self.write(partial(holdouts.expose, "h", ExposurePost(selection=selection), "benchmark", self))
        post = OutcomePost.model_validate(
            {"dates": sealed, "trials": [{"key": key, "values": later[:, int(key)].tolist()}]}
        )
        size = self.write(partial(holdouts.conclude, exposure, post, "benchmark", self))
        return confirmation.of_look(self.history, exposure, size).verdict
