import shutil
from contextlib import closing
from zipfile import ZipFile

import psycopg

from tests.server.web.reading import Document, Pages
from trialbook.server import backups, service, signing
from trialbook.server.store.database import Database
from trialbook.server.store.directory import Directory, hashed


def test_signing_out_voids_a_copied_cookie_on_every_process_and_no_other_session(api, served, tmp_path):
    shutil.copy(served.folder / "signing.key", tmp_path)
    with (
        service.running(tmp_path, database_url=served.serving_url) as second,
        Pages(api.url, api.project) as browser,
        Pages(api.url, api.project) as laptop,
        Pages(second.url, api.project) as copied,
    ):
        laptop.sign_in(api.key)
        for leave in (lambda: browser.post("/sign-out"), lambda: browser.sign_in(api.key)):
            browser.sign_in(api.key)
            copied.cookies = browser.cookies
            assert copied.get(copied.home).status_code == 200
            leave()
            assert [copied.get(url + copied.home).status_code for url in (api.url, second.url)] == [303, 303]
        assert laptop.get(laptop.home).status_code == 200


def test_a_backup_holds_no_session_that_a_restore_could_bring_back(new_database, tmp_path):
    owner, serving = new_database()
    with service.running(tmp_path / "data", database_url=serving):
        backups.back_up(tmp_path / "data", owner, tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert {"keys", "sessions"} & set(archive.namelist()) == {"keys"}


def test_a_session_expires_after_twelve_hours(api, served, pages):
    def after(hours):
        with psycopg.connect(served.owner_url) as connection:
            aged = "UPDATE sessions SET created = now() - %s * interval '1 hour' WHERE hash = %s"
            assert connection.execute(aged, (hours, hashed(*pages.cookies.values()))).rowcount == 1
        return pages.get(f"{pages.home}/log").status_code

    assert [after(11.9), after(12.1)] == [200, 303]
    assert "Max-Age=43200" in pages.sign_in(api.key).headers["set-cookie"]


def test_the_cookie_is_secure_when_a_proxy_says_that_the_request_came_over_https(api, pages):
    for scheme in ("https", "http"):
        reply = pages.post("/sign-in", data={"key": api.key}, headers={"X-Forwarded-Proto": scheme})
        assert ("Secure" in reply.headers["set-cookie"].split("; ")) == (scheme == "https")


def test_a_session_outlasts_a_new_signing_key_and_a_sign_in_to_another_ledger_on_the_host(
    api, pages, new_database, tmp_path
):
    owner, serving = new_database()
    with service.running(tmp_path, database_url=serving) as second:
        pages.post(f"{second.url}/sign-in", data={"key": (tmp_path / "admin.key").read_text()})
        before = str(second.ledger.signer.verifier)
    with closing(Database(owner)) as database:
        after = signing.rotate(tmp_path, Directory(database))[-1]
    with service.running(tmp_path, database_url=serving) as second:
        log = Document(pages.get(f"{second.url}/projects/default/log").text).text
        assert (before in log, after in log) == (False, True)
        pages.post(f"{second.url}/sign-out")
    pages.read("/log")


def test_a_forbidden_page_leads_to_the_keys_own_project_and_to_another_key(api, pages):
    page = Document(pages.get("/projects/default").text)
    assert (pages.home in page.all("a", "href"), page.all("form", "action")) == (True, ["/sign-out"])
    assert pages.read("/log").all("a", "href")[1] == pages.home
