import io
import json
import logging

import httpx
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.ledgers import Api
from trialbook.server import service
from trialbook.server.monitoring import JsonLines
from trialbook.server.store.log import Log

SEALED = "the sealed data"


@pytest.fixture
def log(caplog):
    """Everything that any logger says, as the server would write it."""
    caplog.set_level(logging.INFO, "trialbook")
    handler = logging.StreamHandler(text := io.StringIO())
    handler.setFormatter(JsonLines())
    logging.root.addHandler(handler)
    yield text
    logging.root.removeHandler(handler)


def events(log, name):
    return [line for line in map(json.loads, log.getvalue().splitlines()) if line["event"] == name]


@pytest.mark.parametrize(
    ("error", "status"), [(ValueError, 500), (psycopg.DataError, 500), (psycopg.OperationalError, 503)]
)
def test_no_secret_reaches_a_reply_or_the_log(api, log, monkeypatch, error, status):
    def copying(*_):
        raise error(SEALED)

    api.open()
    api.write("/holdouts", {"name": "h", "dataset": "d", "start": "2030-01-01", "end": "2030-12-31"})
    secret = api.new_key("reader")["key"]
    monkeypatch.setattr(Log, "copying", copying)
    replies = [
        api.put("/holdouts/h/data", content=SEALED),
        api.get(f"/{secret}", params={"key": secret}),
        api.get("/entries", headers={"Authorization": f"Bearer {secret}x"}),
        api.get(f"{api.url}/metrics"),
    ]
    assert [reply.status_code for reply in replies] == [status, 404, 401, 200]
    said = log.getvalue() + "".join(reply.text for reply in replies)
    assert [it for it in (SEALED, secret, api.key) if it in said] == []
    if status == 500:
        (failure,) = events(log, "request failed")
        assert (failure["error"], __file__ in failure["at"][-1]) == (error.__name__, True)


def test_a_library_s_message_loses_what_it_quotes(log):
    logging.getLogger("psycopg").warning("error ignored in rollback: %s", ValueError(SEALED), extra={"row": SEALED})
    logging.getLogger("asyncio").error(f"Task exception was never retrieved\nfuture: {SEALED}")
    logging.getLogger("uvicorn").error(ValueError(SEALED))
    assert SEALED not in log.getvalue()
    assert events(log, "Task exception was never retrieved")[0]["logger"] == "asyncio"


def test_metrics_count_requests_and_the_entries_that_a_key_reaches(api):
    def samples():
        families = text_string_to_metric_families(reader.get(f"{api.url}/metrics").text)
        return {(it.name, *sorted(it.labels.values())): it.value for family in families for it in family.samples}

    requests = ("trialbook_request_seconds_count", "200", "GET", "read_checkpoint")
    with api.as_role("reader") as reader:
        api.open()
        before, size = samples().get(requests, 0), api.size()
        after = samples()
    assert after[requests] == before + 1
    assert {it[1]: value for it, value in after.items() if it[0] == "trialbook_log_entries"} == {api.project: size}
    assert httpx.get(f"{api.url}/metrics").status_code == 401


def test_readiness_follows_the_database_and_liveness_does_not(new_database, tmp_path):
    def statuses():
        return [api.get(f"{running.url}/{route}").status_code for route in ("healthz", "readyz")]

    owner_url, url = new_database()
    role = psycopg.conninfo.conninfo_to_dict(url)["user"]
    with (
        service.running(tmp_path, database_url=url) as running,
        Api(running.url, "none") as api,
        psycopg.connect(owner_url, autocommit=True) as owner,
    ):
        assert statuses() == [200, 200]
        owner.execute(f"ALTER ROLE {role} NOLOGIN")
        owner.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s", [role])
        assert statuses() == [200, 503]
        owner.execute(f"ALTER ROLE {role} LOGIN")
        assert statuses() == [200, 200]
