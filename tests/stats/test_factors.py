"""Intercepts and their errors, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm

from trialbook.stats import factors as regression

RNG = np.random.default_rng(0)
FACTORS = RNG.normal(0.02, 0.04, (3, 240))  # Means so large that the betas' error matters.
SERIES = 0.003 + np.array([[1.2, -0.3, 0.0], [0.0, 0.5, 0.5]]) @ FACTORS + RNG.normal(0, 0.02, (2, 240))


def test_the_fit_and_the_intercepts_error_are_statsmodels():
    fit = regression.regress(SERIES, FACTORS)
    for row, series in enumerate(SERIES):
        expected = sm.OLS(series, sm.add_constant(FACTORS.T)).fit(cov_type="HC2")
        np.testing.assert_allclose([fit.alpha[row], *fit.betas[row]], expected.params)
        assert fit.residual_sd[row] == pytest.approx(expected.scale**0.5)
        assert fit.influence[row].mean() == pytest.approx(expected.params[0])
        assert fit.influence[row].std(ddof=1) / 240**0.5 == pytest.approx(expected.bse[0], rel=1e-3)
        assert expected.bse[0] > 1.2 * fit.residual_sd[row] / 240**0.5


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_mix_of_the_factors_has_nothing_left(kind):
    mix = (1.5 * FACTORS[:1] - FACTORS[1:2]).astype(kind).astype(float)
    assert not regression.intercept_series(mix, FACTORS).any()


def test_periods_that_a_factor_lacks_are_missing():
    holed = FACTORS.copy()
    holed[1, :40] = np.nan
    found = regression.intercept_series(SERIES, holed)
    assert np.isnan(found[:, :40]).all()
    np.testing.assert_allclose(found[:, 40:], regression.regress(SERIES[:, 40:], FACTORS[:, 40:]).influence)


def test_an_intercept_that_the_data_cannot_tell_is_missing():
    assert regression.regress(SERIES[:, :6], FACTORS[:, :6]) is None
    assert regression.regress(SERIES, np.vstack([FACTORS, FACTORS[0] + 0.01])) is None
    doubled = regression.regress(SERIES, np.vstack([FACTORS, 2 * FACTORS[0], np.zeros(240)]))
    np.testing.assert_allclose(doubled.alpha, regression.regress(SERIES, FACTORS).alpha)


def test_the_first_collinear_factor_is_found():
    assert regression.first_collinear(FACTORS) is None
    assert regression.first_collinear(np.vstack([FACTORS[:2], FACTORS[0] - FACTORS[1], FACTORS[2]])) == 2
    assert regression.first_collinear(np.full((1, 240), 0.01)) == 0
