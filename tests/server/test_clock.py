from datetime import datetime, timedelta, timezone

from tests.ledgers import Api
from trialbook.server import service
from trialbook.server.clock import ManualClock


def test_entries_carry_the_injected_time_whatever_a_request_says(new_database, tmp_path):
    clock = ManualClock("2015-03-02T09:30")
    with (
        service.running(tmp_path, database_url=new_database()[1], clock=clock) as running,
        Api(running.url, (tmp_path / "admin.key").read_text().strip()) as api,
    ):
        api.open()
        clock.set(datetime(2015, 3, 3, 9, tzinfo=timezone(timedelta(hours=9))))
        api.write("/searches/s/notes", {"text": "later"}, headers={"Date": "Tue, 01 Jan 2030 00:00:00 GMT"})
        times = [entry.time for entry in running.ledger.project("default").state.history.entries]
    assert times == ["2015-03-02T09:30:00.000000Z"] * 2 + ["2015-03-03T00:00:00.000000Z"]
