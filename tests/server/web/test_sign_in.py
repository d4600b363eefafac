import shutil
from zipfile import ZipFile

from tests.server.web.reading import Pages
from trialbook.server import backups, service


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
