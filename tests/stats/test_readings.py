import numpy as np
import pytest
from scipy import special

from trialbook.stats.readings import SPENDING, chances_so_far


def running_t(lengths, paths=100_000):
    steps = np.random.default_rng(0).standard_normal((paths, len(lengths))) * np.sqrt(np.diff(lengths, prepend=0))
    return steps.cumsum(axis=1) / np.sqrt(lengths)


def test_one_length_is_one_chance_however_often_it_is_read():
    assert chances_so_far([250], 2.0) == chances_so_far([250, 250, 250], 2.0) == 1


def test_records_that_share_almost_nothing_are_a_chance_each():
    assert chances_so_far([1, 10**3, 10**6], 3.0) == pytest.approx(3, abs=0.001)


@pytest.mark.parametrize("cutoff", [1.645, 2.5])
@pytest.mark.parametrize("lengths", [np.arange(1.0, 12), np.arange(520.0, 547), np.array([10.0, 11])])
def test_it_bounds_a_random_walks_crossings_and_is_near_them(lengths, cutoff):
    simulated = (running_t(lengths) > cutoff).any(axis=1).mean() / special.ndtr(-cutoff)
    assert 0.93 * simulated < chances_so_far(lengths, cutoff) < 1.4 * simulated


def test_pococks_constant_for_five_equal_groups():
    # Pocock (1977): five readings at a nominal 0.0158 make 0.05 in all, two-sided.
    assert chances_so_far(np.arange(1, 6), 2.413) == pytest.approx(0.05 / 0.0158, rel=0.15)


def test_all_readings_together_spend_less_than_twice_alpha():
    lengths = 1.2 ** np.arange(40)
    levels = [0.05 / chances_so_far(lengths[: read + 1], 1.645) ** SPENDING for read in range(len(lengths))]
    assert 0.05 < (running_t(lengths, 20_000) > -special.ndtri(levels)).any(axis=1).mean() < 0.1
