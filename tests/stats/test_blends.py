import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.nulls import NULLS, Null, crashes, gaussian, skewed
from trialbook.stats import Bound, Step, as_panel, describe, joint_test
from trialbook.stats.bootstrap.replicates import Design
from trialbook.stats.selection.blends import blend_test, mean_of, pooled_t
from trialbook.stats.selection.layout import choose_layout
from trialbook.stats.selection.reruns import replicate_winners


def best(returns, keep, counted=None, seed=0):
    panel = as_panel(returns)
    moments = describe(panel)
    members = np.argsort(-moments.sharpe)[:keep]
    last = joint_test(panel, moments, int(members[0]), panel.trials, reps=19)
    return blend_test(panel, [Step(keep=keep)], members, last, counted or panel.trials, reps=199, seed=seed)


def test_the_mean_is_of_those_present(remote):
    returns = np.array([[1, 3, 9], [np.nan, 2, 9], [np.nan, np.nan, 9]])
    np.testing.assert_array_equal(mean_of(remote(returns), np.array([0, 1])), [2, 2, np.nan])


def test_replicates_equal_a_plain_loop(noise):
    steps = [Step(0, 400, bounds=(Bound("sharpe", 0.09),), keep=3)]
    layout, centred, plain = choose_layout(steps, 4, 1), noise[:400] - noise[:400].mean(axis=0), []
    for drawn in layout.draw(Design(3, 40).bits(1), 40):
        blocks = centred.reshape(100, 4, -1)[drawn]
        sharpes = blocks.mean(axis=(0, 1)) / blocks.std(axis=(0, 1), ddof=1)
        kept = [trial for trial in np.argsort(-sharpes)[:3] if sharpes[trial] >= 0.09]
        sums = blocks.sum(axis=1)[:, kept]
        plain.append(sums.sum() / np.sqrt(100 * sums.var(axis=0, ddof=1).sum()) if kept else -np.inf)
    assert np.isinf(plain).any()
    np.testing.assert_allclose(replicate_winners(as_panel(noise), np.arange(30), steps, 4, 1, 40, 3, pooled_t), plain)


@pytest.mark.parametrize(("process", "keep"), [(gaussian, 5), (gaussian, 20), (skewed, 5), (crashes, 5)])
def test_it_holds_its_size(process, keep):
    runs = [best(Null(process, (250, 60)).draw(seed), keep, seed=seed) for seed in range(50)]
    assert np.mean([run.statistic for run in runs]) > 3.5
    assert sum(run.p_value <= 0.05 for run in runs) <= 6


def test_wandering_is_doubted_where_it_makes_noise_pass():
    family = replace(NULLS["long memory 0.1"], shape=(250, 100))
    passes = [run for seed in range(20) if (run := best(family.draw(seed), 5, seed=seed)).p_value <= 0.05]
    assert len(passes) > 5
    assert sum(run.wandering_p <= 0.05 for run in passes) <= 2


def test_it_finds_five_edges_that_are_each_too_small(noise):
    noise -= noise.mean(axis=0)
    noise[:, :5] += 2.5 * noise[:, :5].std(axis=0) / len(noise) ** 0.5
    panel = as_panel(noise)
    assert best(noise, 5).p_value < 0.02 < 0.05 < joint_test(panel, describe(panel), 0, 30).adjusted_p[0]


def test_trials_outside_multiply_p_by_the_sets_that_they_allow(noise):
    noise[:, :5] += 0.002
    factor = math.comb(45, 5) / math.comb(30, 5)
    assert best(noise, 5, counted=45).p_value == pytest.approx(factor * best(noise, 5).p_value)
    assert best(noise, 5, counted=1e300).p_value == 1
