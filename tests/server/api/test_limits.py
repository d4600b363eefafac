"""Input past a limit is refused by a real server whose memory is capped."""

import gzip
import json
import resource
import sys

import pyarrow as pa
import pytest

from tests.ledgers import Api
from tests.processes import Server
from trialbook.record import limits
from trialbook.schema import arrow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on another process needs Linux")
TRIALS, SEARCHES = "/searches/s/trials", "/searches"
HEADROOM = 2**30


def search(**protocol):
    return json.dumps({"name": "big", "dataset": "d", "periods_per_year": 252, **protocol}).encode()


def ipc(column):
    table, sink = pa.table({"key": ["a"], "values": column}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue().to_pybytes()


def nested(depth):
    return b'{"trials": [{"key": "a", "params": {"x": ' + b"[" * depth + b"]" * depth + b"}}]}"


AS_ARROW = {"Content-Type": arrow.MEDIA_TYPE}
CASES = {
    "body": (TRIALS, lambda: (b" " * 2**20 for _ in range(limits.JSON_BYTES // 2**20 + 1)), {}, "MiB"),
    "unpacked": (TRIALS, lambda: gzip.compress(b" " * (limits.JSON_BYTES + 1), 1), {"Content-Encoding": "gzip"}, "MiB"),
    "nesting": (TRIALS, lambda: nested(limits.NESTING), {}, "nest"),
    "deep nesting": (TRIALS, lambda: nested(10**6), {}, "recursion limit"),
    "parameters": (TRIALS, lambda: json.dumps({"trials": [{"key": "a", "params": {"x": "y" * 10**5}}]}), {}, "bytes"),
    "series": (
        TRIALS,
        lambda: b'{"trials": [{"key": "a", "values": [%b0]}]}' % (b"0," * limits.OBSERVATIONS),
        {},
        "at most",
    ),
    "trials": (TRIALS, lambda: b'{"trials": [%b{}]}' % (b'{"key":"a"},' * limits.TRIALS_PER_REQUEST), {}, "at most"),
    "empty objects": (TRIALS, lambda: b'{"trials": [%b{}]}' % (b"{}," * 40_000_000), {}, "objects and arrays"),
    "arrow nulls": (
        TRIALS,
        lambda: ipc(pa.LargeListArray.from_arrays([0, 2 * 10**9], pa.Array.from_buffers(pa.null(), 2 * 10**9, [None]))),
        AS_ARROW,
        "unpacks",
    ),
    "space": (SEARCHES, lambda: search(space={"grid": {str(n): list(range(1000)) for n in range(6)}}), {}, "at most"),
    "replicates": (SEARCHES, lambda: search(replicates=10**9), {}, "replicates"),
    "stages": (SEARCHES, lambda: search(rule={"stages": [{}] * 1000}), {}, "at most"),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limits") / "data") as server:
        with open(f"/proc/{server.process.pid}/status") as status:
            used = next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmData"))
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (used + HEADROOM,) * 2)
        with Api(server.url, server.key) as api:
            api.open()
            yield api


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(capped, case):
    route, body, headers, cause = CASES[case]
    reply = capped.post(route, content=body(), headers=headers, timeout=30)
    assert (reply.status_code in (413, 422), cause in reply.json()["detail"]) == (True, True), reply.text
    assert capped.size() == 2
