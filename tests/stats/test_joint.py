import numpy as np
import pytest

from benchmarks.nulls import NULLS, PREDICTORS
from trialbook.errors import InvalidError
from trialbook.stats import as_panel, describe, expected_maximum, gaussian_cutoff, holm, joint_test, student_p


def judge(returns, counted=None, reps=999, **options):
    panel = as_panel(returns)
    moments = describe(panel)
    winner = int(np.nanargmax(np.where(moments.nonzero >= min(20, panel.periods), moments.sharpe, -9)))
    return joint_test(panel, moments, winner, counted or panel.trials, reps, **options), winner


def under(name, seed):
    null = NULLS[name]
    returns = null.draw(seed)
    if null.winner_only:
        returns = returns[:, np.argmax(returns.mean(axis=0) / returns.std(axis=0))]
    return judge(returns, null.counted, reps=199, seed=seed)


def planted(name, seed, errors):
    returns = NULLS[name].draw(seed)
    returns[:, 0] += errors * 0.01 / np.sqrt(len(returns))
    return returns


def codes(test):
    return {doubt.code for doubt in test.doubts}


@pytest.mark.parametrize("name", NULLS)
def test_no_null_is_often_significant(name):
    # A test of size 5% passes 7 or more of 30 with probability 0.0006.
    runs = [under(name, seed) for seed in range(30)]
    assert sum(test.adjusted_p[winner] <= 0.05 and not test.blocked for test, winner in runs) < 7


def test_correlation_is_turned_into_power():
    ours = holms = 0
    for seed in range(100):
        returns = planted("correlation 0.9", seed, 3)
        (test, winner), moments = judge(returns, reps=199, seed=seed), describe(as_panel(returns))
        ours += test.adjusted_p[winner] <= 0.05 and not test.blocked
        holms += holm(student_p(moments.t, moments.observations))[winner] <= 0.05
    assert ours >= 1.4 * holms > 0


def test_independent_normals_match_the_gaussian_reference():
    test, _ = judge(NULLS["gaussian"].draw(0), reps=9999)
    assert test.cutoff == pytest.approx(gaussian_cutoff(100), rel=0.04)
    assert test.expected_maximum == pytest.approx(expected_maximum(100), rel=0.03)
    assert test.expected_sharpe == pytest.approx(expected_maximum(100) / np.sqrt(1000), rel=0.15)
    assert test.effective_trials > 75
    assert judge(NULLS["correlation 0.9"].draw(0))[0].effective_trials < 15


def test_counted_trials_raise_the_bar():
    returns = planted("gaussian", 0, 5)
    tests = [judge(returns, counted)[0] for counted in (100, 1000, 10**12)]
    values = [(test.adjusted_p[0], test.cutoff, test.expected_sharpe) for test in tests]
    assert (np.diff(values, axis=0) > 0).all()
    assert tests[0].counted_p == 0
    assert tests[1].counted_p >= 900 * tests[1].winner_tail * (1 - 1e-6)


@pytest.mark.parametrize("outside", [0, 50])
@pytest.mark.parametrize("seed", range(4))
def test_padding_with_near_copies_does_not_flatter(seed, outside):
    returns = planted("gaussian", seed, 3.5)
    middling = returns[:, [np.argsort(returns.mean(axis=0))[50]]]
    padded = np.hstack([returns, middling + np.random.default_rng(seed).normal(0, 1e-4, (1000, 1000))])
    (before, winner), (after, _) = judge(returns, 100 + outside), judge(padded, 1100 + outside)
    assert after.adjusted_p[winner] >= before.adjusted_p[winner] * (1 - 1e-9)
    assert after.expected_sharpe >= before.expected_sharpe * (1 - 1e-9)


def test_the_cutoff_is_exceeded_just_when_the_winner_passes():
    runs = [judge(planted("gaussian", seed, 3), 120) for seed in range(20)]
    passed = [test.adjusted_p[winner] <= 0.05 for test, winner in runs]
    assert [test.statistic[winner] > test.cutoff for test, winner in runs] == passed
    assert 0 < sum(passed) < 20


def test_a_two_sided_test_finds_a_negative_edge():
    panel = as_panel(planted("gaussian", 0, -8))
    test = joint_test(panel, describe(panel), 0, 100, 999, two_sided=True)
    assert test.adjusted_p[0] == 0.001
    assert test.statistic[0] > test.cutoff


def test_a_thin_winner_gets_bonferroni_and_a_doubt(noise):
    noise[12:, 0] = np.nan
    noise[:, 0] += 0.02
    panel = as_panel(noise)
    moments = describe(panel)
    test = joint_test(panel, moments, 0, 40, 99)
    assert test.adjusted_p[0] == pytest.approx(40 * student_p(moments.t[0], 12))
    assert (test.resampled.sum(), codes(test)) == (29, {"winner_not_resampled"})
    assert joint_test(panel, moments, None, 40, 99).blocked


def test_prices_are_named_as_the_likely_cause():
    assert "looks_like_prices" in codes(judge([0.90, 0.89, 0.88, 0.86, 0.85])[0])


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("long memory 0.3", "long_memory"),
        ("drifting mean", "long_memory"),
        ("one trial, crashes, T=36", "short_record"),
        ("winner only, crashes, T=120", "unseen_tails"),
        ("beside ten crash-prone, T=250", "short_record"),
    ],
)
def test_unsolved_cases_are_doubted(name, code):
    test, _ = under(name, 0)
    assert code in codes(test)
    assert test.blocked


def test_heavy_tails_do_not_block_a_winner_that_gained_many_times_the_worst_loss():
    test, winner = judge(planted("beside ten crash-prone, T=250", 0, 30))
    assert (codes(test), test.blocked) == ({"heavy_tailed_family"}, False)
    assert test.adjusted_p[winner] <= 0.05


@pytest.mark.parametrize("name", ["gaussian", "student t4", "ar 0.3", "correlation 0.9"])
def test_ordinary_data_are_seldom_doubted(name):
    assert sum(judge(planted(name, seed, 4), reps=199)[0].blocked for seed in range(20)) <= 1


@pytest.mark.skipif(not PREDICTORS.exists(), reason="the real predictors are not here")
def test_the_best_real_predictor_passes_with_all_its_months():
    test, winner = judge(np.genfromtxt(PREDICTORS, delimiter=",", skip_header=1)[:, 1:] / 100)
    assert (test.adjusted_p[winner], test.geometry.observations, test.blocked) == (0.001, 605, False)


def test_too_few_replicates_give_no_cutoff(noise):
    test, _ = judge(noise, reps=9)
    assert (test.cutoff, test.effective_trials) == (None, None)


@pytest.mark.parametrize("change", [{"winner": 30}, {"counted": 29}, {"alpha": 0}])
def test_bad_input_names_its_field(noise, change):
    panel = as_panel(noise)
    with pytest.raises(InvalidError) as raised:
        joint_test(panel, describe(panel), **{"winner": 0, "counted": 30} | change)
    assert raised.value.field in change


def test_a_smooth_winner_among_trials_that_crash_is_doubted():
    returns = NULLS["beside ten crash-prone, T=250"].draw(1)
    returns[:, -1] = np.where(returns[:, -1] < -0.01, 0.001, returns[:, -1])
    assert "short_record" in codes(judge(returns)[0])
