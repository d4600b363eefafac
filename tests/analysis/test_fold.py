"""Whatever is posted, in whatever order."""

from contextlib import suppress
from functools import partial
from random import Random

import numpy as np
import pytest

from benchmarks.memory import Memory, dates
from trialbook.analysis.method import versions
from trialbook.analysis.report import selections
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import analyse
from trialbook.analysis.series.panel import Source
from trialbook.errors import ConflictError, InvalidError, NotFoundError
from trialbook.schema import posts
from trialbook.server.drafts import Plan
from trialbook.server.writes import datasets, holdouts, searches
from trialbook.server.writes.trials import Recording

DAYS = dates(0, 140)
SHAPES = {
    "noise": lambda draws: draws / 100,
    "edge": lambda draws: draws / 100 + 0.008,
    "flat": lambda draws: draws * 0 + 0.001,
    "thin": lambda draws: np.where(draws > 1.5, draws, 0),
    "holes": lambda draws: np.where(draws > 1, np.nan, draws / 100),
    "prices": lambda draws: 100 + draws.cumsum(),
    "huge": lambda draws: draws * 1e14,
    "tiny": lambda draws: draws * 1e-170,
    "two values": lambda draws: np.resize([0.02, -0.01], len(draws)),
}
EXTREMES = [0, 0.5, -3, 1e15, -1e15, 1e-300]
TERMS = {
    "space": [{"grid": {"n": list(range(size))}} for size in (1, 4, 4, 6)],
    "direction": ["less", "two_sided"],
    "test": ["procedure", "holm", "deflated_sharpe"],
    "benchmark": [0.05, {"dates": DAYS[5:100], "values": [0.001] * 95}],
    "unrecorded_trials": [0, 3, 10**15],
    "rule": [
        {
            "stages": [
                {"window": {"start": DAYS[0], "end": DAYS[69]}, "keep": 2},
                {"window": {"start": DAYS[70], "end": DAYS[-1]}},
            ]
        },
        {"stages": [{"min_observations": 0, "metric": "calmar", "keep": None}]},
        {"stages": [{"min_observations": 0, "metric": "score"}]},
        {"stages": [{"min_observations": 0}]},
        {"stages": [{"min_observations": 0, "filters": [{"adjusted_p": "benjamini_hochberg", "max": 0.9}]}]},
        {"walk_forward": {"train_days": 40, "step_days": 45}},
    ],
}


def terms(random, share=0.35):
    return {"replicates": 999} | {name: random.choice(its) for name, its in TERMS.items() if random.random() < share}


def result(random):
    start, length = random.choice([0, 0, 0, 70]), random.choice([1, 2, 21, 70, 70, 140, 140, 140])
    days, shape = DAYS[start : start + length : random.choice([1] * 6 + [7])], random.choice([*SHAPES, *["edge"] * 5])
    values = SHAPES[shape](np.random.default_rng(random.randrange(4)).standard_normal(len(days)))
    summary = {"annual_sharpe": random.choice(EXTREMES), "observations": random.choice([1, 2, 100, 10**15])}
    moments = {"skewness": random.choice(EXTREMES), "kurtosis": random.choice([1, 1e15])}
    stated = [{}, {"score": random.choice(EXTREMES)}, {"summary": summary}, {"summary": summary | moments}]
    return random.choice([*stated, {"values": values.tolist()}, *[{"values": values.tolist(), "dates": days}] * 10])


def request(random, ledger):
    name, number, dataset = random.choice("ssst"), random.randrange(4), random.choice("de")
    status = random.choice(["started", "failed", "pruned", *["completed"] * 9])
    trials = posts.TrialsPost(
        trials=[{"key": str(number), "params": {"n": number}, "status": status, **result(random)}]
    )
    other = posts.SearchPost(name="t", dataset=dataset, new_dataset=True, periods_per_year=12, **terms(random))
    return random.choice(
        [
            *[lambda history: Recording(name, trials.checked(), ledger, next_attempt=True).decide(history)] * 12,
            *[partial(searches.open_search, other)] * 2,
            partial(searches.amend, name, posts.AmendmentPost(reason="r", changes=terms(random, 0.2))),
            partial(searches.retract, name, posts.RetractionPost(key=str(number), reason="r")),
            partial(datasets.revise, dataset, posts.RevisionPost(content_sha256="a" * 64)),
            partial(holdouts.seal, posts.SealPost(name="h", dataset="d", start=DAYS[100], end=DAYS[-1])),
        ]
    )


def described_at(ledger, position):
    return analyse(versions.newest(), ledger.history, ledger.history.searches["s"], position, Source(ledger))


@pytest.mark.parametrize("seed", range(40))
def test_a_report_is_always_given_never_changes_and_never_counts_less(seed):
    random = Random(seed)
    ledger, reports = Memory(seed, **terms(random)), []
    for decide in (request(random, ledger) for _ in range(10)):
        with suppress(InvalidError, ConflictError, NotFoundError):
            size = ledger.write(decide)
            assert ledger.write(decide) == size
        table = (description := described_at(ledger, ledger.history.size)).table
        reports.append(report_of(description, ledger.history.size))
        assert all((row.sharpe is None) == bool(row.unavailable) for row in map(table.row, table.order()))
    ledger.write(lambda history: Plan([selections.record(description, history.size)]))
    middle = reports[len(reports) // 2]
    assert report_of(described_at(ledger, middle.position), middle.position) == middle
    counted = [report.trials.counted for report in reports if report.trials.resampled]
    assert counted == sorted(counted)
    assert all(report.family.closed for report in reports if report.verdict == "significant")
