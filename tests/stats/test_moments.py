import csv

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmarks.nulls import PREDICTORS
from trialbook.errors import InvalidError
from trialbook.stats import Window, as_panel, describe, participation_ratio, probabilistic_sharpe
from trialbook.stats.moments import outline

X = [0.02, -0.01, 0.01, -0.02, 0.03, 0, -0.01, 0.02]


def probabilistic(moments):
    return probabilistic_sharpe(moments.sharpe, moments.observations, moments.skewness, moments.kurtosis)


@pytest.mark.parametrize("missing", [0, 32])
def test_missing_values_are_not_observations(missing):
    moments = describe(as_panel(X + [np.nan] * missing))
    assert (moments.observations[0], moments.nonzero[0]) == (8, 7)
    assert moments.sharpe[0] == pytest.approx(0.282038, abs=1e-6)
    assert probabilistic(moments)[0] == pytest.approx(0.770831, abs=1e-6)


def test_kurtosis_is_raw():
    moments = describe(as_panel([0.03, 0.01, 0.03, -0.01, 0.02, 0.04]))
    assert probabilistic(moments)[0] == pytest.approx(0.954417, abs=1e-6)


def test_sharpe_of_an_excess_series():
    assert describe(as_panel(np.array(X) - 0.05 / 252)).sharpe[0] == pytest.approx(0.2708, abs=5e-5)


@pytest.mark.parametrize("series", [[0.001] * 20, [0] * 20, [np.nan] * 20, [1] + [np.nan] * 19, [1e300, 0] * 10])
def test_a_degenerate_trial_has_no_ratios_and_leaves_the_others(series, noise):
    moments = describe(as_panel(np.column_stack([series, noise[:20, 0]])))
    assert np.isnan([moments.sharpe[0], moments.skewness[0], moments.newey_west_t[0]]).all()
    assert moments.sharpe[1] == pytest.approx(noise[:20, 0].mean() / noise[:20, 0].std(ddof=1))


def test_prices_are_told_from_returns(noise):
    assert describe(as_panel([0.90, 0.89, 0.88, 0.86, 0.85])).looks_like_prices.all()
    assert describe(as_panel(np.cumprod(1 + noise, axis=0))).looks_like_prices.all()
    assert not describe(as_panel(noise + 0.002)).looks_like_prices.any()


def test_moments_agree_with_scipy_and_statsmodels(family, remote):
    moments = describe(remote(family))
    for trial, column in enumerate(family.T):
        x = column[~np.isnan(column)]
        lags = int(moments.bandwidth[trial])
        fit = sm.OLS(x, np.ones(len(x))).fit(cov_type="HAC", cov_kwds={"maxlags": lags, "use_correction": False})
        expected = {
            "newey_west_t": fit.tvalues[0],
            "t": stats.ttest_1samp(x, 0).statistic,
            "skewness": stats.skew(x),
            "kurtosis": stats.kurtosis(x, fisher=False),
            "autocorrelation": sm.tsa.acf(x, nlags=1)[1],
            "minimum": x.min(),
            "maximum": x.max(),
        }
        assert {name: getattr(moments, name)[trial] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("mean", [0.002, 1e4])
def test_the_outline_equals_the_full_description(family, mean):
    panel = as_panel(family + mean)
    for name, values in vars(outline(panel)).items():
        np.testing.assert_allclose(values, getattr(describe(panel), name), rtol=1e-7)


def test_a_window_is_a_slice_of_rows(ragged, remote):
    windowed = describe(Window(remote(ragged), 100, 350))
    np.testing.assert_allclose(windowed.sharpe, describe(as_panel(ragged[100:350])).sharpe)
    with pytest.raises(InvalidError):
        Window(as_panel(ragged), 100, 404)


def test_participation_ratio_is_that_of_the_eigenvalues(noise):
    returns = noise + noise[:, :1]
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(returns.T))
    panel = as_panel(returns)
    assert participation_ratio(panel, describe(panel)) == pytest.approx(30**2 / (eigenvalues**2).sum())


@pytest.mark.skipif(not PREDICTORS.exists(), reason="the real predictors are not here")
def test_chen_and_zimmermann_t_statistics():
    def rows(name):
        with PREDICTORS.with_name(name).open(encoding="utf-8", errors="replace", newline="") as file:
            return list(csv.DictReader(file))

    months, published = rows("cz_returns.csv"), rows("cz_tstats.csv")
    signals = {row["Acronym"]: row for row in rows("cz_signals.csv")}

    def cut(name):
        first, last = signals[name]["SampleStartYear"], signals[name]["SampleEndYear"]
        return [float(m[name]) if first <= m["date"][:4] <= last and m[name] != "NA" else np.nan for m in months]

    t = describe(as_panel(np.transpose([cut(row["signalname"]) for row in published]))).t
    np.testing.assert_allclose(t, [float(row["tstat"]) for row in published], rtol=1e-6)
    assert [len(t), *((t > level).sum() for level in (2, 4, 6))] == [207, 183, 74, 26]
