import math

import numpy as np
import pandas as pd
import pytest

from tests.following import Desk, returns
from tests.ledgers import codes, grid, noise, trial
from tests.looks import DEVELOPMENT, SEALED, look, seal, with_sharpe

RULE = {"stages": [{"keep": 5}], "combine": "equal"}


def five_edges(t=3.0, trials=30):
    values = noise(trials)
    values[:5] += t * 0.01 / 500**0.5 - values[:5].mean(axis=1, keepdims=True)
    return values


def searched(api, values, rule=RULE, name="s", **protocol):
    api.open(name, **{"space": grid(len(values)), "rule": rule, "replicates": 999, **protocol})
    api.record_all(values, name)
    return api.report(name)


def sharpe(series):
    return np.nanmean(series) / np.nanstd(series, ddof=1) * 252**0.5


def test_the_report_describes_the_mean_and_not_its_first_member(api):
    values = five_edges()
    values[1, :100] = np.nan
    report = searched(api, values)
    winner, statistics = report["winner"], report["statistics"]
    kept = [int(row["key"][1:]) for row in report["picks"]]
    assert (report["verdict"], report["test"], winner["combines"], winner["params"]) == (
        "significant",
        "procedure",
        5,
        {},
    )
    assert winner["annual_sharpe"] == pytest.approx(sharpe(np.nanmean(values[kept], axis=0)))
    assert winner["adjusted_p"] == statistics["procedure"]["p_value"] == report["decision"]["primary_p"]
    assert statistics["probabilistic_sharpe"]["sharpe"] == winner["sharpe"]
    assert (
        report["picks"][0]["annual_sharpe"]
        < statistics["winners_curse"]["high"]
        > statistics["winners_curse"]["estimate"]
    )
    assert statistics["winners_curse"]["estimate"] < winner["annual_sharpe"]
    assert (winner["holm"], statistics["romano_wolf"]["adjusted_p"], report["picks"][0]["adjusted_p"]) == (None,) * 3
    assert not any(statistics[name]["available"] for name in ("deflated_sharpe", "haircut", "minimum_backtest_length"))
    assert "combined_pick" in codes(report)


@pytest.mark.parametrize("test", ["romano_wolf", "holm", "deflated_sharpe"])
def test_the_best_five_of_noise_look_brilliant_and_do_not_pass(api, test):
    report = searched(api, noise(100), test=test)
    assert report["winner"]["p_value"] < 1e-4
    assert report["verdict"] == "not_significant"
    assert report["statistics"]["winners_curse"]["estimate"] < report["winner"]["annual_sharpe"] / 3


def test_trials_that_could_not_be_chosen_count_by_the_sets_that_they_allow(api):
    values = five_edges()
    api.open(space=grid(32), rule=RULE, replicates=999)
    api.record_all(values)
    short = api.report()["winner"]["adjusted_p"]
    api.write("/searches/s/retractions", {"key": "t0", "reason": "r"})
    assert "t0" not in [row["key"] for row in api.report()["picks"]]
    assert api.report()["winner"]["adjusted_p"] > short > 0
    api.open("other", space=grid(1))
    before = api.report()["winner"]["adjusted_p"]
    api.record([trial(0, score=1.0)], "other")
    assert api.report()["winner"]["adjusted_p"] == pytest.approx(min(1, 2 * before))


def test_a_member_with_no_series_is_named(api):
    api.open(space=grid(6), rule=RULE)
    api.record_all(noise(5))
    api.record([trial(5, summary={"annual_sharpe": 1.5, "observations": 500})])
    report = api.report()
    assert (report["verdict"], report["winner"]["annual_sharpe"]) == ("unavailable", None)
    assert "'t5' has no series" in report["summary"]


def test_a_thin_member_holds_the_pass_back(api):
    values = five_edges(t=6)
    values[4, 30:] = 0
    values[4, :30] += 0.03
    report = searched(api, values)
    assert (report["verdict"], report["decision"]["blocked_by"]) == ("needs_holdout", ["winner_not_resampled"])
    assert report["winner"]["adjusted_p"] == pytest.approx(
        report["winner"]["p_value"] * math.comb(30, 5), rel=1e-9, abs=0
    )


def test_a_person_names_one_trial(api):
    searched(api, five_edges())
    selection = api.select(manual={"key": "t3", "reason": "simplest", "code_sha256": "0" * 64})
    assert [pick["key"] for pick in selection["selected"]] == ["t3"] == [selection["report"]["winner"]["key"]]


def test_a_walk_holds_each_folds_mean(api):
    values = five_edges(t=12, trials=8)
    report = searched(api, values, {**RULE, "walk_forward": {"train_days": 364, "step_days": 91}})
    walk = report["statistics"]["walk_forward"]
    assert walk["annual_sharpe"] == pytest.approx(sharpe(values[:5, -walk["observations"] :].mean(axis=0)))


def test_it_is_one_claim_that_belongs_to_those_members(api):
    searched(api, five_edges())
    seal(api)
    selection = api.select()
    (pick,) = selection["selected"]
    assert {member["key"] for member in pick["members"]} == {f"t{n}" for n in range(5)}
    body = {"dates": SEALED, "trials": [{"key": pick["key"], "values": with_sharpe(4, 300).tolist()}]}
    assert api.write(f"/exposures/{look(api, selection)['id']}/results", body)["verdict"] == "confirmed"
    report = api.report()
    assert (report["verdict"], len(report["claims"])) == ("confirmed", 1)
    api.write("/searches/s/retractions", {"key": "t3", "reason": "a bug"})
    assert api.report()["verdict"] != "confirmed"
    assert "selected_trial_retracted" in codes(api.read(f"/selections/{selection['id']}")["since"])


def test_it_is_looked_at_followed_and_replayed_from_python(served, book, cli, tmp_path):
    desk = Desk.at(served, book)
    search = book.search("s", dataset="d", periods_per_year=252, rule=RULE, space=grid(30), replicates=999)
    search.record_many(pd.DataFrame(five_edges().T, pd.to_datetime(DEVELOPMENT)).rename_axis(columns="n"))
    selection = search.select()
    assert "mean of 5 trials" in str(selection)
    book.seal("h", dataset="d", start=SEALED[0], end=SEALED[-1])
    sealed = pd.Series(with_sharpe(3, 300), pd.to_datetime(SEALED))
    assert book.look("h", selection).record(sealed).verdict == "confirmed"
    forward = book.follow(selection)
    assert desk.post(forward, returns(40, 3)).observations == 40
    assert search.report().statistics.winners_curse.later_observations == 340
    search.retract(selection.selected[0].members[0].key, "a bug")
    assert book.follow(search.select()).id != forward.id
    bundle = tmp_path / "bundle.zip"
    assert cli("export", "--out", bundle).code == 0
    replayed = cli("replay", bundle, "--key", cli("keys", "verifier").out)
    assert replayed.code == 0, replayed.out
