import subprocess
import sys

import httpx
import pytest


def fetch_prices():
    httpx.Response(401, request=httpx.Request("GET", "https://vendor.invalid/?apikey=hunter2")).raise_for_status()


def run_backtester():
    subprocess.run([sys.executable, "-S", "-c", "raise SystemExit(1)", "--password=hunter2"], check=True)


@pytest.mark.parametrize(("work", "kind"), [(fetch_prices, "HTTPStatusError"), (run_backtester, "CalledProcessError")])
def test_a_failure_records_its_type_and_place_and_not_its_text(book, tmp_path, work, kind):
    search = book.search("s", dataset="d", periods_per_year=252)
    with pytest.raises(Exception, match="hunter2"), search.trial({"n": 0}):
        work()
    assert b"hunter2" not in book.export(tmp_path / "bundle").read_bytes()
    line = work.__code__.co_firstlineno + 1
    assert search.trials()[0].error == f"{kind}: at test_failures.py:{line} in {work.__name__}"


def test_its_text_is_recorded_on_request(book):
    search = book.search("s", dataset="d", periods_per_year=252)
    with pytest.raises(ValueError, match="no data"), search.trial({"n": 0}, error_text=True):
        raise ValueError("no data \ud800 at /q?apikey=hunter2&" + "x" * 20_000)
    error = search.trials()[0].error
    assert (error.startswith("ValueError: at test_failures.py:"), ": no data ? at /q?apikey=[hidden]&x" in error) == (
        True,
        True,
    )
