"""Claims, where they meet sides, retractions and one another."""

from dataclasses import replace

import pandas as pd
import pytest

import trialbook
from benchmarks.nulls import NULLS
from tests.following import Desk, returns
from tests.ledgers import days, grid, trial
from tests.looks import DEVELOPMENT, SEALED, chosen, claimed, look, post, seal, with_sharpe
from trialbook.analysis.holdouts import twins
from trialbook.analysis.method import versions


def test_a_confirmed_loss_does_not_confirm_the_same_series_as_a_gain(api):
    losing = chosen(api, sharpe=-3, direction="two_sided")
    seal(api)
    assert post(api, look(api, losing), with_sharpe(-3, len(SEALED), 1))["verdict"] == "confirmed"
    assert chosen(api, "again", sharpe=-3)["verdict"] == "not_significant"


def test_a_two_sided_winner_is_tested_on_the_side_that_its_last_window_took(api):
    rule = {"stages": [{"window": {"start": DEVELOPMENT[300], "end": DEVELOPMENT[-1]}, "keep": 1}]}
    api.open(direction="two_sided", rule=rule, replicates=999)
    api.record([trial(0, [*with_sharpe(-4, 300), *with_sharpe(4, 200, 1)])])
    selection = api.select()
    assert selection["report"]["side"] == "greater"
    assert api.write("/forward-tests", {"selection": selection["id"]})["side"] == "greater"
    seal(api)
    assert post(api, look(api, selection), with_sharpe(-3, len(SEALED), 1))["verdict"] == "not_confirmed"


def test_a_retracted_picks_pass_helps_no_other_claim(api):
    claimed(api, "a", 5, 1)
    api.write("/searches/a/retractions", {"key": "t0", "reason": "a bug"})
    (tested,) = claimed(api, "b", 2.5, 2)["test"]["trials"]
    assert tested["adjusted_p"] == pytest.approx(2 * 1.5 * tested["p_value"])
    assert [claim["retracted"] for claim in api.read("/claims")["items"]] == [True, False]


def test_a_selection_whose_bug_was_fixed_by_a_rerun_helps_no_other_family(api):
    chosen(api, "a", "a", sharpe=6, space=grid(1))
    alone = chosen(api, "b", "b", seed=1, space=grid(1))["report"]["decision"]
    assert alone["project_p"] == pytest.approx(alone["primary_p"])
    api.record([trial(0, with_sharpe(0.3, 500, 2), attempt=2)], "a")
    assert api.report("b")["decision"]["project_p"] == pytest.approx(2 * alone["primary_p"])


@pytest.mark.parametrize(("alpha", "counts"), [(0.05, False), (0.5, True)])
def test_a_pass_at_a_looser_alpha_buys_no_free_forward_test(api, alpha, counts):
    (claim,) = claimed(api, "a", 3, 1, alpha=alpha)["claims"]
    assert api.write("/forward-tests", {"selection": claim["selection"]})["counts"] == counts


def test_ending_a_look_early_does_not_escape_the_familys_long_memory(api):
    family, results, dates = NULLS["long memory 0.3"].draw(0)[:, :20].T, with_sharpe(7, 300), days(1400)[1000:]
    api.open(replicates=999)
    api.record_all(family)
    seal(api, start=dates[0], end=dates[-1])
    selection = api.select()
    key = selection["selected"][0]["key"]
    body = {"dates": dates[:300], "trials": [{"key": key, "values": results.tolist()}], "ended": "enough"}
    (claim,) = api.write(f"/exposures/{look(api, selection)['id']}/results", body)["claims"]
    alone = trialbook.stats.forward_test(results, family[int(key[1:])], chances=20).p_values[-1]
    assert claim["p_value"] > 2 * alone


def test_ruin_ends_a_forward_test_whose_backtest_once_doubled(served, book):
    desk, development = Desk.at(served, book), returns(1040, 2, seed=99, start="2016-01-04")
    development.iloc[5] = 1.2
    lost = pd.Series([-1.0], pd.DatetimeIndex(["2020-01-06"]))
    assert desk.post(desk.follow(development=development), lost).verdict == "decayed"


def test_parting_two_datasets_clears_no_leak_of_a_pick_into_the_others_holdout(api):
    for name in ("a", "b"):
        api.open(name, name, new_dataset=True, replicates=999)
        api.record([trial(9, with_sharpe(0, 500, 9))], name)
        api.write(f"/searches/{name}/retractions", {"key": "t9", "reason": "a smoke test"})
    seal(api, dataset="b")
    api.record([trial(0, with_sharpe(3, 600))], "a")
    selection = api.select("a")
    assert not post(api, look(api, selection), with_sharpe(5, len(SEALED), 1))["confirmatory"]
    api.write("/rulings", {"datasets": ["a", "b"], "reason": "only a smoke test"})
    assert api.report("a")["verdict"] == "needs_holdout"


@pytest.mark.parametrize("hidden", [False, True])
def test_replay_finds_a_twin_that_the_ledger_left_out(api, book, tmp_path, monkeypatch, hidden):
    results = with_sharpe(3, len(SEALED), 1)
    api.open("futures", "es")
    api.record([trial(0, 2 * results)], "futures", SEALED)
    selection = chosen(api)
    seal(api)
    with monkeypatch.context() as patch:
        if hidden:
            patch.setattr(versions, "newest", lambda: replace(versions.METHOD_2, twins=twins.none))
        assert post(api, look(api, selection), results)["confirmatory"] == hidden
    _, replayed = trialbook.replay(trialbook.verify(book.export(tmp_path / "bundle"), book.verifier_key()))
    assert [value.name for value in replayed.comparisons if not value.agrees] == ["twins"] * hidden
