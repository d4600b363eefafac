import math
from dataclasses import fields

import numpy as np
import pytest

from benchmarks import forward as calibration
from benchmarks import nulls
from trialbook.errors import InvalidError
from trialbook.stats import ForwardPath, ForwardState, forward_test
from trialbook.stats.forward import bets
from trialbook.stats.forward.dependence import dependence
from trialbook.stats.forward.hedge import Hedge
from trialbook.stats.forward.outlook import outlook


def returns(count, sharpe=0.0, seed=0, year=252):
    return np.random.default_rng(seed).normal(0.01 * sharpe / year**0.5, 0.01, count)


def test_one_at_a_time_gives_every_digit_of_all_at_once():
    development, later = returns(300, 2, seed=1), returns(600, 2, seed=2)
    state, steps = ForwardState.start(development, 252), []
    for value in later:
        state, step = state.advanced([value])
        steps.append(step)
    whole, joined = forward_test(later, development), ForwardPath.joined(steps)
    for field in fields(whole):
        np.testing.assert_array_equal(getattr(whole, field.name), getattr(joined, field.name))
    assert state.known.products.shape == (1, 64)


def test_the_evidence_is_that_of_a_plain_loop():
    development, later = returns(200, 1, seed=3), returns(150, 3, seed=4)
    wealth, known = np.ones(len(bets.SHARPES)), list(development)
    for value in later:
        worst = max(-min(known), 2 * math.sqrt(np.mean(np.square(known))))
        wealth *= 1 + value * np.minimum(bets.SHARPES / math.sqrt(252) / np.std(known, ddof=1), 1 / (1.5 * worst))
        known.append(value)
    ratio = dependence(ForwardState.start(known, 252).known).ratio[0]
    assert forward_test(later, development).evidence[-1] == pytest.approx(bets.SHARES @ wealth ** (1 / ratio))


def test_p_is_one_over_the_peak_and_uses_no_later_return():
    later = np.concatenate([returns(300, 4), returns(300, -4, seed=1)])
    path = forward_test(later, returns(500, seed=2))
    np.testing.assert_allclose(path.p_values, 1 / np.maximum.accumulate(np.maximum(path.evidence, 1)))
    assert path.p_values[-1] < 0.05 < 1 / path.evidence[-1]
    np.testing.assert_array_equal(forward_test(later[:250], returns(500, seed=2)).p_values, path.p_values[:250])


def test_units_and_the_backtests_own_profit_are_no_evidence():
    development, later = returns(1000, seed=5), returns(500, 1, seed=6)
    path = forward_test(later, development)
    np.testing.assert_allclose(forward_test(1e6 * later, 1e6 * development).p_values, path.p_values)
    assert forward_test(later[:5], development + 0.003).p_values[-1] > 0.3


@pytest.mark.parametrize(
    ("process", "truth", "lags"),
    [
        ("gaussian", 1, (1, 1)),
        ("ar 0.6", 4, (4, 12)),
        ("overlapping 10", 10, (8, 14)),
        ("season of 12, T=120", 1.98, (12, 12)),
    ],
)
def test_the_block_length_and_variance_ratio_come_from_the_data(process, truth, lags):
    series = nulls.NULLS[process].process(np.random.default_rng(1), (20_000, 1))[:, 0]
    found = dependence(ForwardState.start(series, 252).known)
    assert lags[0] <= found.block_length[0] <= lags[1]
    assert 0.9 * truth <= found.ratio[0] <= 1.25 * truth


@pytest.mark.parametrize("null", ["overlapping 21, T=250", "one trial, ar 0.6, T=60"])
def test_noise_that_passes_a_t_test_is_seldom_confirmed(null):
    rates = calibration.false_passes(null, range(60))
    assert rates["forward test"] <= 7 < 40 <= rates["t-test"]


def test_a_seller_of_options_is_not_confirmed_before_its_first_crash():
    calm = 0.001 + 0.001 * np.random.default_rng(0).standard_normal(700)
    assert forward_test(calm[500:], calm[:500]).p_values[-1] > 0.1
    long = 0.001 + 0.001 * np.random.default_rng(1).standard_normal(1200)
    assert forward_test(long[1000:], long[:1000]).p_values[-1] < 0.001
    assert forward_test(long[1000:], long[:1000], chances=100).p_values[-1] > 0.1


def test_a_real_edge_is_confirmed_nearly_as_soon_as_by_a_test_that_knows_it():
    assert calibration.time_to_confirm(3, 252, range(200))["ratio"] < 1.45


def test_the_alarm_sounds_for_a_reversed_edge_and_stays():
    later = np.concatenate([returns(500, -2, seed=7), returns(1000, 6, seed=8)])
    path = forward_test(later, returns(1000, 2), budget=2)
    assert path.decayed[499:].all()
    assert path.decay[-1] < 1
    assert not forward_test(returns(1500, 2, seed=9), returns(1000, 2), budget=2).decayed.any()


def test_the_confidence_sequence_narrows_around_the_sharpe_ratio():
    later = returns(2520, 1.5, seed=10)
    path = forward_test(later, returns(500, 4))
    assert np.isnan(path.low[:11]).all()
    assert ((path.low[11:] < 1.5) & (path.high[11:] > 1.5)).all()
    assert path.high[-1] - path.low[-1] < 2 < path.high[251] - path.low[251]
    assert path.sharpe[-1] == pytest.approx(later.mean() / later.std(ddof=1) * 252**0.5)


def test_without_a_development_series_it_learns_before_it_bets():
    path = forward_test(returns(600, 4))
    assert (path.p_values[:20] > 1 - 1e-12).all()
    assert path.p_values[-1] < 0.01


def test_missing_and_empty_and_constant_returns():
    development, later = returns(100), returns(50, 3)
    padded = forward_test(np.insert(later, [0, 20], np.nan), development).p_values
    np.testing.assert_array_equal(np.delete(padded, [0, 21]), forward_test(later, development).p_values)
    assert (padded[0], padded[21]) == (1, padded[20])
    assert len(forward_test([], development).p_values) == 0
    assert forward_test(np.full(500, 0.001), np.full(500, 0.001)).p_values[-1] == pytest.approx(1)


@pytest.mark.parametrize("arguments", [([np.inf], []), ([[1, 2], [3, 4]], []), (["a"], []), ([0.1], [0.1], 0)])
def test_bad_input_is_named(arguments):
    with pytest.raises(InvalidError, match="must be"):
        forward_test(*arguments)


def test_the_outlook_is_near_the_simulated_mean():
    start = ForwardState.start(returns(1000, 3), 252, budget=3)
    expected = outlook(start, threshold=20)
    days = [np.sum(start.advanced(returns(1000, 3, seed))[1].p_values > 0.05) for seed in range(1, 151)]
    assert expected.years_to_confirm == pytest.approx(np.mean(days) / 252, rel=0.2)
    assert expected.years_to_alarm is None
    dead = outlook(start, threshold=20, sharpe=0)
    days = [np.sum(~start.advanced(returns(1000, 0, seed))[1].decayed) for seed in range(1, 61)]
    assert dead.years_to_alarm == pytest.approx(np.mean(days) / 252, rel=0.25)
    assert dead.years_to_confirm is None


def test_the_hedge_follows_an_exposure_taken_after_the_opening():
    market = returns(2500, 3, seed=11)[:, None]
    hedge = Hedge.start(returns(500, seed=12), market[:500])
    after, hedged = hedge.advanced(market[500:, 0] + 0.1 * returns(2000, seed=13), market[500:])
    assert after.betas[0] == pytest.approx(2000 / 2250, abs=0.05)
    assert hedged[0] == pytest.approx(market[500, 0] * (1 - hedge.betas[0]) + 0.1 * returns(1, seed=13)[0])
