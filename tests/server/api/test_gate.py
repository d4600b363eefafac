from tests.ledgers import codes, grid, trial
from tests.looks import SEALED, chosen, claimed, look, post, seal, with_sharpe
from trialbook.analysis.method import versions


def gate(api, selection, **terms):
    return api.read(f"/selections/{selection['id']}/gate", **terms)


def against(api, selection, **terms):
    decided = gate(api, selection, **terms)
    assert decided["passed"] == (not decided["reasons"])
    return codes(decided["reasons"])


def test_it_says_what_is_missing_at_each_step_and_what_a_pass_rests_on(api):
    selection = chosen(api)
    assert gate(api, selection)["reasons"][0]["remedy"] == selection["next_step"]["text"]
    seal(api)
    exposure = look(api, selection)
    assert gate(api, selection)["reasons"][0]["remedy"] == f"Record the results of look {exposure['id']}."
    post(api, exposure, with_sharpe(3, len(SEALED), 1))
    passed = gate(api, selection)
    assert passed["passed"]
    assert passed["key_figures"] == api.read(f"/selections/{selection['id']}")["key_figures"]
    assert "is confirmed: annual Sharpe 3" in passed["evidence"][1]
    api.write("/searches/s/retractions", {"key": "t0", "reason": "a bug"})
    assert against(api, selection) == {"selected_trial_retracted"}


def test_an_in_sample_pass_must_hold_on_the_history_as_it_is_now(api):
    selection = chosen(api, space=grid(1))
    assert against(api, selection, require="significant") == set()
    assert against(api, selection) == {"verdict_too_low"}
    api.record([trial(1, with_sharpe(3, 500, 1))])
    assert against(api, selection, require="needs_holdout") == {"history_changed"}


def test_a_manual_choice_is_held_to_its_own_verdict_and_not_to_the_rules_winner(api):
    api.open(space=grid(2), replicates=999)
    api.record_all([with_sharpe(4, 500), with_sharpe(3, 500, 1)])
    selection = api.select(manual={"key": "t1", "reason": "cheaper to trade", "code": "by hand"})
    assert against(api, selection, require="significant") == set()
    api.write("/searches/s/retractions", {"key": "t1", "reason": "a bug"})
    assert against(api, selection, require="significant") == {"selected_trial_retracted", "history_changed"}


def test_a_loose_alpha_passes_only_if_the_gate_allows_it(api):
    assert claimed(api, "a", 0.4, 1, alpha=0.5)["verdict"] == "confirmed"
    selection = {"id": api.read("/searches/a")["selections"][0]}
    assert (against(api, selection), against(api, selection, max_alpha=0.5)) == ({"alpha_too_high"}, set())
    loose = chosen(api, sharpe=1, space=grid(1), alpha=0.3)
    assert against(api, loose, require="significant") == {"alpha_too_high"}


def test_a_two_sided_winner_that_loses_passes_only_on_that_side(api):
    losing = chosen(api, sharpe=-3, space=grid(1), direction="two_sided")
    assert against(api, losing, require="significant") == {"wrong_side"}
    assert against(api, losing, require="significant", side="less") == set()
    declared = chosen(api, "less", "other", sharpe=-3, seed=1, space=grid(1), direction="less")
    assert against(api, declared, require="significant") == set()
    assert against(api, declared, require="significant", side="greater") == {"wrong_side"}


def test_it_says_why_a_look_that_passed_counts_for_nothing(api):
    first, second = chosen(api), chosen(api, "other", seed=1)
    seal(api)
    look(api, first)
    post(api, look(api, second), with_sharpe(3, len(SEALED), 1))
    in_sample, *_, spoiled = gate(api, second)["evidence"]
    assert ("no_space" in in_sample, "had already been seen" in spoiled) == (True, True)


def test_it_holds_a_pass_of_method_1_against_todays_budget(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(versions, "newest", lambda: versions.METHOD_1)
        for name, sharpe, seed in (("a", 3, 3), ("b", -1, 2), ("c", -1, 4), ("e", 1.8, 1)):
            claimed(api, name, sharpe, seed)
    first, *_, last = ({"id": claim["selection"]} for claim in api.read("/claims")["items"])
    assert (gate(api, last)["verdict"], against(api, last)) == ("confirmed", {"judged_differently"})
    assert against(api, first) == set()
