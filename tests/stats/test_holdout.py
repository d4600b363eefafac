from functools import partial

import numpy as np
import pytest

from benchmarks.nulls import Null, autoregressive, crashes, gaussian, overlapping, skewed
from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats import holdout_test


@pytest.mark.parametrize(
    "process", [gaussian, skewed, crashes, partial(autoregressive, rho=0.6), partial(overlapping, horizon=21)]
)
def test_a_short_holdout_of_a_selected_winner_holds_its_size(process):
    passed = 0
    for seed in range(150):
        returns = Null(process, (524, 10)).draw(seed)
        winner = returns[:, np.argmax(returns[:500].mean(axis=0))]
        passed += holdout_test(winner[500:], winner[:500], seed, 199).p_value <= 0.05
    # A test of size 5% passes more than 16 of 150 with probability 0.002.
    assert passed <= 16


def test_development_crashes_discount_a_calm_holdout():
    returns = Null(crashes, (500, 1)).draw(0)[:, 0]
    found = holdout_test(returns[returns > -0.01][:24], returns)
    assert found.own_p < 0.01 < 0.05 < found.development_p == found.p_value


def test_rivals_show_the_crashes_that_a_winner_was_selected_for_missing():
    returns = Null(crashes, (500, 9)).draw(0)
    calm = returns[returns[:, 0] > -0.01, 0]
    assert holdout_test(calm[:40], calm[40:]).p_value < 0.01
    assert holdout_test(calm[:40], calm[40:], rivals=returns[:, 1:].T * np.arange(1, 9)[:, None]).p_value > 0.05


def test_rivals_with_no_rare_losses_leave_a_smooth_edge_standing(noise):
    edge, sparse = noise[:, 0] + 0.008, noise[:, 1] * (np.arange(len(noise)) % 50 == 0)
    assert holdout_test(edge[:40], edge[40:], rivals=[*noise[:, 2:9].T, sparse, [0.001] * 30, []]).p_value < 0.01


def test_a_calm_holdout_with_no_development_series_must_be_long():
    returns = Null(crashes, (500, 1)).draw(0)[:, 0]
    with pytest.raises(UnavailableError, match="rare losses"):
        holdout_test(returns[returns > -0.01][:120])
    assert holdout_test(returns[returns > -0.01][:250]).p_value < 0.01


def test_an_edge_is_confirmed_in_its_own_direction_only(noise):
    edge = noise[:, 0] + 0.005
    assert holdout_test(edge[300:], edge[:300]).p_value < 0.01
    assert holdout_test(-edge[300:], edge[:300]).p_value > 0.95


def test_missing_values_and_absent_development(noise):
    found = holdout_test(np.append(noise[:40, 0], [np.nan] * 9), [])
    assert found == holdout_test(noise[:40, 0])
    assert (found.observations, found.development_p) == (40, None)


@pytest.mark.parametrize("values", [[0.001] * 20, [0.01, 0.02], [0.90, 0.89, 0.88, 0.86, 0.85], []])
def test_what_cannot_be_tested(values):
    with pytest.raises(UnavailableError):
        holdout_test(values)


def test_one_series_at_a_time(noise):
    with pytest.raises(InvalidError):
        holdout_test(noise)
