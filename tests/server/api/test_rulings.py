"""Warnings before a permanent step, and stewards' rulings after one."""

import json

import pandas as pd
import pytest

import trialbook
from tests.ledgers import codes, days, grid, noise, trial
from trialbook.errors import ConflictError

SMOKE = noise(1, 300, seed=9)[0]
YEAR = days(300)
LINK = {"datasets": ["a", "b"], "reason": "a smoke test"}


def retract(api, search):
    api.write(f"/searches/{search}/retractions", {"key": "t9", "reason": "a smoke test"})


def exposed(api, name="h"):
    return api.read(f"/holdouts/{name}")["exposed"]


def apart(api):
    """Dataset a seals dates on which dataset b has trials, and holds the smoke test's series."""
    api.open("a", "a", space=grid(10), replicates=999)
    api.open("b", "b", space=grid(10), replicates=999, new_dataset=True)
    api.write("/holdouts", {"name": "h", "dataset": "a", "start": "2011-06-01", "end": "2011-12-31"})
    api.record([trial(0, noise(1, 300, seed=1)[0]), trial(9, SMOKE)], "a")
    api.record_all(noise(3, 500), "b")


def test_a_ruling_undoes_a_merge_once_both_sides_are_retracted(api, book, tmp_path):
    apart(api)
    reply = api.post("/searches/b/trials", json={"dates": YEAR, "trials": [trial(9, SMOKE)]})
    assert codes(json.loads(reply.headers["Trialbook-Warnings"])) == {"merges_datasets", "voids_holdout"}
    merged = api.select("a")
    assert (merged["report"]["family"]["datasets"], exposed(api)) == (["a", "b"], True)
    for search in "ab":
        assert f"of search '{search}'" in api.write("/rulings", LINK, expect=422)["detail"]
        retract(api, search)
    with api.as_role("researcher") as researcher:
        researcher.write("/rulings", LINK, expect=403)
    assert [api.write("/rulings", LINK)["added"] for _ in range(2)] == [1, 0]
    for search in "ab":
        report = api.report(search)
        assert (report["family"]["datasets"], "ruling" in codes(report)) == ([search], True)
    assert not exposed(api)
    assert "ruling" in codes(api.read(f"/selections/{merged['id']}")["since"])
    assert api.report("a", position=merged["id"])["family"]["datasets"] == ["a", "b"]
    api.select("a")
    verified = trialbook.verify(book.export(tmp_path / "bundle", search="a"), book.verifier_key())
    assert [item.agrees for item in trialbook.replay(verified)] == [True, True]
    api.record([trial(8, SMOKE)], "b")
    assert exposed(api)
    api.write("/rulings", LINK, expect=422)


@pytest.mark.parametrize("route", ["revisions", "links"])
def test_no_ruling_sets_aside_a_firmer_link_that_came_later(api, route):
    apart(api)
    api.record([trial(9, SMOKE)], "b")
    for name, other in ("ab", "ba"):
        retract(api, name)
        api.write(f"/datasets/{name}/{route}", {"to": other} if route == "links" else {"content_sha256": "ab" * 32})
    assert "which no ruling sets aside" in api.write("/rulings", LINK, expect=422)["detail"]


def test_a_ruling_covers_the_possible_leaks_so_far_and_no_definite_one(api, cli, book):
    api.open()
    api.open("other", "elsewhere", new_dataset=True)
    api.record([trial(n, score=n) for n in range(2)])
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": "2011-01-01", "end": "2011-12-31"})
    ruling = ("ruling", "--holdout", "h", "--reason", "they ran on 2010")
    assert (cli(*ruling, "--search", "s", "--key", "t0").code, exposed(api)) == (0, True)
    assert (cli(*ruling).code, exposed(api)) == (0, False)
    assert ["ruling" in codes(api.report(search)) for search in ("s", "other")] == [True, False]
    api.record([trial(2, score=2)])
    assert exposed(api)
    assert (book.ruling("they ran on 2010", holdout="h").added, exposed(api)) == (1, False)
    api.record([trial(3, SMOKE)])
    assert "definite leak" in cli("ruling", "--holdout", "h", "--reason", "please").err
    assert exposed(api)


def test_python_warns_at_once_and_only_once(api, book, caplog):
    apart(api)
    for _ in range(2):
        book.search("b").record_many(pd.DataFrame({"smoke": SMOKE}, YEAR), [{"n": 9}])
    assert (caplog.text.count("the same data"), caplog.text.count("voids holdout 'h'")) == (1, 1)
    for name in ("c", "e"):
        book.revision(name, SMOKE, new_dataset=True)
    assert "An equal content hash makes datasets 'e' and 'c'" in caplog.text
    book.seal("late", dataset="b", start="2010-06-01", end="2010-12-31")
    assert "'late' is exposed already" in caplog.text


@pytest.mark.parametrize(
    ("search", "table", "warning"),
    [
        ("a", pd.DataFrame({"date": days(500), "x": noise(1, seed=5)[0]}), "trials reach into it"),
        ("a", pd.DataFrame({"trial": ["x", "y"], "score": [1, 2]}), "State their span"),
        ("b", pd.DataFrame({"date": YEAR, "x": SMOKE}), "work on 'b' has seen it"),
    ],
)
def test_an_import_that_would_cost_stops_for_a_flag(api, book, cli, tmp_path, search, table, warning):
    apart(api)
    table.to_parquet(tmp_path / "trials.parquet")
    command, size = ("import", tmp_path / "trials.parquet", "--search", search, "--no-report"), api.size()
    dry, stopped = cli(*command, "--dry-run"), cli(*command)
    assert (dry.code, stopped.code, api.size()) == (0, 2, size)
    assert warning in dry.out
    assert warning in stopped.err
    assert (cli(*command, "--force").code, exposed(api), cli(*command).code) == (0, True, 0)


def test_scores_bounded_by_their_revision_cost_nothing(api, book, cli, tmp_path):
    api.write("/datasets/d/revisions", {"content_sha256": "ab" * 32, "start": "2010-01-01", "end": "2016-12-31"})
    book.seal("h", dataset="d", start="2017-01-01", end="2017-12-31")
    (tmp_path / "scores.csv").write_text("trial,score\nx,1\ny,2\n")
    assert cli("import", tmp_path / "scores.csv", "--search", "s", "--periods-per-year", 252).code == 0
    assert not exposed(api)


def test_a_preview_knows_that_only_backdated_trials_void_an_earlier_look(api, book):
    apart(api)
    book.look("h", api.select("a")["id"])
    asked = {"dataset": "a", "spans": [{"start": "2011-01-01", "end": "2011-07-01"}]}
    assert api.write("/previews", asked)["warnings"] == []
    assert codes(api.write("/previews", asked | {"claimed_time": "2020-01-01"})["warnings"]) == {"voids_holdout"}


def test_a_look_that_would_spend_a_wider_holdout_needs_force(api, book):
    apart(api)
    book.seal("wider", dataset="a", start="2011-12-01", end="2012-12-31")
    selection = api.select("a")["id"]
    with pytest.raises(ConflictError, match="would also spend 'wider'"):
        book.look("h", selection)
    assert not exposed(api)
    assert book.look("h", selection, force=True).confirmatory
    assert book.look("h", selection).confirmatory
