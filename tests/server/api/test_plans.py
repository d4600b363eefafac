import pytest

from tests.ledgers import noise, trial
from tests.looks import DATES, SEALED, chosen, claimed, look, seal

REVISION = {"content_sha256": "a" * 64, "start": "2010-01-01", "end": "2019-12-31"}


def test_a_plan_is_the_power_of_the_next_unspent_holdout(api):
    selection = chosen(api)
    assert (api.read("/searches/s/plan")["power"], api.read("/searches/s/plan")["holdout"]) == (None, None)
    seal(api, end=DATES[751])
    plan = api.read("/searches/s/plan", annual_sharpe=1.5)
    assert (plan["holdout"], plan["level"], plan["observations"]) == ("h", 0.05, pytest.approx(252, abs=2))
    assert (plan["power"], plan["years"]) == (pytest.approx(0.41, abs=0.02), pytest.approx(2.9, abs=0.15))
    assert plan["smallest_edge"] == pytest.approx(2.55, abs=0.1)
    assert api.read("/searches/s/plan", annual_sharpe=1.5, years=plan["years"])["power"] == pytest.approx(0.8, abs=0.01)
    assert api.read("/searches/s/plan", annual_sharpe=-1)["years"] is None
    look(api, selection)
    assert api.read("/searches/s/plan", annual_sharpe=1.5)["power"] is None


@pytest.mark.parametrize("protocol", [{}, {"direction": "less"}, {"direction": "two_sided", "measure": "ic"}])
def test_it_supposes_the_sharpe_ratio_net_of_selection_in_the_tested_direction(api, protocol):
    api.open(**protocol)
    api.record_all(noise(30, edge=5) * (-1 if protocol else 1))
    observed = abs(api.report()["winner"]["sharpe"]) * 252**0.5
    assert 0 < api.read("/searches/s/plan")["annual_sharpe"] < observed


def test_sealing_and_looking_say_what_the_holdout_can_show(api):
    api.write("/datasets", {"name": "d"})
    early = seal(api)["plan"]
    assert (early["power"], early["smallest_edge"]) == (None, pytest.approx(2.39, abs=0.02))
    selection = chosen(api)
    planned = api.read("/searches/s/plan")
    assert seal(api)["plan"] == look(api, selection)["plan"] == planned
    assert f"{planned['power']:.0%}" in planned["summary"]


def test_it_knows_what_other_claims_have_cost(api):
    claimed(api, "a", -1, 2)
    chosen(api)
    assert (api.read("/searches/s/plan")["level"], api.read("/searches/s/plan")["claims"]) == (
        pytest.approx(0.05 / 3),
        1,
    )


def test_a_researcher_reserves_once_and_only_before_any_result(api):
    with api.as_role("researcher") as researcher:
        researcher.open(reserve=0.3, expect=422)
        researcher.write("/datasets/d/revisions", REVISION)
        (reserved,) = researcher.open(reserve=0.3)["holdouts"]
        assert (reserved["name"], reserved["start"], reserved["end"]) == ("d-reserve", "2016-12-30", "2019-12-31")
        researcher.record_all(noise(2))
        assert researcher.open("other", reserve=0.5)["holdouts"] == [reserved]
        researcher.open("late", "e", new_dataset=True)
        researcher.record([trial(0, noise(1, seed=3)[0])], "late")
        size, span = api.size(), {"start": SEALED[0], "end": SEALED[-1]}
        assert "too late" in researcher.write("/datasets/e/reserve", {"reserve": span}, 409)["detail"]
        researcher.open("later", "e", reserve=span, expect=409)
        for share in (0, 1, 30):
            researcher.open("bad", reserve=share, expect=422)
        assert api.size() == size


def test_dates_that_linked_data_has_seen_cannot_be_reserved(api):
    api.open()
    api.record_all(noise(1, 600))
    api.write("/datasets", {"name": "e", "derived_from": "d"})
    api.write("/datasets/e/reserve", {"reserve": {"start": SEALED[0], "end": SEALED[-1]}}, 409)
    api.write("/datasets/e/reserve", {"reserve": {"start": SEALED[100], "end": SEALED[-1]}}, 201)
