import numpy as np
import pytest

from trialbook.errors import UnavailableError
from trialbook.stats import as_panel, calibrate, describe, gaussian_cutoff


def test_the_joint_test_on_a_family_whose_own_edge_is_removed(noise):
    panel = as_panel(noise + 0.01)
    found = calibrate(panel, describe(panel), 30, repetitions=60, annual_sharpe=2.4)
    assert found.null_rate < 0.17
    assert 0.25 < found.location_rate <= found.detection_rate < 0.75
    assert found.detectable_effect == pytest.approx(gaussian_cutoff(30) + 0.84, abs=0.7)
    assert found.effect == pytest.approx(2.4 * np.sqrt(403 / 252), rel=0.1)
    assert found.detectable_annual_sharpe == pytest.approx(2.4 * found.detectable_effect / found.effect)
    assert found.location_error == pytest.approx(
        np.sqrt(found.location_rate * (1 - found.location_rate) / 60), rel=0.05
    )


def test_a_naive_test_is_exposed(noise):
    def naive(panel, trials, seed):
        t = describe(panel).t
        return int(t.argmax()) if t.max() > 1.645 else None

    panel = as_panel(noise)
    assert calibrate(panel, describe(panel), 30, decide=naive).null_rate == pytest.approx(1 - 0.95**30, abs=0.1)


def test_a_test_that_never_passes_detects_no_effect(ragged):
    panel = as_panel(ragged)
    found = calibrate(panel, describe(panel), 30, repetitions=4, decide=lambda *_: None)
    assert found.detectable_effect is found.detectable_annual_sharpe is None
    assert found.null_rate == 0 < found.null_error


def test_a_family_too_short_to_calibrate(noise):
    panel = as_panel(noise[:10])
    with pytest.raises(UnavailableError):
        calibrate(panel, describe(panel), 30)
