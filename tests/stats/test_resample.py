import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats import as_panel, describe, joint_test, romano_wolf
from trialbook.stats.bootstrap.blocks import block_edges, block_sums
from trialbook.stats.bootstrap.replicates import Design, multinomial_counts


def plain_replicates(returns, blocks, design):
    """Replicates x trials, by laying out each replicate's blocks and taking Student's t."""
    pieces = [returns[start:stop] for start, stop in pairwise(block_edges(len(returns), blocks))]
    sums = np.array([np.where(np.isnan(piece).all(axis=0), np.nan, np.nansum(piece, axis=0)) for piece in pieces])
    sums -= np.nanmean(sums, axis=0)
    samples = [np.repeat(sums, counts.astype(int), axis=0) for counts in multinomial_counts(design, blocks)]
    sizes = (~np.isnan(samples)).sum(axis=1)
    return np.nanmean(samples, axis=1) / np.nanstd(samples, axis=1, ddof=1) * np.sqrt(sizes)


@pytest.mark.parametrize("two_sided", [False, True])
def test_the_stepdown_equals_a_plain_loop(family, two_sided):
    returns = family + np.linspace(-0.002, 0.002, 30)
    panel, design = as_panel(returns), Design(5, 499)
    found = joint_test(panel, describe(panel), 29, 30, 499, 5, two_sided=two_sided)
    plain = plain_replicates(returns, found.geometry.blocks, design)
    fast = design.replicate_t(block_sums(panel.values, found.geometry.blocks))
    np.testing.assert_allclose(fast.T, plain, rtol=1e-3, atol=1e-4)
    plain, t = np.abs(plain) if two_sided else plain, found.statistic
    raw = np.array([(1 + (plain[:, t <= each].max(axis=1) >= each).sum()) / 500 for each in t])
    np.testing.assert_allclose(found.adjusted_p, [raw[t >= each].max() for each in t])
    poor = np.where(t < -np.sqrt(2 * np.log(np.log(403))), t, 0)
    assert found.spa_p == (1 + ((plain + poor).max(axis=1) >= t.max()).sum()) / 500


def test_the_statistic_is_the_t_of_block_sums(noise):
    returns = noise[:400, 0] - 0.5 * noise[1:401, 0]
    found = romano_wolf(returns, 99, block_length=10)
    assert found.statistic[0] == pytest.approx(stats.ttest_1samp(returns.reshape(40, 10).sum(axis=1), 0)[0])


def test_tiles_and_workers_change_nothing(family, remote):
    family[:, 5] += 0.002
    whole = joint_test(as_panel(family), describe(as_panel(family)), 5, 50, 999)
    panel = remote(family)
    tiled = joint_test(panel, describe(panel), 5, 50, 999)
    np.testing.assert_array_equal(tiled.maxima, whole.maxima)
    np.testing.assert_allclose(tiled.adjusted_p, whole.adjusted_p, rtol=1e-9)
    assert (tiled.spa_p, tiled.cutoff) == pytest.approx((whole.spa_p, whole.cutoff))


def test_a_large_family_is_read_twice(remote):
    panel = remote(np.random.default_rng(0).normal(size=(60, 2000)))
    moments = describe(panel)
    panel.read = 0
    joint_test(panel, moments, 0, 2000, 19)
    assert panel.read < 2.1 * panel.trials


def test_replicates_do_not_depend_on_the_order_of_summation(family, monkeypatch):
    sums, design = block_sums(family.T, 100), Design(0, 999)
    forwards = design.replicate_t(sums)
    backwards = np.ascontiguousarray(multinomial_counts(design, 100)[:, ::-1])
    monkeypatch.setattr("trialbook.stats.bootstrap.replicates.multinomial_counts", lambda *_: backwards)
    np.testing.assert_array_equal(design.replicate_t(sums[:, ::-1]), forwards)


def test_draws_come_from_the_raw_stream():
    words = [int(word) for word in np.random.PCG64([0, 7]).random_raw(10)]
    drawn = [(half * 20) >> 32 for word in words for half in (word & 0xFFFFFFFF, word >> 32)]
    np.testing.assert_array_equal(multinomial_counts(Design(7, 3), 20)[0], np.bincount(drawn, minlength=20))


def test_every_trial_can_be_rejected(noise):
    assert (romano_wolf(noise + 0.01, 999).adjusted_p == 1 / 1000).all()


def test_losers_and_a_trial_that_never_trades(noise):
    returns = noise - 0.003
    returns[:, 0] = 0
    assert romano_wolf(returns, 999).adjusted_p.min() > 0.5


def test_data_frames_are_accepted(ragged):
    expected = romano_wolf(ragged, 99).adjusted_p
    for frame in pd.DataFrame(ragged), pl.DataFrame(ragged).fill_nan(None):
        np.testing.assert_allclose(romano_wolf(frame, 99).adjusted_p, expected)


def test_block_length_follows_dependence_and_can_only_be_raised(noise):
    def length(returns, floor=None):
        return romano_wolf(returns, 9, floor).geometry.block_length

    assert length(noise, 1) == length(noise) < 12 == length(noise, 12)
    assert length(noise[1:] + noise[:-1]) > 12
    assert length(noise, 400) == 403 // 20


@pytest.mark.parametrize(
    "change",
    [
        {"returns": [[1, np.inf]]},
        {"returns": [["a"]]},
        {"returns": []},
        {"returns": np.zeros((2, 2, 2))},
        {"reps": 0},
        {"seed": -1},
        {"block_length": 2.5},
    ],
)
def test_bad_input_names_its_field(noise, change):
    with pytest.raises(InvalidError) as raised:
        romano_wolf(**{"returns": noise} | change)
    assert raised.value.field in change


def test_nothing_to_resample(noise):
    for returns in noise[:10], np.ones((50, 2)):
        with pytest.raises(UnavailableError):
            romano_wolf(returns)


def test_importing_leaves_out_slow_modules():
    code = "import sys, trialbook.stats; sys.exit(any(m in sys.modules for m in ('scipy.stats', 'pandas')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
