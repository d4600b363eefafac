import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
    expect(page.locator("svg.chart")).to_have_count(7)
    expect(page.locator(".figures")).to_have_css("display", "grid")
    assert page.pdf().startswith(b"%PDF")


def test_the_apis_documentation_makes_a_call_from_local_files_alone(api, page):
    page.goto(f"{api.url}/docs")
    page.get_by_text("/healthz", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"status": "ok"', timeout=30_000)
