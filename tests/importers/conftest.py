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
