import numpy as np
import pytest
from scipy import stats as scipy_stats
from statsmodels.stats.multitest import multipletests

from trialbook import stats
from trialbook.errors import InvalidError, UnavailableError

ADJUSTMENTS = {
    "bonferroni": stats.bonferroni,
    "sidak": stats.sidak,
    "holm": stats.holm,
    "fdr_bh": stats.benjamini_hochberg,
    "fdr_by": stats.benjamini_yekutieli,
}
TABLE_ONE = """
    4.90 4.90 91.27   22.94 5.13 76.24   63.81 5.00 60.12   99.39 5.01 41.93
    4.93 4.93 91.19   16.50 4.12 75.06   33.81 3.33 58.06   56.74 2.51 39.12
    4.99 4.99 91.06    9.59 2.28 75.18   13.75 1.12 58.02   18.96 0.46 38.88
"""


@pytest.mark.parametrize(
    ("counted", "skewness", "kurtosis", "expected"), [(100, -3, 10, 0.9004), (46, -3, 10, 0.9505), (88, 0, 3, 0.9505)]
)
def test_deflated_sharpe_2014(counted, skewness, kurtosis, expected):
    sharpes = np.array([0, 1, np.nan]) / np.sqrt(250)
    found = stats.deflated_sharpe(2.5 / np.sqrt(250), 1250, skewness, kurtosis, sharpes=sharpes, counted=counted)
    assert found == pytest.approx(expected, abs=5e-5)
    assert stats.deflation_benchmark(sharpes, 100) == pytest.approx(0.1132, abs=5e-5)


def test_one_losing_trial_is_deflated_against_zero():
    assert stats.deflated_sharpe(-0.1, 50, sharpes=[-0.1], counted=1) == stats.probabilistic_sharpe(-0.1, 50) < 0.5
    with pytest.raises(UnavailableError):
        stats.deflation_benchmark([-0.1, np.nan], 2)


def test_probabilistic_sharpe_2012():
    found = stats.probabilistic_sharpe(1.585 / np.sqrt(12), [24, 24, 36], [0, -2.448, -2.448], [3, 10.164, 10.164])
    np.testing.assert_allclose(found, [0.982, 0.913, 0.953], atol=6e-4)


def test_minimum_track_record_2012():
    periods = np.array([250, 52, 12, 12])
    found = stats.minimum_track_record(2 / periods**0.5, [0, 0, 0, -0.72], [3, 3, 3, 5.78], 1 / periods**0.5)
    np.testing.assert_allclose(found / periods, [2.73, 2.83, 3.24, 4.99], atol=5e-3)
    assert np.isnan(stats.minimum_track_record(-0.1))


def test_minimum_backtest_length():
    assert stats.minimum_backtest_length(1, 45) == pytest.approx(5.0, abs=0.05)


def test_harvey_and_liu_2015():
    sharpe = 0.75 / np.sqrt(12)
    p = 2 * scipy_stats.norm.sf(sharpe * np.sqrt(240))
    adjusted = stats.sidak(p, 200)[0]
    cut = stats.haircut(sharpe, 240, adjusted, two_sided=True)
    assert (round(p, 4), round(adjusted, 2), round(cut.sharpe * np.sqrt(12), 2)) == (0.0008, 0.15, 0.32)
    assert stats.haircut(sharpe, 240, 1.0).fraction == 1


def test_holm():
    found = stats.holm([0.005, 0.009, 0.0128, 0.0135, 0.045, 0.06])
    np.testing.assert_allclose(found, [0.03, 0.045, 0.0512, 0.0512, 0.09, 0.09])


@pytest.mark.parametrize("method", ADJUSTMENTS)
@pytest.mark.parametrize("absent", [0, 70])
@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:statsmodels")
def test_adjustments_agree_with_statsmodels(method, absent):
    p = np.random.default_rng(0).random(40) ** 6
    expected = multipletests(np.append(p, np.ones(absent + 1)), method=method)[1][:41]
    np.testing.assert_allclose(ADJUSTMENTS[method](np.append(p, np.nan), 41 + absent), expected)


@pytest.mark.parametrize("adjust", ADJUSTMENTS.values())
def test_a_huge_count_is_never_built(adjust):
    assert 0.99e-8 < adjust([1e-20, 0.5], 10**12)[0] < 3e-7
    assert adjust([1e-20], 10**400)[0] == 1
    for p, counted in ([0.1, 0.2], 1), ([1.5], 1):
        with pytest.raises(InvalidError):
            adjust(p, counted)


def test_student_p():
    assert stats.student_p(2.0, 11) == pytest.approx(scipy_stats.t.sf(2, 10))
    assert stats.student_p(-2.0, 11, two_sided=True) == pytest.approx(2 * scipy_stats.t.sf(2, 10))


def test_expected_maximum_of_normals():
    found = [stats.expected_maximum(trials) for trials in (1, 10, 100, 1000)]
    np.testing.assert_allclose(found, [0, 1.538753, 2.507594, 3.241436], atol=1e-6)
    assert stats.expected_maximum(1, two_sided=True) == pytest.approx(np.sqrt(2 / np.pi), abs=1e-5)


def test_spurious_ic():
    found = stats.spurious_ic(1000, 2500)
    assert (round(found.exact, 5), round(found.asymptotic, 4)) == (0.06483, 0.0743)
    assert found.gumbel == pytest.approx(found.exact, rel=0.02)


def test_table_one():
    table = stats.reference_table()
    assert [f"{rate:.2f}" for c in table for rate in (c.naive, c.corrected, c.control)] == TABLE_ONE.split()
    for cell in table:
        exact = 1 - stats.maximum_cdf(stats.gaussian_cutoff(1), cell.trials, cell.correlation)
        assert cell.naive == pytest.approx(100 * exact, abs=0.7)


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_the_cutoff_inverts_the_distribution(correlation):
    cutoff = stats.gaussian_cutoff(100, 0.05, correlation)
    assert stats.maximum_cdf(cutoff, 100, correlation) == pytest.approx(0.95)
