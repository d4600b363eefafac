from pathlib import Path

import pytest

from trialbook.importers import Options, read


@pytest.fixture
def load(tmp_path):
    """Read text as if it were a saved file."""

    def load(text, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, Options(**options))

    return load


@pytest.fixture
def sample():
    """Read one of the small made-up files in files/, each of which has a trait of real exports."""
    return lambda name, **options: read(Path(__file__).with_name("files") / name, Options(**options))
