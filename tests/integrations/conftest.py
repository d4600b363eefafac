import pytest


@pytest.fixture(scope="session")
def mlflow_store(tmp_path_factory):
    """One for all tests, since making its tables is slow."""
    return f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db"
