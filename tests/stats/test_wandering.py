from functools import partial

import numpy as np
import pytest
from scipy import fft, linalg

from benchmarks.nulls import Null, drifting, gaussian, long_memory
from trialbook.stats import as_panel
from trialbook.stats.bootstrap.wandering import DRIFT, FORGETTING, HURST, Wandering, _spectra, weigh_wandering

PERIODS = 600
MODELS = len(HURST) + len(DRIFT)


def weighed(returns, block_length=5):
    return weigh_wandering(as_panel(returns), np.arange(returns.shape[1]), block_length)


def covariance(model, periods):
    """Of single periods, from the textbook autocovariances, for a record of PERIODS."""
    lags = np.arange(periods)
    if model < len(HURST):
        power = 2 * HURST[model]
        return linalg.toeplitz(((lags + 1) ** power - 2 * lags**power + np.abs(lags - 1) ** power) / 2)
    rate, drift = FORGETTING[model - len(HURST)] / PERIODS, DRIFT[model - len(HURST)]
    return np.eye(periods) + linalg.toeplitz(drift * rate / 2 * np.exp(-rate * lags))


@pytest.mark.parametrize("model", [0, 3, 7, 10, 12, 20, 31])
def test_the_closed_forms_match_sums_of_the_covariance_matrix(model):
    later, blocks = 200, 20
    matrix, wandering = covariance(model, PERIODS + later), Wandering(np.zeros(MODELS))

    def shown(size):
        return (blocks**2 * matrix[: size // blocks, : size // blocks].sum() - matrix[:size, :size].sum()) / (
            blocks - 1
        )

    record, both = matrix[:PERIODS, :PERIODS].sum(), matrix[:PERIODS, PERIODS:].sum()
    assert wandering.understatement(blocks)[model] == pytest.approx(record / shown(PERIODS), rel=0.01)
    fresh = matrix[:later, :later].sum() - both**2 / record
    expected = (3 - both / record * 4) * np.sqrt(shown(later) / fresh)
    assert wandering.later_t(3, blocks, later / PERIODS, 4)[model] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("model", [3, 7, 12, 20, 29, 31])
def test_each_spectrum_is_the_variance_of_the_cosine_transforms(model):
    cosines = fft.dct(np.eye(PERIODS), norm="ortho", axis=0)[1:9]
    expected = np.diag(cosines @ covariance(model, PERIODS) @ cosines.T)
    per_record = PERIODS ** (2 * HURST[model] - 1) if model < len(HURST) else 1
    assert _spectra()[model, :8] == pytest.approx(expected / per_record, rel=0.001)


def test_a_familys_hurst_exponent_is_found():
    found = weighed(Null(partial(long_memory, d=0.2), (2000, 30)).draw(0))
    assert found.chances[np.flatnonzero(np.isclose(HURST, 0.7))[0]] > 0.9


def test_a_drifting_family_is_told_from_white_noise():
    assert weighed(Null(drifting, (1000, 20)).draw(0)).chances.sum() > 0.99
    assert weighed(Null(gaussian, (1000, 20)).draw(0)).chances.sum() < 0.1


def test_neither_an_edge_nor_units_are_evidence():
    returns = Null(gaussian, (121, 3)).draw(0)
    assert weighed(100 * returns + 5, 3).chances == pytest.approx(weighed(returns, 3).chances)


def test_copies_of_one_series_add_no_evidence():
    series = Null(drifting, (1000, 1)).draw(1)
    assert weighed(np.tile(series, 30)).chances.sum() == pytest.approx(weighed(series).chances.sum(), rel=0.2)


def test_series_that_are_ragged_short_or_constant_do_no_harm(ragged):
    ragged[3:, 5], ragged[:, 6] = np.nan, 0.0
    assert 0 < weighed(ragged).chances.sum() < 0.2
