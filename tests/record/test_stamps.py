"""A date is a day and a timestamp an instant, through every route."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.ledgers import noise, trial
from trialbook.record.fields import Span
from trialbook.schema.arrow import MEDIA_TYPE

DAYS = pd.bdate_range("2021-01-04", "2021-12-01")  # Across both changes of daylight saving time.
HOURS = pd.date_range("2021-01-01", periods=24 * 10, freq="h")
ZONES = ["Asia/Tokyo", "America/New_York", "Europe/London"]


def post_arrow(api, **columns):
    table, sink = pa.table(columns), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    api.write("/searches/s/trials", content=sink.getvalue(), headers={"Content-Type": MEDIA_TYPE})


@pytest.mark.parametrize("zone", ZONES)
def test_daily_data_at_local_midnight_keeps_its_day_through_every_route(api, book, zone):
    dates, values = DAYS.tz_localize(zone), noise(1, len(DAYS))[0]
    texts = [moment.isoformat() for moment in dates]
    search = book.search("s", dataset="d", periods_per_year=252)
    book.seal("h", dataset="d", start="2021-12-01", end="2021-12-31")
    search.record_many(pd.DataFrame({"pandas": values}, dates))
    search.record_many(pd.DataFrame({"pandas text": values}, texts))
    search.record_many(pl.DataFrame({"date": pl.Series(dates), "polars": values}))
    api.record([trial(0, values)], dates=texts)
    post_arrow(api, date=pa.array(dates), column=values)
    post_arrow(api, date=texts, text=values)
    post_arrow(api, key=["row"], dates=pa.array([list(dates)], pa.list_(pa.timestamp("us", zone))), values=[values])
    stored = [api.read(f"/trials/{row['id']}/series")["dates"] for row in api.rows()]
    assert stored == [DAYS.strftime("%Y-%m-%d").tolist()] * 7
    assert [exposure["kind"] for exposure in api.read("/holdouts/h")["exposures"]] == ["leak"] * 7


def test_hourly_data_in_another_zone_keeps_its_instants(api):
    api.open()
    api.record([trial(0, [0.1, 0.2])], dates=["2021-01-02T00:00+09:00", "2021-01-02T01:00+09:00"])
    assert (api.rows()[0]["start"], api.rows()[0]["end"]) == ("2021-01-01T15:00:00Z", "2021-01-01T16:00:00Z")


@pytest.mark.parametrize("zone", ["Z", "+09:00", "-05:00"])
@pytest.mark.parametrize(("end", "observations"), [("T00:00", 97), ("T01:00", 98)])
def test_a_window_ends_at_its_instant(api, zone, end, observations):
    window = {"start": f"2021-01-01T00:00{zone}", "end": f"2021-01-05{end}{zone}"}
    api.open(periods_per_year=8766, rule={"stages": [{"window": window}]}, replicates=999)
    api.record_all(noise(1, len(HOURS)), dates=[hour.isoformat() + zone for hour in HOURS])
    assert api.report()["winner"]["observations"] == observations


@pytest.mark.parametrize("zone", [None, *ZONES])
@pytest.mark.parametrize("start", [24 * 7, 24 * 7 + 1])
def test_development_data_never_leaks(book, zone, start):
    data = pd.Series(noise(1, len(HOURS))[0], HOURS.tz_localize(zone))
    book.seal("h", dataset="d", start=data.index[start], end=data.index[-1])
    search = book.search("s", dataset="d", periods_per_year=8766)
    development = search.development(data)
    search.record_many(development.to_frame("dated"))
    search.record_many(development.to_numpy() * 2)
    assert len(development) == start
    assert not book.holdouts()[0].exposed


def test_a_date_covers_its_day_and_midnight_does_not():
    day, midnight = (Span(start="2021-01-01", end=end) for end in ("2021-01-05", "2021-01-05T00:00:00"))
    assert (day.end, midnight.end) == ("2021-01-05", "2021-01-05T00:00:00Z")
    assert day.overlaps("2021-01-05T23:00:00Z", "2021-01-09")
    assert not midnight.overlaps("2021-01-05T01:00:00Z", "2021-01-09")
    assert midnight.overlaps("2021-01-05", "2021-01-09")


@pytest.mark.parametrize("offset", ["+09:00", "-05:00"])
def test_local_midnight_is_a_day_among_dates_and_an_instant_among_instants(offset):
    span = Span(start=f"2021-01-03T00:00{offset}", end=f"2021-01-05T00:00{offset}")
    hours = pd.to_datetime([hour.isoformat() + offset for hour in HOURS], utc=True)
    for index, inside in ((HOURS[::24], 3), (hours, 49)):
        first, last = span.bounds(times := index.as_unit("us").asi8)
        assert np.count_nonzero((first <= times) & (times <= last)) == inside
    assert [span.overlaps(day, day) for day in (f"2021-01-0{n}" for n in (2, 3, 5, 6))] == [False, True, True, False]
