import numpy as np
import pytest

from benchmarks.nulls import Null, crashes
from trialbook.stats.bootstrap.losses import Ordinary, chance_of_missing, with_rivals_losses, worst_losses


def test_rare_losses_and_idle_days_do_not_move_the_ordinary_level():
    returns = Null(crashes, (20_000, 1)).draw(0)[:, 0]
    idle = np.where(np.arange(len(returns)) % 3, 0, returns)
    assert [Ordinary.of(series).level for series in (returns, 50 * returns, idle)] == pytest.approx([1] * 3, abs=0.07)


@pytest.mark.parametrize("series", [[], [0.01] * 30, [0.0] * 30 + [0.01, -0.02], [np.nan] * 30])
def test_a_series_with_no_ordinary_spread(series):
    assert Ordinary.of(np.array(series)) is None
    assert worst_losses(np.array([series]), 1.0) == [0]
    assert len(with_rivals_losses(np.array(series), [np.arange(50.0)])) == 0


def test_the_chance_of_missing_is_that_of_the_losses_that_would_cancel_the_gains():
    returns = Null(lambda random, shape: crashes(random, shape, rate=0.005), (4000, 1)).draw(0)[:, 0]
    loss = worst_losses(returns[None], 1.0)[0]
    assert chance_of_missing(returns[returns > -0.01][:400], loss) == pytest.approx(0.995**400, rel=0.3)
    assert worst_losses(-returns[None], -1.0)[0] == loss
