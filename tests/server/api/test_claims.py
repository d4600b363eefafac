import pytest

from tests.ledgers import codes, grid, noise, trial
from tests.looks import DATES, DEVELOPMENT, SEALED, chosen, claimed, look, post, seal, with_sharpe

# On the sealed dates this Sharpe ratio has a p near 0.03: enough alone, and too little for a second try.
MARGINAL = 1.6


def winner(reply):
    return reply["test"]["trials"][0]


def test_the_first_claim_has_its_whole_alpha_and_later_ones_do_not_undo_it(api):
    first = claimed(api, "a", MARGINAL, 1)
    assert (first["verdict"], winner(first)["adjusted_p"]) == ("confirmed", winner(first)["p_value"])
    for seed in (2, 3, 4):
        claimed(api, f"later{seed}", -1, seed)
    assert api.report("a")["verdict"] == "confirmed"
    assert [claim["result"] for claim in api.read("/claims")["items"]] == ["confirmed", *["not_confirmed"] * 3]


def test_trying_again_under_other_names_pays_for_every_failure(api):
    claimed(api, "a", -1, 2)
    second = claimed(api, "b", MARGINAL, 1)
    assert winner(second)["p_value"] < 0.05
    assert winner(second)["adjusted_p"] == pytest.approx(2 * 1.5 * winner(second)["p_value"])
    assert second["verdict"] == "inconclusive"
    third = claimed(api, "c", 3.5, 3)
    assert winner(third)["adjusted_p"] == pytest.approx(3 * 2 * winner(third)["p_value"])
    assert third["verdict"] == "confirmed"
    fourth = claimed(api, "e", 2.5, 4)
    assert winner(fourth)["adjusted_p"] == pytest.approx(4 / 2 * winner(fourth)["p_value"]), "a pass ends the run"


@pytest.mark.parametrize("hide", ["withhold", "declare"])
def test_a_failure_cannot_be_hidden_from_the_budget(api, hide):
    selection = chosen(api, space=grid(1))
    seal(api)
    exposure = look(api, selection)
    if hide == "declare":
        post(api, exposure, with_sharpe(-1, len(SEALED)))
        api.write("/holdouts/h/exposures", {"reason": "we had seen it"})
        assert api.report()["verdict"] == "not_confirmed"
    later = winner(claimed(api, "b", MARGINAL, 1))
    assert later["adjusted_p"] == pytest.approx(3 * later["p_value"])


def test_a_look_that_could_confirm_nothing_is_no_claim(api):
    selection = chosen(api)
    seal(api, start=DEVELOPMENT[400])
    assert look(api, selection)["plan"] is None
    assert api.read("/claims")["total"] == 0
    assert claimed(api, "b", MARGINAL, 1)["verdict"] == "confirmed"


@pytest.mark.parametrize(
    ("sharpe", "result", "standing"),
    [
        (1.2, "inconclusive", "significant"),
        (-0.05, "inconclusive", "needs_holdout"),
        (-1, "not_confirmed", "not_confirmed"),
    ],
)
def test_a_holdout_too_short_to_tell_leaves_the_in_sample_verdict(api, sharpe, result, standing):
    selection = chosen(api, sharpe=1.7, space=grid(1))
    seal(api)
    reply = post(api, look(api, selection), with_sharpe(sharpe, len(SEALED), 1))
    report = api.report()
    assert (reply["verdict"], report["in_sample_verdict"], report["verdict"]) == (result, "significant", standing)
    assert ("inconclusive_look" in codes(report)) == (result == "inconclusive") == ("failed_look" not in codes(report))
    assert (winner(reply)["more_years"] or 0) > 2 or result == "not_confirmed"


def test_the_latest_decisive_claim_gives_the_verdict_and_the_earlier_is_shown(api):
    selection = chosen(api)
    for number, (sharpe, verdict) in enumerate([(-1, "not_confirmed"), (4, "confirmed"), (1.5, "confirmed")]):
        dates = DATES[500 + 300 * number :][:300]
        seal(api, f"h{number}", start=dates[0], end=dates[-1])
        post(api, look(api, selection, f"h{number}"), with_sharpe(sharpe, 300, number), dates)
        assert api.report()["verdict"] == verdict
    assert [claim["result"] for claim in api.report()["claims"]] == ["not_confirmed", "confirmed", "inconclusive"]
    assert "earlier_claim" in codes(api.report())


@pytest.mark.parametrize(("sharpe", "verdict"), [(-1, "not_confirmed"), (3, "confirmed")])
def test_claims_follow_a_strategy_to_another_search_key_and_dataset(api, sharpe, verdict):
    selection = chosen(api)
    seal(api)
    post(api, look(api, selection), with_sharpe(sharpe, len(SEALED), 1))
    api.open("renamed", "copy", new_dataset=True)
    api.record([trial(7, with_sharpe(2.5, 500))], "renamed")
    renamed = api.select("renamed")
    assert (renamed["verdict"], [claim["search"] for claim in renamed["claims"]]) == (verdict, ["s"])
    assert api.read(f"/selections/{renamed['id']}/gate", require="needs_holdout")["passed"] == (verdict == "confirmed")


def test_a_failure_counts_against_a_touched_up_copy_and_a_pass_not_for_it(api):
    selection = chosen(api)
    seal(api)
    post(api, look(api, selection), with_sharpe(-1, len(SEALED), 1))
    api.open("again")
    api.record([trial(0, with_sharpe(2.5, 500) - 1e-6)], "again")
    gate = api.read(f"/selections/{api.select('again')['id']}/gate", require="needs_holdout")
    assert (gate["verdict"], codes(gate["reasons"])) == ("needs_holdout", {"related_claim"})


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_one_look_takes_several_selections_in_any_order(api, order):
    selections = [chosen(api, name, seed=seed) for seed, name in enumerate("ab")]
    late = chosen(api, "late", seed=5)
    seal(api)
    body = {"selections": [selection["id"] for selection in selections]}
    opened = api.write("/holdouts/h/exposures", body, 201)
    assert api.write("/holdouts/h/exposures", body, 200) == opened
    assert opened["plan"]["level"] == 0.025
    looks = [look(api, selection) for selection in selections]
    assert [(one["id"], one["confirmatory"]) for one in looks] == [(id, True) for id in opened["shared"]]
    assert not look(api, late)["confirmatory"]
    for number in order:
        post(api, looks[number], with_sharpe((MARGINAL, 3.5)[number], len(SEALED), 1001))
    assert [api.report(name)["verdict"] for name in "ab"] == ["confirmed"] * 2


def test_a_shared_look_is_adjusted_and_no_selection_joins_it_later(api):
    first, second, late = (chosen(api, name, seed=seed) for seed, name in enumerate("abc"))
    seal(api)
    api.write("/holdouts/h/exposures", {"selections": [first["id"], second["id"]]})
    post(api, look(api, second), with_sharpe(0.5, len(SEALED)))
    reply = post(api, look(api, first), with_sharpe(MARGINAL, len(SEALED), 1001))
    assert (reply["verdict"], winner(reply)["adjusted_p"]) == ("inconclusive", 2 * winner(reply)["p_value"])
    api.write("/holdouts/h/exposures", {"selections": [first["id"], late["id"]]})
    assert not look(api, late)["confirmatory"]
    size = api.size()
    for bad in ([first["id"]] * 2, [], [late["id"], 1]):
        api.write("/holdouts/h/exposures", {"selections": bad}, 422)
    assert api.size() == size


@pytest.mark.parametrize(("sharpe", "verdict"), [(2.3, "inconclusive"), (7, "confirmed"), (-4, "not_confirmed")])
def test_a_result_that_ends_early_needs_a_reason_and_the_forward_test(api, sharpe, verdict):
    selection = chosen(api, space=grid(1))
    seal(api)
    exposure, values, dates = look(api, selection), with_sharpe(sharpe, 200, 1), SEALED[:200]
    assert "ended" in post(api, exposure, values, dates, 422)["detail"]
    post(api, exposure, values, SEALED[100:], 422, ended="it may not start late")
    reply = post(api, exposure, values, dates, ended="the fund closed")
    assert (reply["verdict"], reply["claims"][0]["ended"]) == (verdict, "the fund closed")
    assert api.report()["verdict"] == {"inconclusive": "needs_holdout"}.get(verdict, verdict)
    post(api, exposure, values, dates, 409, ended="another story")


@pytest.mark.parametrize(
    ("correlation", "params", "dates", "at_look", "at_result"),
    [
        (0.95, {"n": 0, "market": "ES"}, slice(0, 800), False, False),
        (0.95, {"n": 0}, slice(500, 800), True, False),
        (0.95, {"n": 0}, slice(0, 500), True, True),
        (0.95, {"n": 1}, slice(0, 800), True, True),
        (0.3, {"n": 0}, slice(0, 800), True, True),
    ],
)
def test_a_twin_that_ran_on_the_sealed_dates_is_a_leak(api, correlation, params, dates, at_look, at_result):
    fund = [*with_sharpe(2.5, 500), *with_sharpe(3, 300, 1)]
    future = correlation * (noise(1, 800, 7)[0] * (1 / correlation**2 - 1) ** 0.5 + fund)
    api.open("futures", "es")
    closes = [f"{day}T21:00:00Z" for day in DATES[dates]]
    api.record([trial(0, future[dates], key="twin", params=params)], "futures", closes)
    selection = chosen(api)
    seal(api)
    exposure = look(api, selection)
    reply = post(api, exposure, with_sharpe(3, 300, 1))
    assert (exposure["confirmatory"], reply["confirmatory"]) == (at_look, at_result)
    assert (api.report()["verdict"] == "confirmed", "leak" not in codes(api.report())) == (at_result, at_result)


def test_a_twin_that_ran_after_the_look_is_no_leak(api):
    selection = chosen(api)
    seal(api)
    exposure = look(api, selection)
    api.open("futures", "es", new_dataset=True)
    api.record([trial(0, 2 * with_sharpe(3, 300, 1))], "futures", SEALED)
    assert post(api, exposure, with_sharpe(3, 300, 1))["verdict"] == "confirmed"


def test_claims_are_listed_by_search_and_as_of_a_position(api):
    first = claimed(api, "a", 3, 1)
    claimed(api, "b", -1, 2)
    assert [claim["holdout"] for claim in api.read("/claims", search="b")["items"]] == ["b"]
    assert [claim["result"] for claim in api.read("/claims", position=first["exposure"])["items"]] == ["pending"]
