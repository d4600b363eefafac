from contextlib import closing

import pytest

from tests.witnesses import Pair


@pytest.fixture
def pair(tmp_path, new_database):
    with closing(Pair(tmp_path, new_database())) as started:
        started.start_witness()
        started.start_ledger()
        yield started
