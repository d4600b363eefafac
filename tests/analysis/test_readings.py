"""Appending data is charged for the information that it adds, and a walk-forward rule is judged by its picks."""

import pytest

from benchmarks.appending import YEARLY
from benchmarks.calibration import rates
from benchmarks.experiments import closed, grid_params
from benchmarks.nulls import SCALE, Null, gaussian
from benchmarks.paces import DAILY
from trialbook.record.entries import Retraction
from trialbook.server.drafts import Plan

YEAR = DAILY.per_year


def with_t(t, periods, trials=1, seed=0):
    """Noise with no mean at all, but for the first trial, whose mean is `t` standard errors."""
    returns = Null(gaussian, (periods, trials)).draw(seed)
    returns -= returns.mean(axis=0)
    returns[:, 0] += t * SCALE / periods**0.5
    return returns


def rerun_at(returns, lengths, **protocol):
    ledger = closed(0, returns[: lengths[0]], pace=DAILY, **protocol)
    for length in lengths:
        ledger.record(returns[:length], grid_params(returns.shape[1]))
    return ledger.judge()


@pytest.mark.parametrize(("trials", "t"), [(1, 2.35), (20, 3.35)])
def test_half_a_year_of_weekly_appends_to_ten_years_costs_little(trials, t):
    returns = with_t(t, 10 * YEAR + 130, trials)
    judgement = rerun_at(returns, range(10 * YEAR, len(returns) + 1, 5))
    assert len(judgement.family.own[0].series) == 27
    assert 0.005 < judgement.p < 0.015
    assert judgement.verdict == "significant"


def test_the_same_p_after_ten_appended_years_needs_a_holdout():
    judgement = rerun_at(with_t(2.35, 11 * YEAR), range(YEAR, 11 * YEAR + 1, YEAR))
    assert judgement.p < 0.015
    assert judgement.blocked_by == ["extended_until_significant"]


def test_a_rivals_earlier_lengths_are_charged_to_a_winner_posted_whole():
    returns = with_t(2.6, 11 * YEAR, 2)
    ledger = closed(0, returns[:YEAR, 1:], 2, pace=DAILY)
    for years in range(2, 12):
        ledger.record(returns[: years * YEAR, 1:], grid_params(1))
    ledger.record(returns[:, ::-1], grid_params(2))
    assert ledger.judge().blocked_by == ["extended_until_significant"]


def test_a_clear_edge_outlasts_any_number_of_appends_with_few_replicates():
    returns = with_t(9, 11 * YEAR, 20)
    assert rerun_at(returns, range(YEAR, 11 * YEAR + 1, YEAR // 4), replicates=999).verdict == "significant"


def test_noise_that_passes_at_some_length_is_seldom_significant():
    # A true 10% passes more than 6 of 20 once in 400.
    assert rates("appended", "20 trials, from three years of months", 20)["ever significant"] <= 30


def test_appended_years_are_charged_to_a_walk_though_its_window_moves_on():
    returns = with_t(2.4, 8 * YEAR)
    assert rerun_at(returns, [8 * YEAR], rule=YEARLY, replicates=999).verdict == "significant"
    yearly = rerun_at(returns, range(YEAR, 8 * YEAR + 1, YEAR), rule=YEARLY, replicates=999)
    assert yearly.blocked_by == ["extended_until_significant"]


def test_the_joined_picks_find_an_edge_that_one_training_year_cannot():
    assert rates("walk-forward", "5 trials, one of Sharpe 1.5", 10)["significant"] >= 60


def walking(returns, counted=0):
    return closed(0, returns, counted, pace=DAILY, rule=YEARLY, replicates=999)


def test_a_lucky_last_window_does_not_pass_a_walk():
    returns = with_t(0, 6 * YEAR + 60, 5)
    returns[-YEAR:, 3] += 0.004
    judgement = walking(returns).judge()
    assert judgement.inference.stepdown[judgement.inference.winner] < 0.01
    assert (judgement.test, judgement.verdict) == ("walk_forward", "not_significant")


def test_before_any_pick_is_held_the_training_window_decides():
    judgement = walking(with_t(5, YEAR + 12, 5)).judge()
    assert (judgement.test, judgement.verdict) == ("romano_wolf", "significant")


def test_each_candidate_that_the_rule_never_saw_is_a_chance():
    returns = with_t(5, 6 * YEAR, 5)
    assert walking(returns, counted=8).judge().p == pytest.approx(4 * walking(returns).judge().p)


def test_retracting_the_picks_that_lost_does_not_flatter_a_walk():
    ledger = walking(with_t(3.6, 6 * YEAR, 12))
    before = ledger.judge().p
    ledger.write(lambda _: Plan([Retraction(search="s", key=str(key), reason="it lost") for key in range(1, 12)]))
    after = ledger.judge()
    assert after.walk.chances * after.walk.test.p_value < 0.05 < after.p == before
