"""How the verdict behaves on this family's own series, with and without a planted edge.

Each simulated history is entered in a ledger of its own, in memory, and judged by the method that judged the search.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import count

from trialbook import stats
from trialbook.analysis.availability import need
from trialbook.analysis.method.inference import Inference
from trialbook.analysis.method.judgement import Judgement, judge
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.series.evidence import Group
from trialbook.analysis.series.panel import Source
from trialbook.errors import UnavailableError
from trialbook.record.entries import Body, Dataset, Entry, Search, Trial
from trialbook.record.history import History
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blob, Calendar, Observations
from trialbook.schema import statistics as results
from trialbook.stats.bootstrap.blocks import block_edges
from trialbook.stats.bootstrap.calibration import HISTORIES, replicates_for, usable_trials
from trialbook.stats.panel import Index

# Every simulated history repeats each fold, so more would take many minutes.
MAX_FOLDS = 60
_NAME = "simulated"


def sample(workings: Workings) -> tuple[Group, stats.Moments]:
    """The series that the verdict rests on, if they can be calibrated."""
    inference = workings.inference
    inference.require_one_trial()
    group, moments = need(inference.sample)
    if workings.judgement.test == "walk_forward" and len(inference.funnel.runs) > MAX_FOLDS:
        raise UnavailableError(f"A walk-forward rule can be calibrated with up to {MAX_FOLDS} folds.")
    usable_trials(moments)
    return group, moments


def calibration(workings: Workings) -> results.Calibration:
    """Whether the family is open is left out: it is the same for every history, and no test could change it."""
    judgement, inference, (group, moments) = workings.judgement, workings.inference, sample(workings)
    simulated = count(1)

    def decide(panel: stats.ArrayPanel, _: Index, seed: int) -> int | None:
        group.panel.source.progress("judging simulated histories", next(simulated), HISTORIES)
        return _winner_if_it_passes(judgement, group, panel, seed)

    if judgement.test == "walk_forward":
        group = inference.over_all_dates()
        moments = stats.describe(group.panel)
    found = stats.calibrate(
        group.panel.named("calibrating"),
        moments,
        inference.count,
        seed=inference.family.search.seed,
        annual_sharpe=workings.planted_sharpe,
        periods_per_year=inference.protocol.periods_per_year,
        decide=decide,
    )
    return results.Calibration(**asdict(found), test=judgement.test)


@dataclass
class _Ledger:
    """The leaf hash of every entry is the seed, which is where a search takes its own from."""

    seed: int
    history: History = field(default_factory=History)
    blobs: dict[str, Blob] = field(default_factory=dict)

    def add(self, body: Body) -> None:
        entry = Entry(position=self.history.size + 1, time="", author=_NAME, body=body)
        self.history.add(entry, self.seed.to_bytes(6))

    def read(self, hashes: Sequence[str]) -> list[Blob]:
        return [self.blobs[digest] for digest in hashes]


def _winner_if_it_passes(real: Judgement, group: Group, panel: stats.ArrayPanel, seed: int) -> int | None:
    # A long record was summed over runs of periods, each of which takes its last date.
    times = group.panel.times[block_edges(group.panel.periods, panel.periods)[1:] - 1]
    calendar, ledger = Calendar(times, group.dated), _Ledger(seed)
    protocol = _stand_in(real, panel.trials, panel.periods / group.panel.periods)
    ledger.add(Dataset(name=_NAME))
    ledger.add(Search(name=_NAME, dataset=_NAME, protocol=protocol))
    for row, values in enumerate(panel.values):
        observations = Observations.of(values, calendar)
        ledger.blobs |= observations.blobs() if observations else {}
        series = observations.series if observations else None
        ledger.add(Trial(kind="trial", search=_NAME, key=str(row), attempt=1, status="completed", series=series))
    history = ledger.history
    judgement = judge(real.method, history, history.searches[_NAME], history.size, Source(ledger))
    passes = judgement.p is not None and judgement.p <= protocol.alpha
    blocked = any(doubt.blocking for doubt in judgement.doubts)
    return judgement.inference.winner if passes and not blocked else None


def _stand_in(real: Judgement, trials: int, pace: float) -> Protocol:
    """The protocol's last stage, for series that are already net of the benchmark and turned to its side.

    Any of them may win, so filters on parameters and on bare scores are dropped. Trials beyond them are counted.
    """
    inference: Inference = real.inference
    protocol, last = inference.protocol, inference.protocol.rule.stages[-1]
    walks = real.test == "walk_forward"
    stage = last.model_copy(
        update={
            "window": last.window if walks else None,
            "filters": [test for test in last.filters if not test.param and test.metric != "score"],
            "metric": None if last.metric == "score" else last.metric,
        }
    )
    rule = protocol.rule.model_copy(
        update={"stages": [stage], "walk_forward": protocol.rule.walk_forward if walks else None}
    )
    walk = real.walk
    return Protocol.model_construct(
        periods_per_year=protocol.periods_per_year * pace,
        measure=protocol.measure,
        direction="two_sided" if inference.two_sided else "greater",
        alpha=protocol.alpha,
        test=protocol.test,
        rule=rule,
        replicates=replicates_for(protocol.alpha),
        min_block_length=max(1, round(protocol.min_block_length * pace)),
        unrecorded_trials=walk.chances - 1 if walk else inference.count - trials,
    )
