import numpy as np
import pytest
from scipy import signal, stats

from trialbook.stats.bootstrap.holdout import holdout_test
from trialbook.stats.claims.power import (
    Measured,
    falls_short,
    holdout_power,
    observations_needed,
    persistence,
    smallest_edge,
)


@pytest.mark.parametrize(("sharpe", "count", "level"), [(0.35, 36, 0.05), (0.17, 252, 0.005)])
def test_power_is_that_of_the_holdout_test(sharpe, count, level):
    """A t-test's power is known exactly, so only the difference between the two tests is left to chance."""
    draws = np.random.default_rng(0).standard_normal((250, 4 * count)) + sharpe
    holdouts, pasts = np.split(draws, [count], axis=1)
    pairs = enumerate(zip(holdouts, pasts, strict=True))
    passes = [holdout_test(*pair, seed, 999).p_value <= level for seed, pair in pairs]
    t_passes = stats.ttest_1samp(holdouts, 0, axis=1, alternative="greater").pvalue <= level
    exact = stats.nct.sf(stats.t.isf(level, count - 1), count - 1, sharpe * count**0.5)
    assert holdout_power(sharpe, count, level) == pytest.approx(exact + np.mean(passes) - t_passes.mean(), abs=0.05)


def test_the_length_and_the_edge_both_give_the_target_power():
    needed = observations_needed(0.1, 0.01, 1.8)
    assert holdout_power(0.1, needed, 0.01, 1.8) == pytest.approx(0.8)
    assert smallest_edge(needed, 0.01, 1.8) == pytest.approx(0.1)
    assert (observations_needed(-0.1), smallest_edge(1)) == (None, None)


def test_persistence_is_an_autoregressions_long_run_variance():
    noise = np.random.default_rng(0).standard_normal(50_000)
    assert persistence(signal.lfilter([1], [1, -0.5], noise)) == pytest.approx(3, rel=0.05)
    assert persistence(noise) == pytest.approx(1, abs=0.02)
    assert persistence([]) == persistence([0.01] * 30) == 1


@pytest.mark.parametrize(
    ("holdout", "development", "luck", "short"),
    [
        (Measured(0.2, 1), Measured(1.5, 0.45), 0, False),
        (Measured(0.2, 0.3), Measured(1.5, 0.45), 0, True),
        (Measured(0.2, 1), Measured(2.5, 0.45), 0, True),
        (Measured(0.2, 1), Measured(2.5, 0.45), 1, False),
        (Measured(0, 1), Measured(4, 0.45), 4, True),
        (Measured(-1, 1), None, 0, False),
        (Measured(-1, 0.5), None, 0, True),
    ],
)
def test_a_holdout_falls_short_only_when_it_is_long_enough_to_tell(holdout, development, luck, short):
    assert falls_short(holdout, development, luck) == short
