import numpy as np
import pytest
from scipy.stats import false_discovery_control

from trialbook.stats.claims.budget import adjust_claims, claim_level


def test_the_first_claim_keeps_its_alpha():
    assert adjust_claims(0.049).tolist() == [0.049]
    assert claim_level(0.05) == 0.05


def test_without_failures_it_is_scipys_benjamini_hochberg():
    p = np.random.default_rng(0).random(12) ** 3
    assert adjust_claims(p[:3], p[3:]) == pytest.approx(false_discovery_control(p)[:3])


def test_a_claim_with_no_result_counts_at_one():
    assert adjust_claims(0.01, [np.nan, 1.0]) == pytest.approx([0.03])


def test_the_levels_of_any_run_of_failures_sum_to_less_than_twice_alpha():
    levels = [claim_level(0.05, np.ones(failed), failed) for failed in range(1000)]
    assert sum(levels[:5]) == pytest.approx(0.1 * 5 / 6)
    assert 0.0998 < sum(levels) < 0.1


@pytest.mark.parametrize("seed", range(30))
def test_the_level_is_the_largest_p_that_passes(seed):
    random = np.random.default_rng(seed)
    others, failures = random.random(random.integers(0, 12)) ** 6, int(random.integers(0, 4))
    level = claim_level(0.05, others, failures)
    assert adjust_claims(level * 0.999, others, failures)[0] <= 0.05 < adjust_claims(level * 1.001, others, failures)[0]
