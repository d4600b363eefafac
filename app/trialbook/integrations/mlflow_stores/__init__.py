"""An experiment's runs, from a tracking server, a database or an `mlruns` folder.

MLflow migrates a database that it opens and writes in a folder, so those two are read here without it.
"""

from urllib.parse import urlsplit

from trialbook.installs import needed
from trialbook.integrations.mlflow_stores.runs import Run

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")


def read_runs(tracking_uri: str, experiment: str) -> list[Run]:
    """Every run, deleted ones too, of the experiment with this name or id."""
    scheme = urlsplit(tracking_uri).scheme.partition("+")[0]
    with needed("mlflow"):
        from trialbook.integrations.mlflow_stores import database, folder, server

    if scheme in _DATABASES:
        return database.read_runs(tracking_uri, experiment)
    # A scheme of one letter is a drive on Windows.
    if (scheme == "file" or len(scheme) <= 1) and tracking_uri not in ("databricks", "databricks-uc"):
        return folder.read_runs(tracking_uri, experiment)
    return server.read_runs(tracking_uri, experiment)
