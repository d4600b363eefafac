"""Which series share a panel."""

from functools import partial

import numpy as np
import pytest

from benchmarks.memory import Memory
from trialbook.analysis.series import layout
from trialbook.record.series import Calendar, Observations
from trialbook.record.stamps import DAY
from trialbook.schema.posts import Posted, SearchPost, TrialFacts
from trialbook.server.writes import searches
from trialbook.server.writes.trials import Recording

RANDOM = np.random.default_rng(0)


@pytest.fixture
def ledger(monkeypatch):
    monkeypatch.setattr(layout, "TILE_CELLS", 2**14)
    ledger = Memory(0, replicates=999)
    ledger.write(partial(searches.open_search, SearchPost(name="t", dataset="d", periods_per_year=252)))
    return ledger


def post(ledger, search, calendars):
    """A calendar is its times, or for an undated series its length."""
    first, posted = len(ledger.history.searches[search].trials), []
    for number, times in enumerate(calendars, first):
        calendar = None if isinstance(times, int) else Calendar.of(times)
        values = RANDOM.normal(0, 0.01, len(times) if calendar else times)
        posted.append(Posted(TrialFacts(key=str(number)), Observations.of(values, calendar)))
    ledger.write(Recording(search, posted, ledger).decide)


def shapes(judgement):
    return [(group.panel.trials, group.panel.periods) for group in judgement.inference.funnel.groups]


def trade_exits(count):
    return [np.sort(RANDOM.choice(300 * 86_400, 150, replace=False)) * 10**6 for _ in range(count)]


def test_late_starts_holes_and_stages_share_one_panel(ledger):
    days = np.arange(2_000) * DAY
    post(ledger, "s", [days[start:] for start in range(0, 1_900, 100)])
    post(ledger, "t", [days[:250], days[1_750:], days[RANDOM.random(2_000) < 0.8]])
    assert shapes(ledger.judge()) == [(22, 2_000)]


@pytest.mark.parametrize("count", [60, 240])
def test_series_stamped_at_trade_exits_cost_their_observations_and_still_count(ledger, count):
    post(ledger, "t", trade_exits(count // 2))
    post(ledger, "s", [np.arange(300) * DAY] * 20)
    post(ledger, "t", trade_exits(count // 2))
    judgement = ledger.judge()
    own, *others = shapes(judgement)
    assert own == (20, 300)
    assert sum(trials * periods for trials, periods in others) <= layout.STRETCH * count * 150
    assert judgement.inference.count == 20 + count
    assert not np.isnan(judgement.inference.p_values).any()


def test_a_search_of_trade_exits_is_still_judged(ledger):
    post(ledger, "s", trade_exits(100))
    judgement = ledger.judge()
    assert judgement.inference.joint.resampled[judgement.inference.row]
    assert judgement.inference.count == 100
    assert judgement.p >= judgement.inference.p_values[judgement.inference.winner] * 10


def test_one_very_long_series_does_not_stretch_the_others(ledger):
    post(ledger, "s", [300] * 20)
    post(ledger, "t", [100_000])
    judgement = ledger.judge()
    assert shapes(judgement) == [(20, 300), (1, 100_000)]
    assert judgement.inference.joint.resampled.all()
