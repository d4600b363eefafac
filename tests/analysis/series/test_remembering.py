"""Series kept between an analysis's passes."""

import errno
import pickle
import tempfile
from contextlib import ExitStack

import pytest

from trialbook.analysis.series.remembering import Remembering

NAMES = list("abcdef")


class Store:
    def __init__(self):
        self.asked = []

    def read(self, hashes):
        self.asked += hashes
        return [digest.encode() * 100 for digest in hashes]


def twice(memory):
    with ExitStack() as stack:
        stack.callback(memory.forget)
        for pair in [NAMES[:2], NAMES[2:4], NAMES[4:]] * 2 + [["d", "a", "d"]]:
            assert memory.read(pair) == [name.encode() * 100 for name in pair]


@pytest.mark.parametrize(
    ("room", "file_room", "again"), [(600, 0, ""), (200, 400, ""), (200, 200, "ef"), (0, 0, "abcdefda")]
)
def test_only_what_fits_nowhere_is_read_again(room, file_room, again):
    twice(Remembering(store := Store(), room, file_room))
    assert store.asked == [*NAMES, *again]


def test_a_full_disk_costs_only_time(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    twice(Remembering(store := Store(), 200, 400))
    assert store.asked == [*NAMES, *"cdefd"]


def test_a_worker_gets_it_empty():
    (memory := Remembering(Store())).read(NAMES)
    assert b"aaaa" not in pickle.dumps(memory)
