from functools import partial

import numpy as np
import pytest

from benchmarks import worlds
from benchmarks.worth import draws, errors
from trialbook import stats
from trialbook.errors import InvalidError, UnavailableError
from trialbook.stats.moments import outline
from trialbook.stats.worth.entrants import SURVEYED, Stated, from_series
from trialbook.stats.worth.innovations import innovations_of
from trialbook.stats.worth.net import Chosen, Rivals, net_of_selection

WORLDS = worlds.SEVEN | worlds.OTHERS | worlds.LARGE


def draw(name, seed=0, per_year=252):
    return WORLDS[name](np.random.default_rng(seed), per_year)


def innovations(returns, winner, adaptive=True):
    panel = stats.as_panel(returns)
    sketch = outline(panel)
    return innovations_of(from_series(panel, sketch, np.array([winner]), sketch.sd[winner], adaptive, 0), adaptive)


@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("All 0", -0.1, 0.3),
        ("All 0.8", -0.1, 0.3),
        ("One 3", -0.4, 0.3),
        ("A 60-step hill climb on noise", -0.1, 0.4),
        ("The mean of the best 5 of 200, all 0", -0.1, 0.4),
        ("All 0.8, ragged", -0.1, 0.4),
        ("All 0, but 25 that lose 1 to 6", -0.1, 0.3),
        ("All 0, AR(1) 0.6", -0.1, 0.6),
        ("All 0, only the best of 200 kept", -0.1, 0.45),
    ],
)
def test_the_luck_comes_off(name, least, most):
    *_, bias, covered = np.mean(list(map(errors, draws(name, WORLDS[name], 252, 12, seed=9))), axis=0)
    assert least < bias < most
    assert covered > 0.7


@pytest.mark.parametrize(
    ("world", "least", "most"),
    [
        (partial(worlds.hill_climb, steps=600), -0.7, 0.7),
        (partial(worlds.ensemble, trials=1000), -0.5, 0.5),
        (worlds.late_idea, 1.5, 4.0),
    ],
)
def test_an_open_family_too_large_to_survey(world, least, most):
    drawn = world(np.random.default_rng(1), 252)
    assert least < stats.net_sharpe(drawn.returns, 252, drawn.winner, adaptive=True).estimate < most


def test_a_blend_of_hundreds_of_lucky_trials_is_no_discovery():
    noise = np.random.default_rng(0).standard_normal((1260, 1000))
    returns = np.column_stack([noise, noise[:, noise.mean(axis=0) > 0].mean(axis=1)])
    assert worlds.sharpes(returns)[-1] * 252**0.5 > 7
    assert stats.net_sharpe(returns, 252, adaptive=True).estimate < 0.5


def test_a_climbs_innovations_are_standard_normal_and_add_up_to_its_winner():
    values = []
    for seed in range(15):
        drawn = draw("A 60-step hill climb on noise", seed)
        found = innovations(drawn.returns, drawn.winner)
        assert found.weight @ found.value == pytest.approx(worlds.sharpes(drawn.returns)[drawn.winner])
        values.extend(found.value)
    assert (np.mean(values), np.std(values)) == pytest.approx((0, 1), abs=0.1)


def test_the_work_is_bounded():
    returns = np.random.default_rng(0).standard_normal((300, 5000))
    assert len(innovations(returns, 1234, adaptive=False).value) <= SURVEYED + 1


@pytest.mark.parametrize("copies", [1, 30])
def test_one_trial_keeps_its_sharpe_ratio_and_its_textbook_interval(copies):
    series = np.random.default_rng(3).standard_normal(2520) + 0.06
    found, sharpe = stats.net_sharpe(np.tile(series, (copies, 1)).T, 252), worlds.sharpes(series) * 252**0.5
    assert found.estimate == pytest.approx(sharpe)
    assert (sharpe - found.low, found.high - sharpe) == pytest.approx((1.645 / 10**0.5,) * 2, rel=0.03)


def test_neither_leverage_nor_copies_of_the_winner_move_it():
    drawn = draw("Ten 1.0")
    plain = stats.net_sharpe(drawn.returns, 252)
    assert vars(stats.net_sharpe(drawn.returns * np.arange(1, 101), 252)) == pytest.approx(vars(plain))
    padded = np.hstack([drawn.returns, np.tile(drawn.returns[:, [drawn.winner]], 50)])
    assert stats.net_sharpe(padded, 252).estimate == pytest.approx(plain.estimate, abs=0.1)


def test_a_sweep_over_costs_does_not_make_luck_look_small():
    random = np.random.default_rng(0)
    ideas = random.standard_normal((1260, 30))
    sweep = np.hstack([ideas - cost * (random.random(ideas.shape) < 0.2) for cost in (0, 0.05, 0.1)])
    assert stats.net_sharpe(sweep, 252).estimate < 0.4 < worlds.sharpes(sweep).max() * 252**0.5 / 1.5


def test_it_never_raises_a_losing_winner():
    returns = draw("All 0, correlation 0.9").returns - 0.1
    assert stats.net_sharpe(returns, 252).estimate <= worlds.sharpes(returns).max() * 252**0.5 + 1e-12


@pytest.mark.parametrize("name", ["All 0.8", "One 3", "All 0.8, correlation 0.9"])
def test_summaries_say_about_what_the_series_do(name):
    drawn = draw(name)
    sharpes = worlds.sharpes(drawn.returns)
    pick = Chosen(sharpes.max(), 1260, np.empty(0, np.intp), summary=drawn.winner)
    stated = net_of_selection(pick, Rivals(None, Stated(sharpes, np.full(100, 1260.0)))).scaled(252**0.5)
    assert vars(stated) == pytest.approx(vars(stats.net_sharpe(drawn.returns, 252)), abs=0.3)


def test_summaries_of_a_climb_cannot_vouch_for_it():
    drawn = draw("A 60-step hill climb on noise")
    sharpes = worlds.sharpes(drawn.returns)
    rivals = Rivals(None, Stated(sharpes, np.full(60, 1260.0)), adaptive=True)
    found = net_of_selection(Chosen(sharpes.max(), 1260, np.empty(0, np.intp), summary=drawn.winner), rivals)
    assert found.scaled(252**0.5).estimate < 0.4


def test_counted_trials_that_were_never_the_best_change_little():
    returns = draw("All 0.8").returns
    alone, among_many = stats.net_sharpe(returns, 252), stats.net_sharpe(returns, 252, counted=10**400)
    assert among_many.estimate == pytest.approx(alone.estimate, abs=0.15)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_family_gets_an_ordered_finite_answer(seed):
    random = np.random.default_rng(seed)
    returns = random.standard_t(3, (random.choice([3, 5, 12, 40]), random.choice([1, 2, 7, 90])))
    returns = (returns.cumsum(axis=0) if seed % 5 == 0 else returns) + random.choice([-30, 0, 0.5, 30])
    returns[3:][random.random(returns[3:].shape) < seed % 3 / 3] = np.nan
    found = stats.net_sharpe(returns, counted=returns.shape[1] + seed % 4 * 1000, adaptive=bool(seed % 2))
    assert -np.inf < found.low <= found.estimate <= found.high < np.inf


def test_bad_input_names_its_cause():
    returns = np.column_stack([np.ones(50), np.arange(50.0)])
    with pytest.raises(UnavailableError, match="does not vary"):
        stats.net_sharpe(returns, winner=0)
    for wrong in ({"winner": 2}, {"counted": 1}, {"periods_per_year": 0}):
        with pytest.raises(InvalidError):
            stats.net_sharpe(returns, **wrong)
