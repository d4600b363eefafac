"""Past one machine: several API processes, and analyses on Dask."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import trialbook
from tests.ledgers import Api, days, noise, trial
from tests.processes import Server
from trialbook.errors import SetupError, UnreachableError
from trialbook.server import workers as dask_workers


def second_server(served, folder, *arguments):
    folder.mkdir()
    shutil.copy(served.folder / "signing.key", folder)
    return Server(folder, "--database-url", served.serving_url, *arguments)


def test_two_api_processes_keep_one_log(served, api, tmp_path):
    values = noise(80, 100)
    with second_server(served, tmp_path / "second") as server, Api(server.url, api.key, api.project) as other:
        api.open()

        def write(number):
            return (api, other)[number % 2].record([trial(number // 2, values[number // 2])])["added"]

        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(write, range(160))) == 80
        assert api.get("/checkpoint").text == other.get("/checkpoint").text
        assert api.report() == other.report()
        with trialbook.connect(server.url, api.key, api.project) as book:
            assert book.verify().size == 82


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler's address, and its two workers. It gives up on a dead one sooner than by default."""
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    dask, file, stack = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json", ExitStack()
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        process = stack.enter_context(
            subprocess.Popen([*dask, *arguments, *common], cwd=tmp_path, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.kill)
        return process

    with stack:
        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path) for _ in range(2)]
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        yield json.loads(file.read_text())["address"], workers


def test_dask_gives_the_local_report_also_when_a_worker_is_killed(served, api, book, tmp_path, cluster):
    address, workers = cluster
    values = noise(4000, 250)
    values[::3, :40] = np.nan
    search = book.search("s", dataset="d", periods_per_year=252, replicates=999)
    search.record_many(values.T, dates=days(250))
    with (
        second_server(served, tmp_path / "second", "--scheduler", address) as server,
        Api(server.url, api.key, api.project) as other,
    ):
        assert other.report(position=2002) == api.report(position=2002)
        while other.get("/searches/s/report", headers={"Prefer": "respond-async"}).json().get("step") == "waiting":
            time.sleep(0.005)
        workers[0].kill()
        assert other.get("/searches/s/report", headers={"Prefer": "respond-async"}).status_code == 202
        assert other.report() == api.report()
        assert other.rows() == api.rows()
        workers[1].kill()
        assert (
            other.get("/searches/s/report?position=3000", headers={"Prefer": "respond-async, wait=1"}).status_code
            == 202
        )


def test_a_cluster_without_workers_or_scheduler_gives_an_error_and_no_hang(cluster, monkeypatch):
    address, processes = cluster
    monkeypatch.setattr(dask_workers, "_PATIENCE_SECONDS", 0.5)
    for process in processes:
        process.kill()
    with dask_workers.runner(address) as run, pytest.raises(UnreachableError, match="no workers"):
        list(run(abs, [(-1,)]))
    with pytest.raises(SetupError, match="No Dask scheduler"), dask_workers.runner("nonsense://"):
        pass
