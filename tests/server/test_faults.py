import os
import subprocess
import time

import numpy as np
import pytest

import trialbook
from benchmarks import faults
from benchmarks.faults import Batch
from tests.ledgers import Api
from trialbook.server import service


def test_one_round_of_each_fault_loses_nothing(tmp_path):
    figures = faults.run(tmp_path, rounds=6)
    assert figures["violations"] == []
    assert len(figures["recovery_seconds"]) == 6
    assert figures["retries_that_found_their_batch"] + figures["abandoned_batches"]["whole"] > 0


@pytest.mark.parametrize(
    ("logged", "violation"),
    [
        ([], "a was acknowledged and is lost"),
        (["a/0", "a/1", "b/0"], "b is partial"),
        (["a/0", "b/0", "b/1", "a/1"], "a is partial"),
        (["a/0", "a/0"], "a/0 is there 2 times"),
        (["a/0", "a/1", "c/0"], "c was never posted"),
    ],
)
def test_the_check_sees_each_kind_of_harm(logged, violation):
    assert faults.violations([Batch("a", 2, added=2), Batch("b", 2)], logged) == [violation]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.parametrize(("spare", "stops"), [(2**16, False), (12 * 2**20, True)], ids=["for a table", "for the WAL"])
def test_a_full_disk_gives_a_clear_error_and_a_log_that_verifies(small_disk, spare, stops):
    def post(number):
        values = np.random.default_rng(number).normal(size=50_000).tolist()
        return api.post("/searches/s/trials", json={"trials": [{"key": str(number), "values": values}]})

    with service.running(folder := small_disk / "ledger") as running:
        key = (folder / "admin.key").read_text().strip()
        with Api(running.url, key) as api, trialbook.connect(running.url, key) as book:
            api.open()
            free = os.statvfs(small_disk)
            (ballast := small_disk / "ballast").write_bytes(bytes(free.f_bavail * free.f_frsize - spare))
            stored = next(number for number in range(100) if not post(number).is_success)
            for reply in (post(stored), post(stored)):
                assert (reply.status_code, "disk is full" in reply.text) == (503, True)
            ballast.unlink()
            deadline = time.monotonic() + 60
            while (reply := post(stored)).status_code == 503 and time.monotonic() < deadline:
                time.sleep(0.1)
            assert reply.json()["added"] == 1
            assert book.verify().size == 2 + stored + 1
    assert ("PANIC" in (folder / "postgres" / "postgres.log").read_text()) == stops
