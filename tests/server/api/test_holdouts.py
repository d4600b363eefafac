from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.ledgers import codes, days, grid, noise, trial
from tests.looks import DEVELOPMENT, SEALED, conclude, look, seal

DATES = days(800)


@pytest.fixture
def searched(api):
    api.open()
    api.record_all(noise(10, edge=7))
    return api


@pytest.mark.parametrize(("edge", "verdict"), [(6, "confirmed"), (-2, "not_confirmed")])
def test_a_valid_look_overrides_the_in_sample_verdict(searched, edge, verdict):
    assert not seal(searched)["exposed"]
    selection = searched.select()
    exposure = look(searched, selection)
    assert (selection["report"]["verdict"], exposure["confirmatory"]) == ("needs_holdout", True)
    assert "look_without_result" in codes(searched.report())
    assert conclude(searched, exposure, edge)["verdict"] == verdict
    report = searched.report()
    assert (report["verdict"], report["in_sample_verdict"]) == (verdict, "needs_holdout")
    assert ("failed_look" in codes(report)) == (verdict == "not_confirmed")
    assert searched.read(f"/selections/{selection['id']}")["verdict"] == verdict
    assert searched.report(position=exposure["id"])["verdict"] == "needs_holdout"


def test_confirmation_belongs_to_the_very_trial_and_benchmark(searched):
    seal(searched)
    conclude(searched, look(searched, searched.select()))
    searched.write("/searches/s/amendments", {"reason": "r", "changes": {"benchmark": 0.05}})
    assert searched.report()["verdict"] == "needs_holdout"
    searched.write("/searches/s/amendments", {"reason": "r", "changes": {"benchmark": None}})
    assert searched.report()["verdict"] == "confirmed"
    searched.record([trial(0, noise(1, seed=5, edge=12)[0], attempt=2)])
    assert searched.report()["verdict"] == "needs_holdout"


def test_twenty_simultaneous_looks_give_one_confirmatory_and_a_retry_spends_nothing(searched):
    seal(searched)
    selections = [searched.select() for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        looks = list(pool.map(lambda selection: look(searched, selection), selections))
    assert len({it["id"] for it in looks}) == 20
    assert sum(it["confirmatory"] for it in looks) == 1
    size = searched.size()
    assert [look(searched, selection) for selection in selections] == looks
    assert searched.size() == size


def test_a_look_takes_one_result(searched):
    seal(searched)
    exposure = look(searched, searched.select())
    first = conclude(searched, exposure, -1)
    assert conclude(searched, exposure, -1, expect=200) == first
    conclude(searched, exposure, 6, expect=409)
    assert searched.report()["verdict"] == "not_confirmed"


@pytest.mark.parametrize(
    ("dates", "fault"),
    [
        (SEALED[:200], "200 observations"),
        (SEALED[:100] + SEALED[112:], "288 observations"),
        ([day for n, day in enumerate(SEALED) if n % 30], "290 observations"),
        (DATES[490:], "outside"),
    ],
)
def test_results_must_cover_the_range_whatever_the_stated_frequency(searched, dates, fault):
    seal(searched)
    searched.write("/searches/s/amendments", {"reason": "r", "changes": {"periods_per_year": 12}})
    exposure = look(searched, searched.select())
    assert fault in conclude(searched, exposure, dates=dates, expect=422)["detail"]
    assert conclude(searched, exposure)["verdict"] == "confirmed"


@pytest.mark.parametrize(("dropped", "status"), [(None, 201), (0, 422), (10, 422), (23, 422)])
def test_no_month_of_a_monthly_holdout_may_be_left_out(api, dropped, status):
    months = pd.date_range("2010-01-31", periods=84, freq="ME").strftime("%Y-%m-%d").tolist()
    api.open(periods_per_year=12)
    api.record_all(noise(1, 60, edge=5), dates=months[:60])
    seal(api, start="2015-01-01", end="2016-12-31")
    conclude(
        api, look(api, api.select()), dates=[it for n, it in enumerate(months[60:]) if n != dropped], expect=status
    )


def test_only_selected_trials_are_tested_and_each_is_a_claim(api):
    api.open(rule={"stages": [{"keep": 2}]})
    api.record_all(noise(2, edge=7))
    seal(api)
    route = f"/exposures/{look(api, api.select())['id']}/results"
    results = [{"key": f"t{n}", "values": row.tolist()} for n, row in enumerate(noise(3, 300, 3, edge=3))]
    assert api.write(route, {"dates": SEALED, "trials": results}, 422)["trial"] == "t2"
    assert api.write(route, {"dates": SEALED, "trials": results[:1]}, 422)["trial"] == "t1"
    best, other = api.write(route, {"dates": SEALED, "trials": results[:2]})["test"]["trials"]
    assert best["adjusted_p"] == pytest.approx(2 * best["p_value"])
    assert other["adjusted_p"] == pytest.approx(other["p_value"])


@pytest.mark.parametrize(
    ("posted", "kind"),
    [
        (trial(20, noise(1, 501)[0], dates=DATES[:501]), "leak"),
        (trial(20, status="failed", span={"start": DATES[0], "end": SEALED[0]}), "leak"),
        (trial(20, score=1.0), "possible_leak"),
        (trial(20, score=1.0, span={"start": DATES[0], "end": DEVELOPMENT[-1]}), None),
        (trial(20, status="failed"), None),
    ],
)
def test_a_trial_in_the_sealed_range_is_recorded_as_a_leak(searched, posted, kind):
    seal(searched)
    for _ in range(2):
        assert [leak["kind"] for leak in searched.record([posted])["leaks"]] == ([kind] if kind else [])
    assert searched.report()["trials"]["recorded"] == 11
    assert look(searched, searched.select())["confirmatory"] == (kind is None)
    assert (kind in codes(searched.report())) == (kind is not None)


def test_dates_still_to_come_cannot_have_leaked(searched):
    searched.record([trial(20, score=1.0)])
    assert not seal(searched, start="2999-01-01", end="2999-12-31")["exposed"]
    assert seal(searched, "past")["exposed"]


def test_a_later_link_uncovers_an_earlier_leak(searched):
    searched.open("other", "copy", new_dataset=True)
    searched.record_all(noise(1, 800, seed=4), "other")
    seal(searched)
    conclude(searched, look(searched, searched.select()))
    assert searched.report()["verdict"] == "confirmed"
    searched.write("/datasets/copy/links", {"to": "d"})
    assert searched.report()["verdict"] == "needs_holdout"
    assert {"leak", "spent_holdout"} <= codes(searched.report())


def test_a_leak_after_the_look_does_not_undo_it(searched):
    seal(searched)
    conclude(searched, look(searched, searched.select()))
    assert searched.record([trial(20, noise(1, 800, 2)[0])])["leaks"]
    assert searched.report()["verdict"] == "confirmed"


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/holdouts/h/exposures", {"reason": "we tuned on it last year"}),
        ("/searches/s/trials", {"trials": [trial(20, score=1, backfilled=True, claimed_time="2020-01-01")]}),
    ],
)
def test_owning_up_to_an_earlier_exposure_undoes_a_confirmation(searched, route, body):
    seal(searched)
    assert conclude(searched, look(searched, searched.select()))["verdict"] == "confirmed"
    searched.write(route, body)
    assert searched.report()["verdict"] == "needs_holdout"


def test_a_rerun_that_starts_on_sealed_dates_is_a_leak(searched):
    seal(searched)
    started = {"trials": [trial(0, status="started", span={"start": DATES[0], "end": DATES[-1]})]}
    searched.write("/searches/s/trials", started, 409)
    assert searched.write("/searches/s/trials?next_attempt=true", started)["leaks"][0]["kind"] == "leak"


def test_a_series_that_skips_a_sealed_middle_is_no_leak(api):
    api.open()
    seal(api, start=DATES[300], end=DATES[399])
    assert not api.record_all(noise(1, 700), dates=DATES[:300] + DATES[400:])["leaks"]
    assert api.record_all(noise(1, 701), dates=DATES[:301] + DATES[400:], first=1)["leaks"]


def test_a_new_revision_or_a_second_look_does_not_wipe_out_a_failure(api):
    api.open(space=grid(10))
    api.record_all(noise(10, edge=7))
    seal(api)
    assert [conclude(api, look(api, api.select()), -1)["verdict"] for _ in range(2)] == ["not_confirmed"] * 2
    revision = api.write("/datasets/d/revisions", {"content_sha256": "a" * 64})["id"]
    api.record([trial(0, [0.0], dates=SEALED[:1], revision=revision)])
    assert (api.report()["in_sample_verdict"], api.report()["verdict"]) == ("significant", "not_confirmed")


def test_dates_that_planned_looks_will_use_serve_no_other_holdout(searched):
    seal(searched, interim_looks=[SEALED[99]])
    look(searched, searched.select())
    assert seal(searched, "rest", start=SEALED[100])["exposed"]
    assert not look(searched, searched.select(), "rest")["confirmatory"]


def test_a_declared_exposure_spends_the_holdout(searched):
    seal(searched)
    searched.write("/holdouts/h/exposures", {"reason": "saw a chart"})
    assert not look(searched, searched.select())["confirmatory"]


def test_planned_looks_share_alpha_for_one_selection(searched):
    seal(searched, interim_looks=[SEALED[99]])
    selection = searched.select()
    early = conclude(searched, look(searched, selection), -1, SEALED[:100])
    assert (early["verdict"], early["test"]["alpha"]) == ("not_confirmed", 0.025)
    assert not look(searched, searched.select(), look=2)["confirmatory"]
    assert conclude(searched, look(searched, selection, look=2))["verdict"] == "confirmed"
    assert searched.report()["verdict"] == "confirmed"
    searched.write("/holdouts/h/exposures", {"selection": selection["id"], "look": 3}, 422)


def test_failing_one_holdout_is_not_mended_by_passing_another(searched):
    seal(searched, "first", end=SEALED[149])
    seal(searched, "second", start=SEALED[150])
    selection = searched.select()
    withheld = look(searched, selection, "first")
    assert conclude(searched, look(searched, selection, "second"), 6, SEALED[150:])["verdict"] == "needs_holdout"
    conclude(searched, withheld, -1, SEALED[:150])
    assert searched.report()["verdict"] == "not_confirmed"


def test_an_embargo_that_development_ran_into_is_taken_from_the_holdout(searched):
    seal(searched, embargo_days=14)
    assert conclude(searched, look(searched, searched.select()))["test"]["trials"][0]["observations"] == 290


def test_a_benchmark_series_is_continued_over_the_holdout(api):
    api.open(space=grid(1), benchmark={"dates": DEVELOPMENT, "values": [0.0] * 500})
    api.record_all(noise(1, edge=7))
    seal(api)
    exposure = look(api, api.select())
    assert conclude(api, exposure, expect=422)["field"] == "benchmark"
    assert conclude(api, exposure, benchmark=[0.01] * 300)["verdict"] == "not_confirmed"


def test_a_two_sided_winner_must_keep_its_sign(api):
    api.open(measure="ic", direction="two_sided")
    api.record_all(noise(3, edge=-8))
    seal(api)
    result = conclude(api, look(api, api.select()), 6)
    assert result["verdict"] == "not_confirmed"
    assert result["test"]["trials"][0]["ic"] > 0


def test_deposited_data_leaves_only_through_a_look(searched):
    secret = np.random.default_rng(0).bytes(24).hex().encode()
    with searched.as_role("researcher") as outsider:
        seal(searched, viewers=["admin"])
        assert outsider.put("/holdouts/h/data", content=secret).status_code == 403
        assert [searched.put("/holdouts/h/data", content=secret).status_code for _ in range(2)] == [201, 200]
        selection = searched.select()
        routes = [
            f"/{kind}/{n}/{part}" for n in range(20) for kind, part in (("exposures", "data"), ("trials", "series"))
        ]
        routes += [
            "/holdouts",
            "/holdouts/h",
            "/holdouts/h/data",
            "/entries",
            "/bundle",
            "/datasets",
            "/searches/s/report",
        ]
        replies = [searched.get(route) for route in routes] + [searched.put("/holdouts/h/data", content=secret * 2)]
        assert not any(secret in reply.content for reply in replies)
        outsider.write("/holdouts/h/exposures", {"selection": selection["id"]}, 403)
        declared = outsider.write("/holdouts/h/exposures", {"reason": "r"})
        assert searched.get(f"/exposures/{declared['id']}/data").status_code == 403
        route = f"/exposures/{look(searched, selection)['id']}/data"
        assert searched.get(route).content == secret
        assert outsider.get(route).status_code == 403
        assert secret not in searched.get("/bundle").content
