import re
import shlex
from contextlib import closing

from tests.ledgers import noise
from tests.server.web.reading import Pages
from tests.witnesses import Pair
from trialbook.server.web import formats


def test_pages_say_who_witnessed_an_entry_and_the_replay_command_checks_it(tmp_path, new_database, cli, monkeypatch):
    with closing(Pair(tmp_path, new_database())) as pair:
        pair.start_witness()
        pair.stop_witness()
        pair.start_ledger()
        api = pair.api
        api.open(replicates=999)
        api.record_all(noise(1, 100))
        selection = api.select()["id"]
        forward = api.write("/forward-tests", {"selection": selection})["id"]
        routes = (f"/selections/{selection}", f"/forward-tests/{forward}", f"/log/{forward}", "/overview.html")
        with Pages(api.url, api.project) as pages:
            pages.sign_in(api.key)
            assert all("Not yet witnessed" in pages.read(route).text for route in routes)
            pair.start_witness()
            pair.deliver()
            (seen,) = api.read("/witnessed", position=forward)["witnesses"]
            said = f"Witnessed by {seen['witness']} at {formats.moment(seen['time'])}"
            assert all(said in pages.read(route).text for route in routes)
            command = re.search(r"trialbook (replay (\S+) --key \S+ --witness \S+)", pages.read(routes[0]).text)
            monkeypatch.chdir(tmp_path)
            (tmp_path / command[2]).write_bytes(pages.get(f"{pages.home}{routes[0]}/bundle").content)
        assert cli(*shlex.split(command[1])).code == 0
