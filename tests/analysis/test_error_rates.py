"""The cases that are easiest to get wrong, each on few repetitions. docs/calibration.md has their measured rates."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.experiments import closed, holdout, null
from benchmarks.nulls import NULLS, SCALE, Null, crashes, gaussian, long_memory, seasonal
from benchmarks.paces import DAILY, MONTHLY
from benchmarks.power import with_sharpe
from benchmarks.sweeps import held_out
from trialbook.record.entries import Amendment
from trialbook.server.drafts import Plan

RARE_CRASHES = partial(crashes, rate=0.005)


def passes(experiment, repetitions):
    return sum(next(iter(experiment(seed).values())) for seed in range(repetitions))


@pytest.mark.parametrize("days", [190, 200, 252])
def test_a_holdout_that_missed_its_rivals_crashes_is_not_confirmed_at_any_length(days):
    # Over a quarter of these holdouts hold no crash. A true 5% passes more than 6 of 40 once in 300.
    assert passes(partial(held_out, Null(RARE_CRASHES, (500 + days, 100)), DAILY, 500), 40) <= 6


def test_nor_if_the_winner_is_the_smoothest_of_its_kind():
    def unequal(random, shape):
        gains = random.uniform(0.2, 1, shape[1]) * (1 - (random.random(shape) < 0.005) / 0.005)
        return 0.1 * (gains + random.standard_normal(shape))

    assert passes(partial(held_out, Null(unequal, (752, 100)), DAILY, 500), 40) <= 6


@pytest.mark.parametrize(
    ("family", "developed"),
    [(Null(partial(long_memory, d=0.3), (752, 20)), 500), (Null(seasonal, (180, 20)), 120)],
    ids=["long memory", "season"],
)
def test_luck_that_lasts_into_the_holdout_does_not_confirm(family, developed):
    assert passes(partial(held_out, family, DAILY, developed), 40) <= 6


@pytest.mark.parametrize("process", [RARE_CRASHES, partial(long_memory, d=0.3)], ids=["crashes", "long memory"])
def test_a_look_gives_the_test_the_rivals_that_it_needs(process):
    assert passes(partial(holdout, Null(process), 250, 30, developed=500), 20) <= 4


def test_the_holdout_keeps_nearly_a_t_tests_power():
    runs = [held_out(Null(gaussian, (752, 5)), DAILY, 500, seed, annual_sharpe=1.5) for seed in range(80)]
    ours, plain = (sum(run[test] for run in runs) for test in ("confirmed", "t-test"))
    assert ours >= plain - 5 > 20


@pytest.mark.parametrize("name", ["drifting mean", "long memory 0.1"])
def test_five_series_that_wander_are_seldom_significant(name):
    # Without the doubt about wandering, one in five passes.
    assert passes(partial(null, replace(NULLS[name], shape=(1000, 5)), replicates=999), 100) <= 14


@pytest.mark.parametrize(("trials", "correlation"), [(1, 0.0), (20, 0.8)])
def test_power_rises_with_the_edge_on_ten_years_of_months(trials, correlation):
    found = [passes(partial(with_sharpe, MONTHLY, 10, trials, correlation, edge), 20) for edge in (0.5, 1.5, 2, 4)]
    assert found[0] < 17 <= found[1] <= found[2] <= found[3] == 20


def smooth(periods):
    return Null(gaussian, (periods, 1)).draw(3) + 0.5 * SCALE


def test_a_record_is_short_in_time_whatever_its_periods():
    assert closed(0, smooth(60), pace=MONTHLY).judge().verdict == "significant"
    assert closed(0, smooth(60), pace=DAILY).judge().blocked_by == ["short_record"]


def test_relabelling_the_frequency_does_not_lengthen_a_record():
    ledger = closed(0, smooth(60), pace=DAILY)
    relabelled = ledger.judge().family.protocol.model_copy(update={"periods_per_year": 12})
    ledger.write(lambda _: Plan([Amendment(search="s", reason="a label", protocol=relabelled)]))
    assert ledger.judge().blocked_by == ["short_record"]


@pytest.mark.parametrize("pace", [DAILY, MONTHLY], ids=["daily", "monthly"])
def test_a_winner_that_missed_its_rivals_losses_is_doubted_at_any_frequency(pace):
    returns = Null(crashes, (120, 5)).draw(1)
    returns[:, 0] = np.abs(returns[:, 0]).clip(max=0.002)
    assert "short_record" in closed(0, returns, pace=pace).judge().blocked_by
