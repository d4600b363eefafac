from functools import partial

import numpy as np
import pytest
from scipy import stats

from benchmarks.nulls import Null, autoregressive
from trialbook.stats import as_panel, describe
from trialbook.stats.bootstrap.sensitivity import by_bandwidth, by_block_length


def test_each_length_gives_the_t_test_of_its_block_sums(noise):
    series = noise[:400, 0] + 0.001
    found = by_block_length(series, 100)
    assert [setting.periods for setting in found] == [1, 2, 4, 8, 16, 33]
    for setting in found[:-1]:
        expected = stats.ttest_1samp(series.reshape(-1, setting.periods).sum(axis=1), 0, alternative="greater")
        assert (setting.t, setting.p_value) == pytest.approx((expected.statistic, expected.pvalue))


def test_bandwidths_run_from_no_lags_through_the_chosen_one(ragged):
    moments = describe(as_panel(ragged[:, 20]))
    found = {setting.periods: setting.t for setting in by_bandwidth(ragged[:, 20], int(moments.bandwidth[0]))}
    assert found[moments.bandwidth[0]] == pytest.approx(moments.newey_west_t[0])
    assert found[0] == pytest.approx(moments.t[0], rel=0.01)


def test_persistent_returns_show_a_falling_t():
    series = Null(partial(autoregressive, rho=0.8), (2000, 1)).draw(0)[:, 0] + 0.003
    for settings in (by_block_length(series, 250), by_bandwidth(series, 7)):
        assert settings[0].t > 1.5 * settings[-1].t > 0


def test_too_few_blocks_are_left_out():
    assert max(setting.periods for setting in by_block_length(np.sin(np.arange(40.0)), 20)) == 4
