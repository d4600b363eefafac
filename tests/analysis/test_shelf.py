"""A cache may always be dropped, and never changes an answer."""

from contextlib import suppress
from functools import partial
from itertools import starmap
from random import Random

import numpy as np
import pytest

from benchmarks.memory import Memory
from tests.analysis.test_fold import DAYS, request, terms
from trialbook import stats
from trialbook.analysis.family import members
from trialbook.analysis.holdouts import index
from trialbook.analysis.method import versions
from trialbook.analysis.report import listings, selections
from trialbook.analysis.report.assembly import report_of
from trialbook.analysis.report.description import analyse
from trialbook.analysis.series.panel import Source
from trialbook.analysis.shelf import Shelf, weigh
from trialbook.errors import ConflictError, InvalidError, NotFoundError
from trialbook.schema import posts
from trialbook.server.drafts import Plan
from trialbook.server.writes import holdouts, searches
from trialbook.server.writes.trials import Recording
from trialbook.stats import panel
from trialbook.stats.bootstrap import stepdown


def described(ledger, name, position, shelf):
    return analyse(
        versions.newest(), ledger.history, ledger.history.searches[name], position, Source(ledger, shelf=shelf)
    )


def answers(ledger, description, position):
    history, log = ledger.history, description.judgement.family.search
    table, recorded = description.table, [entry for entry in log.selections if entry.position <= position]
    return (
        report_of(description, position),
        list(map(table.row, table.order())),
        listings.search_detail(history, log, position),
        [selections.read(history, entry, position) for entry in recorded],
    )


def cold(ledger, name, position):
    """With an index of its own, and then the kept one is put back to go on from where it was."""
    kept = index.index_of(ledger.history)
    index.drop(ledger.history)
    try:
        return answers(ledger, described(ledger, name, position, Shelf()), position)
    finally:
        index._INDEXES[ledger.history] = kept


def other_request(random, ledger):
    """A selection, or a holdout that only the longer series reach, or a look at one."""
    name, log = f"h{random.randrange(2)}", ledger.history.searches["s"]
    seal = posts.SealPost(name=name, dataset=random.choice("de"), start=DAYS[random.choice([30, 80])], end=DAYS[-1])
    look = posts.ExposurePost(selection=log.selections[-1].position if log.selections else 1)
    size = ledger.history.size
    return random.choice(
        [
            lambda _: Plan([selections.record(described(ledger, "s", size, Shelf()), size)]),
            partial(holdouts.seal, seal),
            partial(holdouts.expose, name, look, "test", ledger),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_kept_results_never_change_an_answer(seed):
    random = Random(seed)
    ledger, shelf, kept = Memory(seed, **terms(random)), Shelf(random.choice([20_000, 2**30, 2**30])), {}
    for _ in range(14):
        with suppress(InvalidError, ConflictError, NotFoundError):
            ledger.write(random.choice([request, request, request, other_request])(random, ledger))
        if random.random() < 0.1:
            shelf.clear()
        history = ledger.history
        log = random.choice(list(history.searches.values()))
        position = random.choice([history.size, history.size, random.randint(log.opening.position, history.size)])
        if (key := (log.name, members.changed(history, log, position))) not in kept:
            kept[key] = described(ledger, *key, shelf)
        assert answers(ledger, kept[key], position) == cold(ledger, log.name, position)


class Counting(Memory):
    reads = 0

    def read(self, hashes):
        self.reads += len(hashes)
        return super().read(hashes)

    def add(self, search, values, first=0):
        trials = [{"key": str(first + n), "values": row.tolist()} for n, row in enumerate(values)]
        self.write(Recording(search, posts.TrialsPost(dates=DAYS, trials=trials).checked(), self).decide)


@pytest.fixture
def family(monkeypatch):
    """Two searches, with tiles and legs small enough that there are many. It counts the trials that are resampled."""
    monkeypatch.setattr(panel, "TILE_TRIALS", 32)
    monkeypatch.setattr(stepdown, "TILE_TRIALS", 32)
    monkeypatch.setattr(stepdown, "LEG_TRIALS", 11)
    ledger, values = (
        Counting(0, replicates=999, min_block_length=7),
        np.random.default_rng(0).normal(0, 0.01, (400, 140)),
    )
    post = posts.SearchPost(name="t", dataset="d", periods_per_year=365, replicates=999, min_block_length=7)
    ledger.write(partial(searches.open_search, post))
    ledger.add("s", values[:200])
    ledger.add("t", values[200:])
    ledger.walked, running_maxima = [], stepdown._running_maxima
    monkeypatch.setattr(
        stepdown, "_running_maxima", lambda *given: ledger.walked.append(len(given[0])) or running_maxima(*given)
    )
    return ledger


def test_a_familys_searches_share_their_resample(family):
    shelf, size = Shelf(2**30), family.history.size
    described(family, "s", size, shelf)
    assert sum(family.walked) == 400
    shared = described(family, "t", size, shelf)
    assert sum(family.walked) == 400
    assert answers(family, shared, size) == cold(family, "t", size)


def test_one_more_trial_is_resampled_with_few_others(family):
    shelf = Shelf(2**30)
    described(family, "s", family.history.size, shelf)
    family.add("s", np.random.default_rng(1).normal(0, 0.01, (1, 140)), first=200)
    family.walked.clear()
    again = described(family, "s", size := family.history.size, shelf)
    assert 0 < sum(family.walked) < 80
    assert answers(family, again, size) == cold(family, "s", size)


def test_the_least_recently_used_result_goes_when_the_bytes_run_out():
    shelf = Shelf(2_500_000)
    for name in "ab":
        shelf.put(name, np.zeros(125_000))
    shelf.find("a")
    shelf.put("c", np.zeros(125_000))
    assert [shelf.find(name) is not None for name in "abc"] == [True, False, True]
    shelf.put("too large", np.zeros(1_000_000))
    assert [shelf.find(name) is not None for name in ("a", "c", "too large")] == [False, False, True]
    shelf.clear()
    assert shelf.used == 0


def test_a_view_weighs_as_its_whole_array_and_only_once():
    shelf, whole = Shelf(2**30), np.zeros(1_000_000)
    for number in range(50):
        shelf.put(number, {"dates": whole[number:100]})
    assert 8_000_000 < shelf.used < 8_100_000


def test_a_description_weighs_its_series_dates(family):
    description = described(family, "s", family.history.size, Shelf())
    times = description.judgement.inference.funnel.groups[0].panel.times
    assert times.nbytes in weigh(description).values()
    assert 100_000 < sum(weigh(description).values()) < 2_000_000


def test_only_missing_calls_run_and_each_caller_gets_a_copy():
    shelf, ran = Shelf(2**20), []

    def run(numbers):
        calls = ((f"key {number}", partial(tuple, [number])) for number in numbers)
        return list(shelf.run(starmap, lambda number: ran.append(number) or [number], calls))

    run([2, 4])[0].append("changed")
    assert run([1, 2, 3, 4]) == [[1], [2], [3], [4]]
    assert ran == [2, 4, 1, 3]


@pytest.mark.parametrize("two_sided", [False, True])
@pytest.mark.parametrize("ragged", [False, True])
def test_ranking_the_last_tile_apart_changes_no_split(monkeypatch, two_sided, ragged):
    values = np.random.default_rng(2).normal(0, 0.01, (45, 120))
    values[[3, 43]], values[[10, 44]] = values[20], 0.0
    values[[5, 42], : 70 * ragged] = np.nan
    whole = stats.cscv(stats.ArrayPanel(values), 10, two_sided=two_sided)
    monkeypatch.setattr(panel, "TILE_TRIALS", 8)
    apart = stats.cscv(stats.ArrayPanel(values), 10, two_sided=two_sided)
    np.testing.assert_equal(vars(apart), vars(whole))
