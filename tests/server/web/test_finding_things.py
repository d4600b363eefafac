"""Positions, filters, links and labels."""

import re
import sys

import pytest

from tests.ledgers import days, grid, noise, trial
from tests.looks import with_sharpe
from tests.server.web.reading import PICK, SCREEN, SEALED, Document, staged
from trialbook.record import stamps
from trialbook.server.web import formats
from trialbook.server.web.charts import timeline


def keys(document):
    return re.findall(r'<th scope="row"><code><a [^>]*><bdi>([^<]*)', document.html)


def test_links_keep_an_earlier_position_which_may_be_typed_as_it_is_printed(api, pages):
    api.open()
    api.record([trial(n, score=n) for n in range(1000)])
    selection = api.select()["id"]
    api.write("/searches/s/notes", {"text": "later"})
    for route in ("", "/searches", "/searches/s", "/trials/3", f"/selections/{selection}", "/datasets/d", "/log/3"):
        page = pages.read(route, position=" 1,003")
        links = [link for link in page.all("a", "href") if link.startswith(pages.home) and "position=" not in link]
        newest = {pages.home + route, f"{pages.home}/searches/s", f"{pages.home}/selections/{selection}/bundle"}
        assert set(links) <= newest
        assert ("as of position 1,003, and it now has 1,004" in page.text, "position" in page.all("input", "name")) == (
            True,
            True,
        )
    assert "it now has" not in pages.read(position="").text
    assert "after position 5" in pages.read(f"/selections/{selection}", 404, position=5).text


def test_the_log_filters_and_jumps(api, pages):
    api.open()
    api.open("other")
    with api.as_role("researcher") as colleague:
        colleague.record([trial(0, score=1)], "other")
    api.record([trial(0, score=1)])

    def listed(**query):
        return re.findall(r'/log/(\d+)"', pages.read("/log", **query).html)

    assert (listed(kind="trial"), listed(search="other "), listed(kind="trial", author="admin")) == (
        ["5", "4"],
        ["4", "3"],
        ["5"],
    )
    assert pages.get(f"{pages.home}/log?entry=4").headers["location"] == f"{pages.home}/log/4"


def test_the_funnel_leads_to_the_trials_that_fell_with_the_value_that_they_lost_on(api, pages):
    selection = staged(api)
    links = [link for link in pages.read(f"/selections/{selection}").all("a", "href") if "fate=" in link]
    fallen = [Document(pages.get(link).text) for link in links]
    assert [len(keys(page)) for page in fallen] == [1, 6, 4]
    row = api.rows(fate="stage 1: outranked")[0]
    assert f"Stage 1: outranked Sharpe {formats.figure(row['lost_at'], 'sharpe')}" in fallen[1].text
    assert f"outranked, at Sharpe {formats.figure(row['lost_at'], 'sharpe')}" in pages.read(f"/trials/{row['id']}").text


def test_a_screen_gives_the_reason_that_fewer_trials_are_adjusted_for(api, pages):
    windows = [{"start": part[0], "end": part[-1]} for part in (SCREEN, PICK)]
    stages = [{"window": window, "keep": keep} for window, keep in zip(windows, (2, 1), strict=True)]
    api.open(space=grid(6), rule={"stages": stages, "embargo_days": 5}, replicates=999)
    api.record_all([with_sharpe(6 - number, len(SCREEN), number) for number in range(6)], dates=SCREEN)
    api.record_all(noise(2, len(PICK)), dates=PICK)
    assert "Adjusted for 2 trials; the rest were dropped" in pages.read(f"/selections/{api.select()['id']}").text


def test_pruned_trials_do_not_crowd_the_winner_out_of_the_file(api, pages):
    api.open()
    api.record(
        [*(trial(n, score=100 + n, status="pruned") for n in range(66)), *(trial(n, score=n) for n in range(66, 72))]
    )
    table = pages.read("/searches/s/report.html").html.partition('class="trials"')[2]
    assert re.findall(r"<bdi>(t\d+)", table)[:7] == ["t71", "t70", "t69", "t68", "t67", "t66", "t65"]


def test_one_searchs_many_leaks_do_not_hide_anothers(api, pages):
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": SEALED[0], "end": SEALED[-1]})
    span = {"start": SEALED[0], "end": SEALED[9]}
    for name, count in (("many", 250), ("one", 1)):
        api.open(name)
        api.record([trial(n, score=n, span=span) for n in range(count)], name)
    assert "'one' reached into the range of holdout 'h'" in pages.read("/searches/one").text
    for route in ("/datasets/d", "/holdouts/h"):
        assert "t0 completed in one, and reached into h" in pages.read(route).text


def test_a_series_that_skips_the_sealed_dates_has_a_gap(api, pages, monkeypatch):
    drawn, join, dates = [], timeline.joined, days(900)
    monkeypatch.setattr(timeline, "joined", lambda ranges: drawn.append(join(ranges)) or drawn[-1])
    api.open()
    for number, kept in enumerate((dates[:300] + dates[560:], dates[100:300])):
        api.record_all(noise(1, len(kept), number), dates=kept, first=number)
    pages.read("/datasets/d")
    spans = [(dates[0], dates[299]), (dates[560], dates[-1])]
    assert drawn == [[(stamps.first(start), stamps.last(end)) for start, end in spans]]


def test_a_score_too_large_to_draw_is_listed_as_not_drawn(api, pages):
    api.open()
    scores = (-sys.float_info.max, 1, 2, 3)
    api.record([trial(n, params={"a": n // 2, "b": n % 2}, score=score) for n, score in enumerate(scores)])
    for route in ("/searches/s", "/searches/s/report.html"):
        assert pages.read(route).text.count("A figure of -1.8e+308 is too large to draw") == 2


def test_close_scores_and_long_keys_are_told_apart(api, pages):
    api.open()
    prefix = "features=" + "x" * 150
    api.record([trial(n, key=f"{prefix}{n}", score=0.91231 + n / 1e5) for n in range(3)])
    page = pages.read("/searches/s")
    assert (keys(page), "0.91232" in page.text) == ([f"{prefix}{n}" for n in (2, 1, 0)], True)


@pytest.mark.parametrize(
    "texts",
    [
        ["gradient_boosting_depth_3", "gradient_boosting_depth_4"],
        ["momentum_lookback_A_with_a_long_tail", "momentum_lookback_B_with_a_long_tail", "value_and_then_some_more"],
        ["a_long_common_prefix", "a_long_common_prefix_2", "short"],
    ],
)
def test_labels_are_cut_where_they_agree(texts):
    labels = formats.shortened(texts, 12)
    assert (len(set(labels)), max(map(len, labels))) == (len(texts), 12)


@pytest.mark.parametrize("trials", [[trial(0, score=1)], [trial(0, summary={"annual_sharpe": 1, "observations": 99})]])
def test_a_costly_diagnostic_is_not_offered_where_it_cannot_run(api, pages, trials):
    api.open()
    api.record(trials)
    assert "Compute it" not in pages.read("/searches/s").text


def test_a_trailing_slash_leads_to_the_page(pages):
    assert pages.get(f"{pages.home}/log/?kind=trial").headers["location"] == f"{pages.home}/log?kind=trial"
    assert pages.get(f"{pages.home}/", follow_redirects=True).url.path == pages.home
