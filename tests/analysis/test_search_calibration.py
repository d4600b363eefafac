"""A search's own calibration and sensitivity, as its report gives them."""

from functools import partial

import pytest
from pydantic import TypeAdapter, ValidationError

from benchmarks.experiments import closed
from benchmarks.nulls import Null, gaussian
from benchmarks.paces import DAILY, MONTHLY
from trialbook import stats
from trialbook.analysis.report.description import describe
from trialbook.schema.reports import Extra


@pytest.fixture(autouse=True)
def few_repetitions(monkeypatch):
    monkeypatch.setattr(stats, "calibrate", partial(stats.calibrate, repetitions=6))


def calibrated(periods, pace, sharpe, counted=0, **protocol):
    ledger = closed(0, Null(gaussian, (periods, 3)).draw(0), counted, pace=pace, replicates=999, **protocol)
    return describe(ledger.judge(), [f"calibration:{sharpe}"]).statistics.calibration


@pytest.mark.parametrize("protocol", [{}, {"test": "holm"}, {"direction": "less"}, {"direction": "two_sided"}], ids=str)
def test_a_large_edge_is_always_located(protocol):
    found = calibrated(120, MONTHLY, 3, **protocol)
    assert (found.location_rate, found.annual_sharpe) == (1, 3)
    assert found.effect == pytest.approx(3 * 10**0.5, rel=0.2)


@pytest.mark.parametrize("test", ["romano_wolf", "holm"])
def test_a_doubt_that_would_hold_the_verdict_back_holds_the_calibration_back(test):
    found = calibrated(100, DAILY, 20, test=test)
    assert (found.detection_rate, found.detectable_annual_sharpe) == (0, None)


def test_candidates_that_were_not_run_are_counted():
    assert calibrated(1000, DAILY, 1.5, counted=10**5).location_rate < calibrated(1000, DAILY, 1.5).location_rate


def test_a_walk_is_calibrated_by_its_joined_picks():
    found = calibrated(72, MONTHLY, 4, rule={"walk_forward": {"train_days": 730, "step_days": 365}})
    assert (found.test, found.location_rate) == ("walk_forward", 1)


@pytest.mark.parametrize(
    "extra", ["calibration:0", "calibration:-1", "calibration:x", "calibration:1e9", "procedure:1"]
)
def test_the_planted_edge_is_a_positive_number(extra):
    with pytest.raises(ValidationError):
        TypeAdapter(Extra).validate_python(extra)


def test_sensitivity_surrounds_the_settings_that_the_data_chose():
    returns = Null(gaussian, (1000, 10)).draw(0)
    returns[:, 0] += 0.0009
    statistics = describe(closed(0, returns).judge()).statistics
    found = statistics.sensitivity
    at_length = next(setting for setting in found.block_lengths if setting.periods == found.block_length)
    at_bandwidth = next(setting for setting in found.bandwidths if setting.periods == found.bandwidth)
    assert found.block_lengths[0].periods < found.block_length < found.block_lengths[-1].periods
    assert at_length.adjusted_p == pytest.approx(statistics.romano_wolf.adjusted_p, rel=0.4)
    assert at_bandwidth.t_statistic == pytest.approx(statistics.newey_west.t_statistic)
    assert found.lowest_p <= at_length.adjusted_p <= found.highest_p
