from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from trialbook.stats.placebos import profit_p, sequential_rank


@pytest.mark.parametrize("noise", [0.0, 0.003])
def test_the_profit_test_is_the_more_cautious_of_students_and_the_pooled_sum(noise):
    random = np.random.default_rng(0)
    runs = random.normal(0, 0.01, (39, 200))
    runs += 0.0002 + noise * np.linspace(-1, 1, 39)[:, None] - 0.9 * runs.mean(axis=1, keepdims=True)
    student = stats.ttest_1samp(runs.sum(axis=1), 0, alternative="greater").pvalue
    pooled = stats.norm.sf(runs.sum() / np.sqrt(np.sum(runs**2)))
    assert (student > pooled) == bool(noise)
    found = profit_p(runs.mean(axis=1), runs.std(axis=1, ddof=1), np.full(39, 200))
    assert found == pytest.approx(max(student, pooled))


def test_runs_that_earn_exactly_their_interest_show_no_profit():
    assert profit_p(np.full(39, 1e-19), np.zeros(39), np.full(39, 500)) == 1


def test_besag_and_cliffords_p_is_exact_over_every_order():
    found = np.array(
        [sequential_rank(real, np.array(rest, float), 1 / 3).p_value for real, *rest in permutations(range(6))]
    )
    assert sorted(set(found)) == pytest.approx([1 / 6, 2 / 6, 2 / 5, 2 / 4, 2 / 3, 1])
    for level in set(found):
        assert np.mean(found <= level) == pytest.approx(level)


def test_ties_and_unfinished_runs_count_against_the_winner():
    assert sequential_rank(1, np.array([np.nan, 0, 1, *[0] * 36]), 0.05).p_value == 2 / 3
