from urllib.parse import parse_qs, urlsplit

import pytest

from tests.ledgers import trial
from tests.server.web.reading import Document, Pages, look, staged
from trialbook.server.web import search, visits

ROUTES = (
    "", "/searches/s", "/searches/s/report.html", "/trials/3", "/selections/4", "/datasets", "/datasets/d", "/log",
    "/log/1", "/searches", "/searches/s/plan", "/overview.html", "/claims", "/selections/4/bundle", "/bundle",
)  # fmt: skip


@pytest.fixture
def stranger(api):
    api.open()
    api.record([trial(0, score=1.0)])
    api.select()
    with Pages(api.url, api.project) as client:
        yield client


def test_every_page_asks_a_stranger_to_sign_in_and_then_returns_to_it(api, stranger):
    for route in ROUTES:
        stranger.cookies.clear()
        wanted = f"{stranger.home}{route}?position=4"
        reply = stranger.get(wanted)
        assert (reply.status_code, reply.text) == (303, "")
        assert parse_qs(urlsplit(reply.headers["location"]).query) == {"next": [wanted]}
        assert wanted in Document(stranger.get(reply.headers["location"]).text).all("input", "value")
        assert stranger.sign_in(api.key, next=wanted).headers["location"] == wanted
        assert stranger.get(wanted).status_code == 200


@pytest.mark.parametrize("role", ["reader", "researcher", "steward", "admin"])
def test_every_role_reads_its_own_project_and_no_other(api, stranger, role):
    stranger.sign_in(f" {api.new_key(role)['key']}\n")
    assert stranger.get("/").headers["location"] == stranger.home
    assert "/projects/default" not in stranger.read().all("a", "href")
    stranger.home = "/projects/default"
    for route in ROUTES:
        assert f"The key is for project '{api.project}' only" in stranger.read(route, 403).text


def test_a_key_for_all_projects_can_switch_between_them(api, stranger):
    stranger.sign_in(api.key)
    assert "/projects/default" in stranger.read().all("a", "href")


def test_a_wrong_key_is_refused_and_not_echoed(stranger):
    reply = stranger.sign_in("tb_mistyped")
    assert (reply.status_code, "set-cookie" in reply.headers) == (401, False)
    assert "unknown or revoked" in reply.text
    assert "tb_mistyped" not in reply.text


def test_the_cookie_is_hidden_from_scripts_and_opens_nothing_in_the_api(api, stranger):
    header = stranger.sign_in(api.key).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(header.split("; "))
    assert api.key not in header
    size, root = api.size(), f"/v1/projects/{api.project}"
    for headers in ({}, {"Authorization": f"Bearer {next(iter(stranger.cookies.values()))}"}):
        assert stranger.post(f"{root}/searches/s/notes", json={"text": "n"}, headers=headers).status_code == 401
        assert stranger.get(f"{root}/searches/s/report.html", headers=headers).status_code == 401
    assert stranger.post(f"{stranger.home}/searches/s").status_code == 405
    assert api.size() == size


@pytest.mark.parametrize("ending", ["revoked", "signed out", "expired"])
def test_a_session_ends(api, stranger, ending, monkeypatch):
    key = api.new_key("reader")
    stranger.sign_in(key["key"])
    stranger.read("/log")
    if ending == "revoked":
        api.delete(f"{api.url}/v1/keys/{key['name']}").raise_for_status()
    elif ending == "signed out":
        stranger.post("/sign-out")
    else:
        monkeypatch.setattr(visits, "SESSION_SECONDS", -1)
    assert stranger.get(f"{stranger.home}/log").status_code == 303


@pytest.mark.parametrize("wanted", ["//example.invalid", "https://example.invalid/projects/a", "/projects/a\r\nb: c"])
def test_signing_in_leads_only_to_a_page_of_the_ledger(api, stranger, wanted):
    assert stranger.sign_in(api.key, next=wanted).headers["location"] == "/"


def test_a_form_from_another_site_signs_no_one_in(api, stranger):
    reply = stranger.post("/sign-in", data={"key": api.key}, headers={"Sec-Fetch-Site": "cross-site"})
    assert (reply.status_code, "set-cookie" in reply.headers) == (403, False)


def test_every_page_has_a_strict_policy_and_is_not_stored(api, stranger):
    stranger.sign_in(api.key)
    for address in ("/sign-in", "/docs", *(stranger.home + route for route in (*ROUTES[:-2], "/nowhere"))):
        headers = stranger.get(address).headers
        policy = dict(part.split(" ", 1) for part in headers["content-security-policy"].split("; "))
        sources = {source for value in policy.values() for source in value.split() if "sha256-" not in source}
        assert (policy["default-src"], headers["cache-control"]) == ("'none'", "no-store")
        assert sources <= {"'none'", "'self'", "data:"}
        assert policy.get("script-src") == ("'self'" if address == "/docs" else None)


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [
        ("/searches/ss", 404, "Did you mean 's'?"),
        ("/searches/s?sort=luck", 422, "sort"),
        ("/searches/s?position=99", 422, "no position 99"),
        ("/searches/s?position=1", 404, "opened at position 2"),
        ("/trials/1", 404, "no trial 1"),
        ("/trials/3?position=2", 404, "recorded after position 2"),
        ("/selections/x", 422, "id"),
        ("/datasets/e", 404, "no dataset 'e'"),
        ("/log/5", 404, "no entry 5"),
        ("/bundle?search=x", 404, "no search 'x'"),
        ("/nowhere", 404, "no such page"),
    ],
)
def test_an_error_is_a_page(api, stranger, route, status, words):
    stranger.sign_in(api.key)
    assert words in stranger.read(route, status).text


def test_a_fault_is_a_page_that_does_not_quote_it(api, stranger, monkeypatch):
    monkeypatch.setattr(search, "charts_of", lambda *_: {}["private"])
    stranger.sign_in(api.key)
    assert "private" not in stranger.read("/searches/s", 500).text


def test_the_api_keeps_its_problem_documents_in_a_browser(api):
    assert api.get("/nowhere", headers={"Accept": "text/html"}).json()["code"] == "not_found"


def test_no_page_shows_deposited_data_even_after_a_look(api, pages):
    selection = staged(api)
    api.put("/holdouts/h/data", content=b"the sealed prices").raise_for_status()
    deposit = api.size()
    look(api, selection)
    assert "17 bytes of sealed data" in pages.read("/datasets/d").text
    for route in ("/searches/s", f"/selections/{selection}", "/datasets/d", "/log", f"/log/{deposit}", "/bundle"):
        assert b"the sealed prices" not in pages.get(pages.home + route).raise_for_status().content
