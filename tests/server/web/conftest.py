import pytest

from tests.server.web.reading import Pages
from trialbook.server.web import visits


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """On a busy machine a small search would otherwise get the progress page."""
    monkeypatch.setattr(visits, "PATIENCE_SECONDS", 60)


@pytest.fixture
def pages(api):
    """A reader, signed in to the project of `api`."""
    with Pages(api.url, api.project) as client:
        assert client.sign_in(api.new_key("reader")["key"]).status_code == 303
        yield client
