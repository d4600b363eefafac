"""Large Arrow bodies, which hold several record batches and are stored by COPY."""

import numpy as np
import pytest

from tests.ledgers import days
from trialbook.client.trials import result
from trialbook.record.series import Calendar
from trialbook.schema import arrow, packing
from trialbook.server.store.database import fetch

TRIALS, PERIODS = 150, 2_500
CALENDAR = Calendar.parse(days(PERIODS))


@pytest.fixture
def values(api):
    api.open()
    return np.random.default_rng(0).normal(0, 0.01, (TRIALS, PERIODS))


@pytest.fixture
def stored(api, served):
    """The hash of each row of the project's series, and those that its entries name."""

    def hashes():
        project = served.ledger.project(api.project)
        with project.log.database.connect() as connection:
            rows = fetch(connection, "SELECT hash FROM series WHERE project = %s", project.log.project)
        return sorted(digest.hex() for (digest,) in rows), sorted(project.refresh().history.blobs)

    return hashes


def completed(values, calendar=CALENDAR):
    return [result(row, calendar, key=str(number)) for number, row in enumerate(values)]


def post(api, results):
    return api.post("/searches/s/trials", content=packing.encode(results), headers={"Content-Type": arrow.MEDIA_TYPE})


def test_each_series_is_stored_once_and_in_order(api, values, stored):
    values[2] = values[0]
    assert [post(api, completed(values)).json()["added"] for _ in range(2)] == [TRIALS, 0]
    rows, named = stored()
    assert rows == named
    assert len(rows) == TRIALS  # One calendar, and one series that two trials share.
    assert [api.read(f"/trials/{3 + number}/series")["values"] for number in (0, 101)] == values[[0, 101]].tolist()


@pytest.mark.parametrize(("key", "value", "status"), [("last", np.inf, 422), ("0", 0.5, 409)])
def test_a_refusal_at_the_last_trial_leaves_nothing(api, values, stored, key, value, status):
    facts, _, _ = result(values[0], CALENDAR, key=key)
    reply = post(api, [*completed(values), (facts, np.full(PERIODS, value), CALENDAR)])
    assert (reply.status_code, reply.json()["trial"], api.size(), stored()) == (status, key, 2, ([], []))
    assert post(api, completed(values)).json()["added"] == TRIALS


@pytest.mark.parametrize("together", [True, False])
def test_an_extension_stores_only_its_later_part(api, values, stored, together):
    first, whole = completed(values[:, :-10], Calendar(CALENDAR.times[:-10])), completed(values)
    assert (
        sum(post(api, part).json()["added"] for part in ([first + whole] if together else [first, whole])) == 2 * TRIALS
    )
    rows, named = stored()
    assert rows == named


def test_calendars_carry_over_from_one_record_batch_to_the_next():
    values, later = np.ones((TRIALS, PERIODS)), Calendar(CALENDAR.times + 1)
    calendars = [*[CALENDAR] * 53, *[None] * 60, *[later] * 37]
    results = [result(row, calendar, key="k") for row, calendar in zip(values, calendars, strict=True)]
    decoded = [posted.observations.calendar for posted in arrow.decode(packing.encode(results))]
    assert [read.digest if read.dated else None for read in decoded] == [sent and sent.digest for sent in calendars]
