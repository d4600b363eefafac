"""Extending a series, with and without its earlier parts on the shelf."""

from random import Random

import numpy as np
import pytest

from benchmarks.memory import Memory, dates
from trialbook.analysis.shelf import Shelf
from trialbook.errors import ConflictError
from trialbook.record.series import Observations
from trialbook.schema.posts import TrialsPost
from trialbook.server.writes.trials import Recording

DAYS, VALUES = dates(0, 200), np.random.default_rng(0).normal(0, 0.01, 200)


class Ledger(Memory):
    reads = 0

    def read(self, hashes):
        self.reads += len(hashes)
        return super().read(hashes)

    def recording(self, shelf, rows, values=VALUES):
        post = TrialsPost(dates=np.array(DAYS)[rows].tolist(), trials=[{"key": "k", "values": values[rows].tolist()}])
        return Recording("s", post.checked(), self, shelf=shelf).decide


@pytest.mark.parametrize("seed", range(6))
def test_the_joined_hash_is_that_of_the_whole_series_whatever_is_kept(seed):
    random, ledger, shelf, end = Random(seed), Ledger(0), Shelf(2**20), 5
    ledger.write(ledger.recording(shelf, slice(end)))
    for _ in range(25):
        if random.random() < 0.2:
            shelf.clear()
        if random.random() < 0.3:  # Planned, and never written.
            ledger.recording(shelf, slice(end, end + 2), -VALUES)(ledger.history)
        start, end = random.choice([0, end]), end + random.randint(1, 3)
        ledger.write(ledger.recording(shelf, slice(start, end)))
        assert ledger.history.entries[-1].body.joined == Observations.of(VALUES[:end], None).series.values


def test_a_daily_extension_reads_no_earlier_part_again():
    ledger, shelf = Ledger(0), Shelf(2**20)
    for end in range(5, 60):
        ledger.write(ledger.recording(shelf, slice(end)))
    assert ledger.reads == 2


@pytest.mark.parametrize("room", [0, 2**20])
@pytest.mark.parametrize(
    ("rows", "changed"),
    [(np.arange(30), 12), (np.arange(30), 0), (np.delete(np.arange(30), 12), None), (np.arange(3, 30), None)],
    ids=["a later value", "the first value", "a date left out", "part of a part"],
)
def test_a_post_that_differs_from_any_part_is_no_extension(room, rows, changed):
    ledger, shelf, values = Ledger(0), Shelf(room), VALUES.copy()
    for end in range(5, 20):
        ledger.write(ledger.recording(shelf, slice(end)))
    values[[] if changed is None else changed] += 0.001
    with pytest.raises(ConflictError, match="other values"):
        ledger.write(ledger.recording(shelf, rows, values))
