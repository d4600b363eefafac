import re
import shlex
from base64 import b64encode
from urllib.parse import quote

from tests.ledgers import noise, trial
from tests.server.web.reading import SEALED, Document, look, staged

MARKUP = "<img src=x onerror=\"a('&amp;')\">{{7*7}}"


def test_an_empty_ledger_shows_code_that_posts_a_first_trial(api, book, pages):
    assert "No datasets yet" in pages.read("/datasets").text
    assert "There are no entries" in pages.read("/log").text
    settings, code = (Document(code).plain for code in re.findall("<pre.*?>(.*?)</pre>", pages.read().html, re.DOTALL))
    assert f"TRIALBOOK_URL={api.url}\nexport TRIALBOOK_PROJECT={api.project}" in settings
    exec(code, {})
    assert api.report("first")["trials"]["completed"] == 1
    assert "1 search" in pages.read().text


def test_a_selection_has_its_funnel_and_a_bundle_that_its_command_replays(api, pages, cli, tmp_path, monkeypatch):
    selection = staged(api)
    look(api, selection)
    api.write("/searches/s/retractions", {"key": "t0", "reason": "a bug"})
    page = pages.read(f"/selections/{selection}")
    assert re.search(
        "12 entered 1 out: failed 6 out: outranked 5 kept t0 .* 5 entered 4 out: outranked 1 kept", page.text
    )
    assert ("held up on sealed data" in page.text, "was retracted: a bug" in page.text) == (True, True)
    (download,) = (pages.get(link) for link in page.all("a", "href") if link.endswith("/bundle"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / download.headers["content-disposition"].rpartition("'")[2]).write_bytes(download.content)
    run = cli(*shlex.split(re.search(r"trialbook (replay \S+ --key \S+)", page.text)[1]))
    assert (run.code, "Everything replays" in run.out) == (0, True)


def test_any_entry_of_an_attempt_leads_to_its_page(api, pages):
    api.open(replicates=999)
    api.record([trial(0, score=1), trial(1, status="started")])
    api.record([trial(1, status="failed", error="Timeout")])
    api.record([trial(1, noise(1, 100)[0], attempt=2, parents=["t0"])])
    assert pages.read("/trials/4").text == pages.read("/trials/5").text
    assert "Failed Attempt 1" in pages.read("/trials/4").text
    assert "Unfinished Attempt 1" in pages.read("/trials/4", position=4).text
    page, row = pages.read("/trials/6"), api.rows()[-1]
    assert all(text in page.text for text in ("Completed Attempt 2", "Derived fromt0", f"{row['p_value']:.4f}"))
    assert len(page.charts) == 1


def test_a_datasets_timeline_is_in_order_and_shows_a_searchs_first_leak(api, pages):
    look(api, staged(api))
    api.write("/datasets", {"name": "copy", "derived_from": "d"})
    api.open("late", "copy")
    api.record_all(noise(3, len(SEALED)), "late", SEALED)
    page = pages.read("/datasets/d")
    kinds = [Document(kind).text for kind in re.findall('<strong class="kind">(.*?)</strong>', page.html, re.DOTALL)]
    assert " ".join(kinds) == "Dataset Revision Holdout Search Selection Exposure Outcome Dataset Link Search Leak"
    assert {"Revision 2", "Search s", "Search late", "Holdout h"} <= set(page.labels)
    assert "t0 completed in late, and reached into h" in page.text


def test_the_log_pages_back_under_the_checkpoint_of_its_position(api, pages):
    api.open()
    api.record([trial(n, score=n) for n in range(60)])
    first, checkpoint = pages.read("/log"), " ".join(api.get("/checkpoint").text.split())
    api.record([trial(60, score=0)])
    (following,) = (link["href"] for _, link in first.tags if link.get("rel") == "next")
    second = Document(pages.get(following).text)
    positions = [int(number) for page in (first, second) for number in re.findall(r"/log/(\d+)", page.html)]
    assert positions == list(range(62, 0, -1))
    assert (checkpoint in first.text, checkpoint in second.text) == (True, True)
    entry, proof = (
        api.read("/entries", offset=6, limit=1)["items"][0],
        api.read("/proofs/inclusion", position=7, size=62),
    )
    hashes = (b64encode(bytes.fromhex(digest)).decode() for digest in (proof["root"], *proof["proof"]))
    page = pages.read("/log/7", position=62).text
    assert all(text in page for text in (entry["canonical"], "inclusion proof at position 62", checkpoint, *hashes))


def test_names_parameters_and_notes_stay_text_everywhere(api, pages):
    name, values = f"{MARKUP} 動量?#%", ["$\\frac{$", "<b>&lt;", "動量🙂", "§0nn", "a\x1bb\n"]
    route = f"/searches/{quote(name, safe='')}"
    api.write("/holdouts", {"name": name, "dataset": name, "start": SEALED[0], "end": SEALED[-1]})
    api.open(name, name, replicates=999, stopping_rule=MARKUP)
    params = [{"<i>$_$": value, "מגמה": side} for value in values for side in (1, 2)]
    trials = [trial(n, row, key=f"{MARKUP}{n}", params=params[n]) for n, row in enumerate(noise(10, 100))]
    api.record([*trials, trial(10, params={MARKUP: MARKUP}, status="failed", error=MARKUP)], quote(name, safe=""))
    failed = api.size()
    api.write(f"{route}/notes", {"text": MARKUP})
    api.write(f"{route}/amendments", {"reason": MARKUP, "changes": {"alpha": 0.1}})
    manual = {"key": f"{MARKUP}0", "reason": MARKUP, "code_sha256": "0" * 64}
    selection = api.write(f"{route}/selections", {"manual": manual})["id"]
    dataset = route.replace("searches", "datasets")
    others = (f"{route}/report.html", f"/trials/{failed}", f"/selections/{selection}", "/log", f"/log/{failed}")
    for page in map(pages.read, ("", route, "/datasets", dataset, *others)):
        assert MARKUP in page.text
        assert not [tag for tag, attributes in page.tags if tag in ("b", "i", "script") or "onerror" in attributes]
    assert {pages.home + route, pages.home + dataset} <= set(pages.read("/datasets").all("a", "href"))
    assert {*values[:4], "a b ", "<i>$_$", "מגמה"} <= set(pages.read(route).labels)
    assert f"Search {name[:13]}…" in pages.read(dataset).labels
    assert MARKUP in pages.read(route, contains=MARKUP).all("input", "value")
