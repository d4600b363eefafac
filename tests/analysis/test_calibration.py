"""A quick part of benchmarks/calibration.py. Its bounds are those that a true 5% passes 999 times in 1,000."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.calibration import rates
from benchmarks.experiments import closed
from benchmarks.nulls import NULLS

REPETITIONS = 100
MOST = 100 * stats.binom.ppf(0.999, REPETITIONS, 0.05) / REPETITIONS


@pytest.mark.parametrize(
    "null", ["ar 0.6", "crashes", "overlapping 12, T=120", "winner only, skewed, T=500", "season of 12, T=120"]
)
def test_noise_is_seldom_significant(null):
    assert rates("nulls", null, REPETITIONS)["significant"] <= MOST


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


@pytest.mark.parametrize("name", ["skew -2, 36 periods, best of 5", "crashes, 60 periods, best of 100"])
def test_a_short_holdout_seldom_confirms_noise(name):
    assert rates("holdouts", name, REPETITIONS)["confirmed"] <= MOST


def test_the_winners_curse_bound_covers():
    assert rates("coverage", "true effects vary by 1", REPETITIONS)["covered"] >= 100 - MOST
