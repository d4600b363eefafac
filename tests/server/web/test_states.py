"""Page, file, text and JSON agree on every state of one project."""

import re
import uuid

import pytest

from tests.ledgers import Api
from tests.server.web.reading import Document
from tests.server.web.states import States
from trialbook.server.web import formats, search

# For each search: its verdict, its stage, and the state of each claim on its page.
EXPECTED = {
    "significant": ("significant", "selected", []),
    "luck": ("not_significant", "exploring", []),
    "open": ("needs_holdout", "exploring", []),
    "less": ("needs_holdout", "exploring", []),
    "two-sided": ("needs_holdout", "exploring", []),
    "deflated": ("not_significant", "exploring", []),
    "by-hand": ("significant", "selected", []),
    "combined": ("needs_holdout", "exploring", []),
    "two-stage": ("needs_holdout", "exploring", []),
    "factors": ("needs_holdout", "exploring", []),
    "empty": ("unavailable", "exploring", []),
    "failed": ("unavailable", "exploring", []),
    "summaries": ("not_significant", "exploring", []),
    "voided": ("unavailable", "exploring", []),
    "confirmed": ("confirmed", "confirmed", ["confirmed"]),
    "not-confirmed": ("not_confirmed", "holdout", ["not_confirmed"]),
    "inconclusive": ("needs_holdout", "holdout", ["inconclusive"]),
    "three-picks": ("confirmed", "confirmed", ["confirmed", "not_confirmed", "not_confirmed"]),
    "interim": ("needs_holdout", "holdout", ["inconclusive"]),
    "pending": ("needs_holdout", "holdout", ["pending"]),
    "scores": ("confirmed", "confirmed", ["confirmed"]),
    "declared": ("needs_holdout", "holdout", ["void"]),
    "leaked": ("needs_holdout", "selected", []),
    "ruled": ("unavailable", "exploring", []),
    "clean": ("confirmed", "confirmed", ["confirmed"]),
    "look-ahead": ("unavailable", "holdout", ["void"]),
    "running": ("needs_holdout", "forward", ["running"]),
    "stale": ("needs_holdout", "forward", ["running", "stale"]),
    "decayed": ("not_confirmed", "decayed", ["decayed"]),
    "followed": ("confirmed", "confirmed", ["confirmed"]),
}


@pytest.fixture(scope="module")
def states(served):
    with Api(served.url, served.key, uuid.uuid4().hex) as api:
        api.post(f"{served.url}/v1/projects", json={"name": api.project}).raise_for_status()
        yield States.of(api, served)


@pytest.fixture
def api(states):
    return states.api


@pytest.fixture
def undrawn(monkeypatch):
    """Charts are most of a page's cost, and have tests of their own."""
    monkeypatch.setattr(search, "charts_of", lambda *_: {})
    monkeypatch.setattr(search, "_plan", lambda *_: {"plan_chart": {}})


def plain(text):
    """Without what differs only in layout: spacing, a tile's split, and the marks around code."""
    return re.sub(r"[\s`,;]+", "", text)


def badges(html):
    return re.findall(r'<span class="badge \w+">([^<]*)', html)


def between(html, start, end):
    return html.partition(start)[2].partition(end)[0]


def said(judged):
    """What every interface must say of a report or a selection, from its JSON."""
    figures = [figure for figure in judged["key_figures"] if figure["name"] != "winner"]
    return [judged["summary"], judged["next_step"]["text"], *(one["label"] + one["value"] for one in figures)]


@pytest.mark.parametrize("name", EXPECTED)
def test_page_file_text_notebook_json_and_overview_agree(states, api, book, pages, undrawn, name):
    verdict, stage, claims = EXPECTED[name]
    report, printed = api.report(name), book.search(name).report()
    shown = [pages.read(f"/searches/{name}"), Document(api.get(f"/searches/{name}/report.html").text)]
    facts = said(report) if report["trials"]["counted"] else said(report)[:2]
    for text in (*(page.text for page in shown), str(printed), Document(printed._repr_html_()).text):
        assert [
            fact for fact in (*facts, *(one["message"] for one in report["findings"])) if plain(fact) not in plain(text)
        ] == []
    for page in shown:
        assert badges(between(page.html, 'aria-label="Verdict"', "</section>")) == list(
            map(formats.label, [verdict, *claims])
        )
    (row,) = (
        one for leader in book.overview().candidates for one in leader.members if one.current and one.search == name
    )
    assert (report["verdict"], row.verdict, row.stage, row.next_step) == (verdict, verdict, stage, printed.next_step)
    if name == "look-ahead":
        assert row.budget is None
    elif (net := printed.statistics.winners_curse).available:
        assert (row.budget, row.low, row.high) == pytest.approx((net.estimate, net.low, net.high), rel=1e-6)


def test_each_selection_agrees_too_and_links_to_its_looks(states, api, book, pages):
    for name, id in states.selections.items():
        selection, page = api.read(f"/selections/{id}"), pages.read(f"/selections/{id}")
        for text in (page.text, str(book.selection(id))):
            assert [fact for fact in said(selection) if plain(fact) not in plain(text)] == []
        assert badges(page.html)[0] == formats.label(selection["verdict"])
        looked = any(holdout["name"] == name for holdout in api.read("/holdouts"))
        assert (f"{pages.home}/holdouts/{name}" in page.all("a", "href")) == looked


def test_the_overview_is_the_same_as_a_page_a_file_text_and_json(api, book, pages, cli, tmp_path):
    run, overview = cli("overview", "--html", tmp_path / "overview.html"), api.read("/overview")
    assert run.code == 0, run.err
    file, page = Document((tmp_path / "overview.html").read_text(encoding="utf-8")), pages.read()
    assert [item["code"] for item in overview["attention"]] == [
        *("forward_decayed", "look_ahead", "forward_stale", "leak", "declared_exposure", "spent_holdout"),
        *("spent_holdout", "look_without_result", "ruling"),
    ]
    facts = [overview["summary"], *(item["message"] for item in overview["attention"])]
    facts += [row["next_step"]["text"] for row in overview["candidates"]]
    for text in (page.text, file.text, str(book.overview())):
        assert [fact for fact in facts if plain(fact) not in plain(text)] == []
    for shown in (page, file):
        verdicts = re.findall(r'data-label="Verdict"[^>]*><span class="badge \w+">([^<]*)', shown.html)
        assert verdicts == [formats.label(row["verdict"]) for row in overview["candidates"]]
    assert "1 near-duplicate" in page.text
    assert not {tag for tag, _ in file.tags} & {"script", "link", "form", "a"}
    assert " ".join(api.get("/checkpoint").text.split()) in file.text


@pytest.mark.parametrize("route", ["", "/searches"])
def test_the_lists_sort_and_filter(api, pages, route):
    def names(**query):
        return re.findall(r'<th scope="row"><a [^>]*><bdi>([^<]*)', pages.read(route, **query).html)

    assert names(stage="forward", sort="search") == ["running", "stale"]
    assert names(verdict="significant", contains=" BY-") == ["by-hand"]
    assert names(sort="search", order="desc")[0] == "voided"


@pytest.mark.parametrize(
    ("name", "results", "state"),
    [
        ("three-picks", ["Confirmed", "Not confirmed", "Not confirmed"], "Spent"),
        ("interim", ["Inconclusive"], "Look 1 of 2"),
        ("declared", ["Void"], "Declared seen"),
        ("leaked", ["Void"], "Leaked"),
        ("look-ahead", ["Void"], "Spent"),
    ],
)
def test_a_looks_results_are_the_same_wherever_they_are_shown(states, pages, undrawn, name, results, state):
    timelines = (f"/holdouts/{name}", f"/datasets/{name}", f"/selections/{states.selections[name]}")
    for page in (*map(pages.read, timelines), pages.read("/log", kind="outcome", search=name)):
        assert re.findall(r'class="result"><span class="badge \w+">([^<]*)', page.html) == results
    for page in map(pages.read, ("/claims", f"/searches/{name}")):
        row = between(page.html.partition('id="holdouts"')[2], f"/holdouts/{name}", "</tr>")
        assert badges(row) == [state, *results]


def test_the_claims_page_has_who_when_and_result(api, pages):
    claims, page = api.read("/claims")["items"], pages.read("/claims")
    table = between(page.html, "stacked claims", "</table>")
    assert table.count("<bdi>admin</bdi><small><time") == len(claims)
    assert (badges(table).count("Void"), badges(table).count("Stale")) == (2, 1)
    assert badges(between(pages.read("/claims", state="decayed").html, "stacked claims", "</table>")) == ["Decayed"]


def test_a_selection_by_hand_has_its_own_trial_and_verdict(pages, undrawn):
    listed = Document(between(pages.read("/searches/by-hand").html, 'id="selections"', "</section>")).text
    assert re.search("chose t0 Significant .* chose t1 by hand Not significant", listed)


def test_a_leaking_trials_page_says_so(api, pages):
    honest, leaking = (pages.read(f"/trials/{row['id']}").text for row in api.rows("leaked"))
    assert ("reached into" in honest, "This trial reached into holdout leaked" in leaking) == (False, True)


def test_a_search_for_lower_values_has_one_sign(pages):
    page = pages.read("/searches/less")
    winners = [label for label in page.labels if label.startswith(("Winner ", "Passes at"))]
    assert len(winners) == 3
    assert all(re.search(r" [-\N{MINUS SIGN}]\d", label) for label in winners)
    assert all(text in page.text for text in ("1 kept t0 \N{MINUS SIGN}3.00", "now -", "winner averaged -"))


def test_no_picture_shows_a_pass_under_a_test_that_it_is_not_of(pages):
    page = pages.read("/searches/deflated")
    assert not any(label.startswith("Passes") for label in page.labels)
    assert "decided by another test (Deflated Sharpe)" in page.charts[0]


def test_a_forward_test_has_its_pictures_on_its_page_and_in_the_file(states, api, pages, undrawn):
    test = api.read(f"/forward-tests/{states.forward['stale']}")
    for page in (pages.read(f"/forward-tests/{test['id']}"), pages.read("/searches/stale/report.html")):
        assert all(text in page.text for text in (test["summary"], test["findings"][0]["message"]))
        assert len(page.charts) == 3
        assert f"{test['low']:.2f} to {test['high']:.2f}" in page.charts[1]
    opened = pages.read(f"/forward-tests/{test['id']}", position=test["id"])
    assert (opened.charts, "Stale" in opened.text) == ([], False)


def test_a_plan_has_its_power_against_length_on_its_page_and_in_the_file(api, pages, monkeypatch):
    monkeypatch.setattr(search, "charts_of", lambda *_: {})
    for route, query in (("plan", {}), ("plan", {"annual_sharpe": 1}), ("report.html", {})):
        plan, page = (
            api.read("/searches/significant/plan", **query),
            pages.read(f"/searches/significant/{route}", **query),
        )
        assert plan["summary"] in page.text
        assert (f"Sharpe ratio of {plan['annual_sharpe']:.2f}" in page.charts[0], "The holdout" in page.labels) == (
            True,
            True,
        )
    assert "no Sharpe ratio to expect" in pages.read("/searches/empty/plan", annual_sharpe="").text


def test_alpha_betas_and_placebos_are_on_the_page_and_in_the_file(api, pages, undrawn):
    model, (placebo,) = api.report("factors")["statistics"]["factor_model"], api.report("look-ahead")["placebos"]
    for ending in ("", "/report.html"):
        page = pages.read(f"/searches/factors{ending}").text
        assert f"Alpha {model['annual_alpha']:.1%} a year" in page
        assert all(f"{formats.figure(beta, 'sharpe')} beta on {name}" in page for name, beta in model["betas"].items())
        page = pages.read(f"/searches/look-ahead{ending}")
        assert (placebo["summary"] in page.text, f"Real data {placebo['winner']:.2f}" in page.labels) == (True, True)


def test_every_kind_of_entry_has_its_line_in_the_log(api, pages):
    for kind in {entry["kind"] for entry in api.read("/entries", limit=1000)["items"]}:
        lines = re.findall(r"</strong>\s*<p>(.*?)</p>", pages.read("/log", kind=kind).html, re.DOTALL)
        assert lines
        assert all(Document(line).text for line in lines), kind
