import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ledgers import noise
from tests.server.web.reading import look, staged

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="The browser tests need chromium on PATH.")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=BROWSER, args=["--disable-gpu", "--disable-quic"])
        yield launched
        launched.close()


@pytest.fixture
def page(browser, api):
    """Fails its test on any console error or warning, and on any request to another host."""
    faults, local = [], (f"{api.url}/", "data:", "file:")
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        context.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
        context.on("weberror", lambda error: faults.append(error.error))
        yield context.new_page()
    assert not faults


def follow(page, name):
    """The page that a link leads to must fit a phone and a desk."""
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def test_a_reviewer_goes_from_sign_in_to_the_log(api, page):
    look(api, selection := staged(api))
    page.goto(api.url)
    page.get_by_label("Key").fill(api.new_key("reader")["key"])
    press(page, "Sign in")
    expect(page.locator("tbody .badge")).to_have_text("Confirmed")
    assert page.evaluate("document.cookie") == ""

    follow(page, "s")
    expect(page.locator(".sentence")).to_have_text(api.report()["summary"])
    expect(page.locator("svg.chart")).to_have_count(7)
    shown = page.locator(".trials tbody th")
    for order in ("asc", "desc"):
        follow(page, "Naive p")
        expect(shown).to_have_text([row["key"] for row in api.rows(sort="p_value", order=order)])
    page.get_by_label("Status").select_option("failed")
    press(page, "Filter")
    expect(shown).to_have_text(["t11"])
    follow(page, "t11")
    expect(page.locator("pre")).to_have_text("ZeroDivisionError")

    follow(page, "d")
    follow(page, f"Selection {selection}")
    expect(page.locator(".funnel h3")).to_have_text(["Stage 1", "Stage 2"])
    follow(page, "Log")
    expect(page.locator("#checkpoint")).to_have_text(api.get("/checkpoint").text)
    page.locator(".account").click()
    press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_the_report_file_is_styled_and_drawn_with_no_server(api, page, tmp_path):
    staged(api)
    (file := tmp_path / "report.html").write_bytes(api.get("/searches/s/report.html").content)
    page.context.set_offline(True)
    page.goto(file.as_uri())
    expect(page.locator("svg.chart")).to_have_count(8)
    expect(page.locator(".figures")).to_have_css("display", "grid")
    assert page.pdf().startswith(b"%PDF")


def sign_in(page, api, route=""):
    page.goto(f"{api.url}/projects/{api.project}{route}")
    page.get_by_label("Key").fill(api.key)
    press(page, "Sign in")


@pytest.mark.parametrize("session", ["live", "ended"])
def test_a_downloaded_bundle_replays_with_the_command_as_printed(api, page, cli, tmp_path, monkeypatch, session):
    sign_in(page, api, f"/selections/{staged(api)}")
    command, link = (
        shlex.split(page.locator("#replay").inner_text()),
        page.get_by_role("link", name="Download the bundle"),
    )
    if session == "ended":
        page.context.clear_cookies()
        link.click()
        page.get_by_label("Key").fill(api.key)
        link = page.get_by_role("button", name="Sign in")
    with page.expect_download() as download:
        link.click(no_wait_after=True)
    download.value.save_as(tmp_path / download.value.suggested_filename)
    monkeypatch.chdir(tmp_path)
    run = cli(*command[1:])
    assert (command[0], run.code, "Everything replays" in run.out) == ("trialbook", 0, True)


def test_every_snippet_runs_as_printed_and_does_no_harm(api, page, cli, tmp_path, monkeypatch):
    def run_snippets(**names):
        settings, code = page.locator("pre.snippet").all_inner_texts()
        for line in settings.replace("...", api.key).splitlines():
            monkeypatch.setenv(*shlex.split(line)[1].split("=", 1))
        exec(code, names)

    sign_in(page, api)
    run_snippets()
    assert api.report("first")["trials"]["completed"] == 1
    spaces = {
        "it's a grid": {"grid": {"kind": ["e'ma", "sma"], "on": [True, None]}},
        "list": {"candidates": [{"n": [1.5]}]},
    }
    for seed, (name, space) in enumerate(spaces.items()):
        api.open(name, name, new_dataset=True, space=space, replicates=999)
        page.goto(f"{api.url}/projects/{api.project}/searches/{name}")
        run_snippets(backtest=lambda seed=seed, **params: noise(1, 100, seed)[0])
        report = api.report(name)
        assert (report["trials"]["completed"], report["family"]["closed"]) == (1, True)

    (file := tmp_path / "overview.html").write_bytes(api.get("/overview.html").content)
    page.goto(file.as_uri())
    (kept := tmp_path / "checkpoint").write_text(page.locator("#checkpoint").text_content(), encoding="utf-8")
    given = {"VERIFIER_KEY": page.locator("#verifier").inner_text(), "FILE": kept}
    assert cli(*(given.get(word, word) for word in page.locator("#verify").inner_text().split()[1:])).code == 0


def test_the_menu_closes_on_escape_and_filters_agree_with_their_rows_after_back(api, page):
    staged(api)
    sign_in(page, api, "/searches/s")
    page.locator(".account").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
    page.get_by_label("Status").select_option("failed")
    press(page, "Filter")
    page.go_back()
    expect(page.locator(".trials tbody tr")).to_have_count(12)
    expect(page.get_by_label("Status")).to_have_value("")
    page.set_viewport_size({"width": 375, "height": 800})
    size = "text => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a"
    assert min(page.locator(".chart text").evaluate_all(f"texts => texts.map({size})")) >= 11
    page.get_by_label("As of position").fill("4")
    press(page, "Show")
    expect(page.locator(".notice")).to_contain_text("as of position 4")


def test_the_apis_examples_work_in_a_project_that_has_data(api, page):
    staged(api)
    sign_in(page, api, "/log")
    page.get_by_role("link", name="API").click()
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".auth-container input").fill(api.key)
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    # Swagger UI takes a second for each, so these are from the data to the gate. The API's own tests send them all.
    writes = ("datasets/{name}/revisions", "searches", "searches/{name}/trials", "searches/{name}/selections")
    writes += ("holdouts", "holdouts/{name}/exposures", "exposures/{id}/results")
    for method, route in (*(("post", route) for route in writes), ("get", "selections/{id}/gate")):
        operation = page.locator(f'.opblock-{method}:has([data-path="/v1/projects/{{project}}/{route}"])')
        operation.locator(".opblock-summary-control").click()
        with page.expect_response(lambda reply: "/v1/" in reply.url) as replied:
            operation.locator(".execute").click()
        assert replied.value.ok, (replied.value.url, replied.value.text())
    assert [claim["kind"] for claim in api.read("/claims")["items"]] == ["look"]
    expect(operation.locator(".live-responses-table")).to_contain_text("verdict", timeout=60_000)
    follow(page, "Claims")
