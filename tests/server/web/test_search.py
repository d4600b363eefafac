import gc
import re
import threading
import weakref

import numpy as np
import pytest

from tests.ledgers import days, grid, noise, trial
from tests.server.web.reading import DATES, Document, look, staged
from trialbook.record.checkpoints import Checkpoint
from trialbook.record.signed_notes import Verifier
from trialbook.server import report_cache
from trialbook.server.web import visits
from trialbook.server.web.charts import gallery, luck


def keys(document):
    return re.findall(r'<th scope="row"><code><a [^>]*><bdi>([^<]*)', document.html)


def test_the_page_gives_the_reports_verdict_figures_findings_and_reasons(api, pages):
    api.open(replicates=999)
    api.record_all(noise(20, edge=2.5))
    report, page = api.report(), pages.read("/searches/s")
    winner, statistics = report["winner"], report["statistics"]
    naive = (
        f"Annual Sharpe {winner['annual_sharpe']:.3g} on 500 observations p, as if tried alone {winner['p_value']:.3g}"
    )
    adjusted = f"Net of selection {statistics['winners_curse']['estimate']:.3g}"
    finding = report["findings"][0]
    places = [
        page.text.index(text) for text in (report["summary"], naive, adjusted, finding["message"], finding["remedy"])
    ]
    assert places == sorted(places)
    assert all(one["reason"] in page.text for one in statistics.values() if not one["available"])
    resampled = statistics["romano_wolf"]
    assert {f"Winner {resampled['statistic']:.2f}", f"Passes at {resampled['cutoff']:.2f}"} <= set(page.labels)
    assert f"In {statistics['pbo']['probability']:.0%} of 12,870 splits" in page.text
    assert len(page.charts) == 6


def summary(number, **figure):
    return trial(number, summary={"observations": 500, **figure})


WALK = {"walk_forward": {"train_days": 200, "step_days": 20}}
KINDS = {
    "empty": ({}, [], None, 0, "search = book.search('s')"),
    "all failed": ({}, [trial(0, status="failed"), trial(1, status="started")], None, 0, "No error was given"),
    "score-only": ({}, [trial(n, score=n / 4) for n in range(5)], None, 1, "Score 1 "),
    "equal scores": ({}, [trial(n, score=1e14) for n in range(3)], None, 1, "no sampling distribution"),
    "summary-only": ({}, [summary(n, annual_sharpe=n / 4) for n in range(5)], None, 3, "Annual Sharpe 1 on 500"),
    "summary IC": ({"measure": "ic"}, [summary(n, ic=n / 50) for n in range(5)], None, 3, "IC 0.08 on 500"),
    "degenerate": ({}, [trial(n, np.zeros(60)) for n in range(3)], None, 0, "its series does not vary"),
    "prices": ({}, [trial(0, 100 + np.cumsum(noise(1, 60)))], None, 0, "look like prices"),
    "one trial": ({}, [trial(0, noise(1, 100)[0])], None, 2, "one trial would reach"),
    "mostly not run": (
        {"space": {"grid": {name: list(range(1000)) for name in "abcd"}}},
        3,
        None,
        6,
        "1,000,000,000,003",
    ),
    "two-sided IC": ({"measure": "ic", "direction": "two_sided"}, 6, None, 6, "Mean IC"),
    "lower is better": ({"direction": "less", "benchmark": 0.02}, 6, None, 6, "2% a year"),
    "walk-forward": ({"rule": WALK}, 6, None, 6, "the last 12 of"),
    "undated": ({}, 6, False, 6, "The winner is t"),
    "intraday": ({}, 6, [f"2024-01-02T10:{n // 60:02}:{n % 60:02}Z" for n in range(400)], 6, "The winner is t"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_search_has_its_pages(api, pages, kind):
    protocol, trials, dates, charts, words = KINDS[kind]
    api.open(replicates=999, **protocol)
    if isinstance(trials, int):
        trials = [trial(n, row) for n, row in enumerate(noise(trials, 400, edge=-6))]
    if trials:
        api.record(trials, dates=dates)
        assert "Attempt 1" in pages.read(f"/trials/{api.size()}").text
    page, report = pages.read("/searches/s"), api.report()
    assert (len(page.charts), words in page.text, report["summary"] in page.text) == (charts, True, True)
    assert not re.search(r"\b(nan|inf)\b", " ".join([page.text, *page.labels]), re.IGNORECASE)
    if report["winner"] and kind != "walk-forward":
        assert keys(page)[0] == report["winner"]["key"]
    if report["winner"]:
        assert report["summary"] in pages.read(f"/selections/{api.select()['id']}").text
    assert "1 search" in pages.read().text
    assert "s opened on d" in pages.read("/datasets/d").text


def test_the_curve_marks_the_periods_and_follows_a_holdouts_result(api, pages):
    selection = staged(api)
    before, at = pages.read("/searches/s"), api.size()
    assert {"Stage 1", "Stage 2", "Embargo", "Holdout", "No completed trial"} <= set(before.labels)
    tested = look(api, selection)["test"]["trials"][0]
    after = pages.read("/searches/s")
    assert f"t0 is confirmed: annual Sharpe {tested['annual_sharpe']:.3g}" in after.text
    assert len(after.all("path", "d")) == len(before.all("path", "d")) + 1
    earlier = pages.read("/searches/s", position=at)
    assert earlier.all("path", "d") == before.all("path", "d")
    assert ("On unseen data" in earlier.text, "Show the newest" in earlier.text) == (False, True)


def test_a_far_holdout_does_not_squeeze_the_curve(api, pages):
    api.open(replicates=999)
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": "2090-01-01", "end": "2095-01-01"})
    api.record_all(noise(1, 100))
    page = pages.read("/searches/s")
    assert ("beyond the dates shown" in page.text, "Holdout" in page.labels) == (True, False)


def test_the_heat_map_holds_each_cells_best_completed_trial(api, pages):
    api.open()
    points = [(a, b, c) for a in (30, 10, 20) for b in ("x", "y", "z") for c in (0, 1)]
    scored = [
        trial(n, params={"a": a, "b": b, "c": c}, score=a + "xyz".index(b) + c / 2)
        for n, (a, b, c) in enumerate(points)
    ]
    scored[1] |= {"status": "pruned", "score": 999}
    api.record(scored)
    labels = " ".join(pages.read("/searches/s").labels)
    assert "10 20 30 a x y z b" in labels
    assert "10.5 20.5 30 11.5 21.5 31.5 12.5 22.5 32.5" in labels


def test_a_long_axis_is_pooled_and_a_random_search_is_no_grid(api, pages):
    api.open()
    api.record([trial(n, params={"a": n // 2, "b": n % 2}, score=n) for n in range(600)])
    assert "Neighbouring values share a cell" in pages.read("/searches/s").charts[-1]
    api.open("random")
    api.record([trial(n, params={"a": n / 7, "b": n / 9}, score=n) for n in range(20)], "random")
    assert "do not lie on a grid" in pages.read("/searches/random").text


def test_the_table_sorts_filters_and_pages_at_one_position(api, pages):
    api.open()
    api.record([*(trial(n, score=n) for n in range(30)), trial(30, status="failed", error="OutOfMemory")])
    first = pages.read("/searches/s")
    assert keys(first) == [f"t{n}" for n in range(29, 4, -1)]
    assert "1 failure, all counted 1 OutOfMemory" in first.text
    assert keys(pages.read("/searches/s", sort="score", order="asc", status="", contains="T1"))[:3] == [
        "t1",
        "t10",
        "t11",
    ]
    assert keys(pages.read("/searches/s", status="failed")) == ["t30"]
    assert "No trial matches" in pages.read("/searches/s", contains="u").text
    api.record([trial(31, score=99)])
    (following,) = (link["href"] for _, link in first.tags if link.get("rel") == "next")
    assert keys(Document(pages.get(following).text)) == ["t4", "t3", "t2", "t1", "t0", "t30"]


def test_charts_are_drawn_once_and_go_with_their_judgement(api, pages, served, monkeypatch):
    drawn, draw = [], luck.all_trials
    monkeypatch.setattr(luck, "all_trials", lambda table: drawn.append(weakref.ref(table)) or draw(table))
    api.open()
    api.record([trial(0, score=1)])
    pages.read("/searches/s")
    pages.read("/searches/s", sort="key")
    assert len(drawn) == 1
    assert drawn[0]() in [description.table for description in gallery._DRAWN]
    served.ledger.reports.drop()
    for _ in range(50):  # An idle thread keeps its last request's objects until it has another.
        pages.read("/log")
    gc.collect()
    assert drawn[0]() is None


def test_pages_show_progress_and_reload_at_one_position_while_a_report_is_computed(api, pages, monkeypatch):
    release, judge = threading.Event(), report_cache.analyse
    monkeypatch.setattr(report_cache, "analyse", lambda *arguments: release.wait(60) and judge(*arguments))
    monkeypatch.setattr(visits, "PATIENCE_SECONDS", 0)
    api.open()
    api.record([trial(0, score=1)])
    try:
        for route in ("", "/searches/s", "/trials/3"):
            reply = pages.get(pages.home + route)
            assert "Judging" in reply.text
            assert reply.headers["refresh"] == f"2; url={pages.home}{route}?position=3"
    finally:
        release.set()
    api.read("/overview")
    assert not any("refresh" in pages.get(pages.home + route).headers for route in ("", "/searches/s", "/trials/3"))


def test_one_failed_analysis_hides_no_other_search(api, pages, monkeypatch):
    for name in "abc":
        api.open(name, name, new_dataset=True)
        api.record([trial(0, score=1)], name)
    assert pages.read().text.count("Record each trial's returns") == 3
    monkeypatch.setattr(report_cache, "analyse", lambda *_: 1 / 0)
    api.record([trial(1, score=1)], "a")
    assert [pages.read().text.count(step) for step in ("Its analysis failed", "Record each trial's")] == [1, 2]


def test_a_costly_diagnostic_is_a_link_away(api, pages):
    api.open(replicates=999)
    api.record_all(noise(3, 100))
    (link,) = (link for link in pages.read("/searches/s").all("a", "href") if "include=procedure" in link)
    assert "The whole selection rule, repeated" in pages.get(link).text


def test_the_report_file_stands_alone_with_the_checkpoint_of_its_position(api, book, cli, tmp_path):
    api.open(space=grid(6), replicates=999)
    api.record_all(noise(6, 100), dates=days(100))
    at, checkpoint, summary = api.size(), api.get("/checkpoint").text, api.report()["summary"]
    api.record_all(noise(1, 100, seed=1), dates=DATES[:100], first=6)
    run = cli("report", "s", "--position", at, "--include", "procedure", "--html", tmp_path / "s.html")
    assert run.code == 0, run.err
    page = Document((tmp_path / "s.html").read_text(encoding="utf-8"))
    assert Checkpoint.open(checkpoint, Verifier.parse(api.get("/verifier-key").text.strip())).size == at
    assert all(
        " ".join(text.split()) in page.text for text in (checkpoint, summary, f"position {at}", "rule, repeated")
    )
    addresses = [value for _, attributes in page.tags for name, value in attributes.items() if name in ("href", "src")]
    assert addresses
    assert all(address.startswith(("#", "data:")) for address in addresses)
    assert not {tag for tag, _ in page.tags} & {"script", "link", "form"}
    assert "/v1/projects/{project}/searches/{name}/report.html" in api.get(f"{api.url}/openapi.json").json()["paths"]
