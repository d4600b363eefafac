import datetime
import gzip
import json

import numpy as np
import pyarrow as pa
import pytest

from tests.ledgers import days, noise, trial
from trialbook.schema import arrow

ROUTE = "/searches/s/trials"
DATES = days(3)


def post_arrow(api, table, writer=pa.ipc.new_stream, **options):
    sink = pa.BufferOutputStream()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as stream:
        stream.write_table(table, max_chunksize=2)
    return api.post(ROUTE, content=sink.getvalue().to_pybytes(), headers={"Content-Type": arrow.MEDIA_TYPE})


@pytest.fixture(autouse=True)
def _search(api):
    api.open()


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"values": [0.1, float("inf"), 0.1]}, "values"),
        ({"values": [0.1, 1e300, 0.1]}, "values"),
        ({"values": [0.1, 0.2]}, "values"),
        ({"values": [0.1, "0.2", 0.3]}, "values.1"),
        ({"values": [0.1, True, 0.3]}, "values.1"),
        ({"values": [0.1, 0.2], "dates": [DATES[0], DATES[0]]}, "dates"),
        ({"values": [0.1, 0.2], "dates": [DATES[1], DATES[0]]}, "dates"),
        ({"values": [0.1], "dates": ["31/01/2020"]}, "dates"),
        ({"values": [0.1, 0.2, 0.3], "status": "started"}, "status"),
        ({"status": "done"}, "status"),
        ({"sharpe": 1.0}, "sharpe"),
        ({"score": float("nan")}, "score"),
        ({"params": {"x": float("inf")}}, "params"),
        ({"params": {"x": {"$int": "1"}}}, "params"),
        ({"revision": 99}, "revision"),
        ({"parents": ["nobody"]}, "parents"),
        ({"span": {"start": DATES[1], "end": DATES[0]}}, "span"),
        ({"summary": {"ic": 0.1, "observations": 9}}, "summary"),
        ({"summary": {"annual_sharpe": 1, "observations": 9, "kurtosis": 0}}, "summary.kurtosis"),
    ],
)
def test_bad_input_names_the_trial_and_field_and_writes_nothing(api, bad, field):
    body = {"dates": DATES, "trials": [trial(0, [0.1, 0.2, 0.3]), {"key": "bad", **bad}]}
    reply = api.post(ROUTE, content=json.dumps(body))
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert (reply.json()["trial"], reply.json()["field"]) == ("bad", field)
    assert api.size() == 2


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"trials": []}', b'{"trials": [1]}', b'{"trials": [{"key": "\\ud800"}]}']
)
def test_a_malformed_body_is_refused(api, body):
    assert api.post(ROUTE, content=body).status_code == 422
    assert api.post(ROUTE, content=body, headers={"Content-Type": arrow.MEDIA_TYPE}).status_code == 422


def test_an_unknown_search_gets_near_matches(api):
    api.open("momentum")
    assert "'momentum'" in api.record([trial(0)], "momentun", expect=404)["detail"]


def test_a_retry_adds_nothing_and_other_content_is_a_conflict(api):
    first = [trial(0, [0.1, 0.0, 0.3]), trial(1, status="failed")]
    assert api.record(first, expect=201)["added"] == 2
    assert api.record(first, expect=200)["added"] == 0
    padded = trial(0, [np.nan, 0.1, -0.0, 0.3], dates=["2009-01-01", *DATES], code_version="later")
    assert api.record([padded])["added"] == 0
    for other, field in ((trial(0, [0.1, 0.0, 0.4]), "values"), ({**first[1], "params": {"n": 2}}, "params")):
        refused = api.record([trial(5), other], expect=409)
        assert (refused["trial"], refused["field"]) == (other["key"], field)
    api.record([trial(7, score=1), trial(7, score=2)], expect=409)
    assert api.size() == 4


def test_a_trial_finishes_with_what_it_started_with(api):
    api.record([trial(0, status="started", code_version="abc")])
    assert api.report()["trials"]["unfinished"] == 1
    for _ in range(2):
        api.record([{"key": "t0", "values": [0.1, 0.2, 0.4]}, trial(0, status="started")])
    [row] = api.rows()
    assert (row["status"], row["params"], row["code_version"], api.size()) == ("completed", {"n": 0}, "abc", 4)


def test_a_result_extends_over_later_dates_but_never_changes(api):
    values, dates = noise(1, 90)[0], days(90)
    parts = [
        trial(0, values[a:b], dates=dates[a:b]) for a, b in ((0, 30), (30, 60), (0, 90), (0, 90), (30, 60), (0, 60))
    ]
    assert [api.record([part])["added"] for part in parts] == [1, 1, 1, 0, 0, 0]
    [row] = api.rows()
    assert api.read(f"/trials/{row['id']}/series")["values"] == values.tolist()
    api.record([trial(0, [*values[:-1], 0.5, 0.1], dates=days(91))], expect=409)
    api.record([trial(0, [0.1], dates=["2009-01-01"])], expect=409)


def test_timestamps_with_offsets_are_one_calendar(api):
    api.record([trial(0, [0.1, 0.2], dates=["2020-01-01T10:00:00+01:00", "2020-01-01T09:00:00.5Z"])])
    assert api.read("/trials/3/series")["dates"] == ["2020-01-01T09:00:00Z", "2020-01-01T09:00:00.500000Z"]


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_rows_and_columns_are_the_same_record_as_json(api, writer):
    values, dates = [[0.5, None, 0.25], [0.125, 0.5, 1.0]], list(map(datetime.date.fromisoformat, DATES))
    api.record([{"key": key, "values": row} for key, row in zip("ab", values, strict=True)])
    api.record([{"key": "c", "status": "failed", "params": {"n": 1}}])
    rows = {
        "key": pa.array(["a", "b", "c"]).dictionary_encode(),
        "status": [None, None, "failed"],
        "params": [None, None, {"n": 1}],
        "dates": [dates, None, None],
        "values": pa.array([*values, None], pa.list_(pa.float32())),
    }
    together = {"key": ["c"], "facts": ['{"key": "other", "status": "failed", "params": {"n": 1}}']}
    for table in (rows, together, {"date": dates, "a": values[0], "b": values[1]}, {"date": DATES, "a": values[0]}):
        assert post_arrow(api, pa.table(table), writer).json()["added"] == 0
    assert post_arrow(api, pa.table({"date": dates, "a": values[1]}), writer).status_code == 409


@pytest.mark.parametrize(
    ("table", "field"),
    [
        ({"key": ["bad"], "values": [[float("inf")]]}, "values"),
        ({"key": ["bad"], "values": [[0.1, 0.2]], "dates": [[DATES[1], DATES[0]]]}, "dates"),
        ({"key": ["bad"], "values": [[0.1]], "dates": [[DATES[0], DATES[1]]]}, "values"),
        ({"key": ["bad"], "params": ["{"]}, "params"),
        ({"key": ["bad"], "facts": ["[1]"]}, "facts"),
        ({"key": ["bad"], "colour": ["red"]}, "colour"),
        ({"date": [DATES[0], None], "bad": [0.1, 0.2]}, "dates"),
    ],
)
def test_bad_arrow_names_the_trial_and_field(api, table, field):
    problem = post_arrow(api, pa.table(table)).json()
    assert (problem["status"], problem["trial"], problem["field"], api.size()) == (422, "bad", field, 2)


def test_an_arrow_type_that_python_cannot_hold_is_refused(api):
    def stream(kind):
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), (table := pa.table({"key": kind})).schema) as writer:
            writer.write_table(table)
        return sink.getvalue().to_pybytes()

    # pyarrow cannot write an interval of months, so each 2 in turn becomes the 0 that names that unit.
    body = stream(pa.array([(1, 1, 1)], pa.month_day_nano_interval()))
    bodies = [body[:at] + b"\0" + body[at + 1 :] for at, byte in enumerate(body) if byte == 2]
    for body in (*bodies, stream(pa.array([1], pa.timestamp("us", "No/Where")))):
        assert api.post(ROUTE, content=body, headers={"Content-Type": arrow.MEDIA_TYPE}).status_code == 422


def test_compression_is_gzip_around_the_body(api):
    table = pa.table({"key": ["a"], "values": [[0.1] * 100]})
    assert "uncompressed" in post_arrow(api, table, compression="zstd").json()["detail"]
    packed = gzip.compress(json.dumps({"trials": [trial(0)]}).encode())
    replies = [api.post(ROUTE, content=body, headers={"Content-Encoding": "gzip"}) for body in (packed[:-4], packed)]
    assert [reply.status_code for reply in replies] == [422, 201]


def test_the_table_sorts_filters_and_keeps_its_position(api):
    api.record_all(noise(7, 60))
    api.record([trial(7, status="failed")])
    first = api.read(ROUTE, sort="annual_sharpe", order="desc", limit=5)
    api.record_all(noise(1, 60, edge=9), first=8)
    rows = first["items"] + api.rows(sort="annual_sharpe", order="desc", offset=5, position=first["position"])
    expected = np.argsort(-noise(7, 60).mean(axis=1) / noise(7, 60).std(axis=1))
    assert [row["key"] for row in rows] == [f"t{n}" for n in (*expected, 7)]
    assert [row["key"] for row in api.rows(status="failed") + api.rows(contains="T3")] == ["t7", "t3"]
