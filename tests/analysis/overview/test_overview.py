import numpy as np
import pandas as pd
import pytest

from tests import looks
from tests.following import Desk, returns
from tests.ledgers import grid, noise, trial
from tests.looks import DEVELOPMENT, SEALED, with_sharpe
from trialbook.analysis.method import versions
from trialbook.analysis.overview.duplicates import correlations
from trialbook.server import report_cache


def rows(book, **view):
    return [(row.search, row.key, row.stage, row.verdict) for row in book.overview(**view).candidates]


def searched(api, name, values, dataset=None, **protocol):
    api.open(name, dataset or name, new_dataset=dataset is None, replicates=999, **protocol)
    api.record_all(values, name)


def test_a_strategy_moves_through_the_stages_and_agrees_with_its_report(api, book, served):
    def agrees(stage):
        (row,), report = book.overview().candidates, book.search("s").report()
        net = report.statistics.winners_curse
        assert (row.stage, row.verdict, row.next_step) == (stage, report.verdict, report.next_step)
        assert (row.budget, row.low, row.high) == pytest.approx((net.estimate, net.low, net.high))

    desk = Desk.at(served, book)
    searched(api, "s", [with_sharpe(3, 500)], space=grid(1))
    looks.seal(api, dataset="s")
    agrees("exploring")
    selection = api.select()
    agrees("selected")
    look = looks.look(api, selection)
    agrees("holdout")
    assert [item.code for item in book.overview().attention] == ["look_without_result"]
    looks.post(api, look, with_sharpe(3, len(SEALED), 1))
    agrees("confirmed")
    forward = book.follow(selection["id"])
    desk.clock.set("2020-06-01T00:00")
    assert [(item.code, item.about) for item in book.overview().attention] == [("forward_stale", "forward_test")]
    desk.post(forward, returns(500, -3))
    agrees("decayed")
    assert [item.code for item in book.overview().attention] == ["forward_decayed"]
    forward.end("switched off")
    assert book.overview().attention == []
    assert rows(book, position=selection["id"]) == [("s", "t0", "selected", "significant")]


def test_a_recorded_pass_does_not_outlive_a_colleagues_trials(api, book):
    searched(api, "s", [with_sharpe(1.65, 500)], space=grid(1))
    assert api.select()["verdict"] == "significant"
    searched(api, "other", noise(400, seed=1), "s")
    assert ("s", "t0", "selected", "not_significant") in rows(book)


def test_a_recorded_failure_does_not_outlive_a_ruling_that_parts_its_family(api, book):
    searched(api, "s", [with_sharpe(1.8, 500), with_sharpe(0, 500, 9)], space=grid(2))
    searched(api, "other", [with_sharpe(0, 500, 9), *noise(100, seed=1)])
    for name, key in (("s", "t1"), ("other", "t0")):
        api.write(f"/searches/{name}/retractions", {"key": key, "reason": "a smoke test"})
    assert api.select()["verdict"] == "not_significant"
    api.write("/rulings", {"datasets": ["s", "other"], "reason": "only a smoke test"})
    assert rows(book, contains="s")[0][3] == api.report()["verdict"] != "not_significant"


def test_an_earlier_methods_selection_is_judged_again(api, book, monkeypatch):
    api.open("idle", "s", space=grid(10_000))
    searched(api, "s", [with_sharpe(2, 500)], "s", space=grid(1))
    with monkeypatch.context() as patch:
        patch.setattr(versions, "newest", lambda: versions.METHOD_1)
        assert api.select()["verdict"] == "not_significant"
    api.open("later", "s")  # No real ledger changes its method while it runs, so its cached report is method 1's.
    assert ("s", "t0", "selected", "significant") in rows(book)


def test_a_confirmed_pick_that_was_retracted_is_not_to_be_followed(api, book):
    looks.claimed(api, "s", 4, 1)
    api.write("/searches/s/retractions", {"key": "t0", "reason": "a bug"})
    (row,) = book.overview(stage="confirmed").candidates
    assert row.next_step.code == "select_again"


def test_every_pick_with_a_claim_has_its_own_row_and_verdict(api, book):
    values = [with_sharpe(sharpe, 500, seed) for seed, sharpe in enumerate((4, 3.5, 3))]
    searched(api, "s", values, rule={"stages": [{"keep": 3}]})
    looks.seal(api, dataset="s")
    results = [trial(n, with_sharpe(sharpe, len(SEALED), 9 + n)) for n, sharpe in enumerate((-2, 4, -2))]
    posted = [{"key": one["key"], "values": one["values"]} for one in results]
    api.write(f"/exposures/{looks.look(api, api.select())['id']}/results", {"dates": SEALED, "trials": posted})
    assert sorted(rows(book)) == [
        ("s", "t0", "holdout", "not_confirmed"),
        ("s", "t1", "confirmed", "confirmed"),
        ("s", "t2", "holdout", "not_confirmed"),
    ]
    assert "1 strategy is confirmed on unseen data. Of the others: 2 failed" in book.overview().summary
    api.write("/searches/s/voids", {"reason": "a bug"})
    assert [item.code for item in book.overview().attention] == ["selected_trial_retracted"]


def test_near_duplicates_are_one_row_led_by_the_one_that_was_tested(api, book):
    base, other = with_sharpe(3, 500), noise(1, seed=5)[0]
    for name, values in (("first", base), ("copy", base + 0.1 * other), ("cousin", base + other)):
        searched(api, name, [values])
    looks.seal(api, dataset="first")
    looks.post(api, looks.look(api, api.select("first")), with_sharpe(-2, len(SEALED), 1))
    groups = {row.search: [one.search for one in row.similar] for row in book.overview().candidates}
    assert groups == {"first": ["copy"], "cousin": []}
    assert rows(book, contains=" COPY ") == [("first", "t0", "holdout", "not_confirmed")]
    frame = book.overview().to_frame()
    assert frame[["search", "group", "leads"]].values.tolist() == [
        ["first", 0, True],
        ["copy", 0, False],
        ["cousin", 1, True],
    ]


def test_correlations_on_shared_days_are_those_of_pandas():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)) + rng.normal(size=(200, 1))).mask(rng.random((200, 4)) < 0.2)
    series = [(column.dropna().index.to_numpy(), column.dropna().to_numpy()) for _, column in frame.items()]
    assert correlations(series) == pytest.approx(frame.corr().to_numpy())
    assert np.isnan(correlations([series[0], (np.arange(190, 400), rng.normal(size=210))])[0, 1])


def test_rows_sort_and_filter_and_print_as_text(api, book, cli):
    searched(api, "s10", [with_sharpe(3, 500, 1)])
    api.open("s2", "s2", new_dataset=True, replicates=999, direction="less")
    api.record([trial(0, with_sharpe(-5, 500, 2), key="<b>\u202e")], "s2")
    searched(api, "s1", [with_sharpe(0, 500, 3)])
    api.open("empty", "s1")
    order = [row[0][:3] for row in rows(book, sort="budget")]
    assert order == ["s2", "s10", "s1", "emp"]
    assert [row[0][:3] for row in rows(book, sort="search", order="desc")] == ["s10", "s2", "s1", "emp"]
    assert rows(book, verdict="unavailable", stage="exploring") == [("empty", None, "exploring", "unavailable")]
    overview = book.overview()
    assert cli("overview").out == f"{overview}\n"
    assert cli("overview", "--json").json() == api.read("/overview")
    assert ("\u202e" in str(overview), "<b>" in overview._repr_html_()) == (False, False)
    assert "sort" in cli("overview", "--sort", "luck").err
    listed = {row["name"]: row["verdict"] for row in cli("searches", "--json").json()}
    assert listed == {name: book.search(name).report().verdict for name in listed}
    assert "not_significant" in cli("searches").out


def test_selections_that_found_nothing_need_no_report(api, book, monkeypatch):
    for number in range(3):
        api.open(f"s{number}", replicates=999)
        api.record([trial(0, with_sharpe(0, len(DEVELOPMENT), number))], f"s{number}")
        api.select(f"s{number}")
    api.write("/searches/s0/notes", {"text": "moves the head"})
    monkeypatch.setattr(report_cache.ReportCache, "start", None)
    assert {row[2:] for row in rows(book)} == {("selected", "not_significant")}


def test_an_empty_project_has_an_overview(book):
    assert str(book.overview()) == "The project has no searches yet."
    assert book.overview().to_frame().empty
