"""Runs from a tracking server, through MLflow's client."""

from typing import Any

from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.store.artifact.mlflow_artifacts_repo import MlflowArtifactsRepository
from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri

from trialbook.integrations.mlflow_stores.runs import COMMIT_TAG, Run, find_experiment

_PAGE = 1_000


def read_runs(tracking_uri: str, experiment: str) -> list[Run]:
    """Oldest first, so that a run that starts meanwhile does not shift the pages."""
    client = MlflowClient(tracking_uri)
    named = client.get_experiment_by_name(experiment)
    candidates = [named] if named else client.search_experiments(ViewType.ALL)
    number = find_experiment(experiment, {str(found.experiment_id): found.name for found in candidates})
    runs: list[Run] = []
    token = None
    while True:
        page = client.search_runs([number], "", ViewType.ALL, _PAGE, ["attributes.start_time ASC"], token)
        runs += (_run(run.info, run.data, tracking_uri) for run in page)
        if not (token := page.token):
            return runs


def _located(artifact_uri: str, tracking_uri: str) -> str:
    """An address that needs no tracking URI: before release 3.2, MLflow's client would use its global one."""
    if artifact_uri.startswith("mlflow-artifacts:"):
        return str(MlflowArtifactsRepository.resolve_uri(artifact_uri, tracking_uri))  # type: ignore[no-untyped-call]
    return str(add_databricks_profile_info_to_artifact_uri(artifact_uri, tracking_uri))  # type: ignore[no-untyped-call]


def _run(info: Any, data: Any, tracking_uri: str) -> Run:
    return Run(
        id=info.run_id,
        status=info.status,
        deleted=info.lifecycle_stage == "deleted",
        start_time=info.start_time,
        user=info.user_id,
        commit=data.tags.get(COMMIT_TAG),
        artifact_uri=_located(info.artifact_uri, tracking_uri),
        params=data.params,
        metrics=data.metrics,
    )
