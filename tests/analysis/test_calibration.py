"""A quick part of benchmarks/calibration.py. Its bounds are those that a true 5% passes 999 times in 1,000."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import SECTIONS, rates, table, worst_cell
from benchmarks.experiments import closed, holdout, null
from benchmarks.nulls import NULLS
from benchmarks.sections import Section, Sweep

REPETITIONS = 100
MOST = 100 * stats.binom.ppf(0.999, REPETITIONS, 0.05) / REPETITIONS


def share(experiment, event):
    return 100 * sum(experiment(seed)[event] for seed in range(REPETITIONS)) / REPETITIONS


@pytest.mark.parametrize(
    "name", ["ar 0.6", "crashes", "overlapping 12, T=120", "winner only, skewed, T=500", "season of 12, T=120"]
)
def test_noise_is_seldom_significant(name):
    assert share(partial(null, NULLS[name]), "significant") <= MOST


def test_correlated_trials_cost_less_power_than_under_holm():
    found = rates("power", "correlation 0.9", REPETITIONS)
    assert found["significant"] >= 1.5 * found["Holm"] > 30


def test_a_winner_that_has_missed_its_familys_rarer_crashes_needs_a_holdout():
    returns = NULLS["half crash on 1% of days, T=500"].draw(0)
    returns[:, -1] = np.abs(returns[:, -1]).clip(max=0.003) - 0.0001
    assert closed(0, returns).judge().verdict == "needs_holdout"


def test_a_hill_climb_passes_the_test_and_is_not_significant():
    outside = rates("climbs", "outside a space", 20)
    assert (outside["significant"], outside["needs_holdout"] > 50) == (0, True)
    assert rates("climbs", "inside a space", REPETITIONS)["significant"] <= MOST


@pytest.mark.parametrize(("name", "length", "trials"), [("skew -2", 36, 5), ("crashes", 60, 100)])
def test_a_short_holdout_seldom_confirms_noise(name, length, trials):
    assert share(partial(holdout, NULLS[name], length, trials), "confirmed") <= MOST


def test_a_sweep_finds_its_worst_cell():
    def coin(chance, seed):
        return {"heads": np.random.default_rng(seed).random() < chance}

    cells = {f"cell {number}": partial(coin, 0.15 if number == 7 else 0.05) for number in range(16)}
    assert worst_cell(Sweep(cells), "coins", 2000) == "cell 7"


def test_the_cell_that_is_published_is_measured_on_fresh_seeds(monkeypatch):
    seeds = []
    sweep = Sweep({name: lambda seed: seeds.append(seed) or {"passed": False} for name in "ab"})
    monkeypatch.setitem(SECTIONS, "made up", Section({"row": sweep}))
    assert list(table("made up", "", 100, 0, map))[-1] == "| row: a | 0.0 |"
    assert len(seeds) == len(set(seeds)) == 2 * 5 + 2 * 10 + 100


def test_the_winners_curse_bound_covers():
    assert rates("coverage", "true effects vary by 1", REPETITIONS)["covered"] >= 100 - MOST
