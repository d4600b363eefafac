from itertools import combinations

import numpy as np
import pytest
from phacker.cscv import cscv as phacker_cscv
from scipy.stats import rankdata

from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats import as_panel, cscv, pbo


def plain_splits(returns, blocks, two_sided):
    pieces, present = np.array_split(returns, blocks), (~np.isnan(returns)).sum(axis=0)
    for chosen in combinations(range(blocks), blocks // 2):
        halves = [np.vstack([p for i, p in enumerate(pieces) if (i in chosen) == side]) for side in (True, False)]
        ranked = np.all([(~np.isnan(half)).sum(axis=0) >= present / 10 for half in halves], axis=0)
        inside, outside = (np.nanmean(h[:, ranked], 0) / np.nanstd(h[:, ranked], 0, ddof=1) for h in halves)
        best = np.argmax(np.abs(inside) if two_sided else inside)
        sign = np.sign(inside[best]) if two_sided else 1
        rank = rankdata(sign * outside)[best] / (len(outside) + 1)
        yield np.log(rank / (1 - rank)), sign * inside[best], sign * outside[best]


@pytest.mark.parametrize("two_sided", [False, True])
def test_equals_a_plain_loop(family, remote, two_sided):
    logits, inside, outside = np.transpose(list(plain_splits(family, 8, two_sided)))
    found = cscv(remote(family), 8, two_sided=two_sided)
    for fast, plain in (found.logits, logits), (found.in_sample, inside), (found.out_of_sample, outside):
        np.testing.assert_allclose(np.sort(fast), np.sort(plain), atol=1e-9)
    assert (found.probability, found.probability_of_loss) == (np.mean(logits <= 0), np.mean(outside < 0))
    assert found.degradation == pytest.approx(np.polyfit(inside, outside, 1)[0])


@pytest.mark.parametrize(("trials", "tolerance"), [(31, 0), (400, 3 / 12870)])
def test_agrees_with_phacker(trials, tolerance):
    returns = np.random.default_rng(trials).normal(0, 0.01, (320, trials))
    found = pbo(returns)
    assert found.splits == 12870
    assert found.probability == pytest.approx(phacker_cscv(returns, 16)[0], abs=tolerance)


def test_sensitivity_is_the_result_for_other_partitions(family):
    assert dict(pbo(family).sensitivity) == {blocks: pbo(family, blocks).probability for blocks in (8, 10)}


def test_copies_of_a_clear_winner(noise):
    found = pbo(np.column_stack([noise[:, 0] + 0.01] * 3 + [noise[:, 1]]))
    assert found.probability == 0
    np.testing.assert_allclose(found.logits, np.log(3 / 2))


@pytest.mark.parametrize("copies", [1, 4, 301])
def test_identical_trials_cannot_be_ranked(noise, copies):
    with pytest.raises(UnavailableError):
        pbo(np.tile(noise[:, :1], copies))


def test_degenerate_trials_are_left_out(noise):
    found = pbo(np.column_stack([np.full(403, 0.001), np.zeros(403), np.full(403, np.nan), noise]), 8)
    assert (found.trials, found.probability) == (30, pbo(noise, 8).probability)


def test_bad_partitions(noise):
    for blocks in 0, 7, 64:
        with pytest.raises(InvalidError):
            pbo(noise, blocks)
    with pytest.raises(UnavailableError):
        cscv(as_panel(noise[:31]))
