"""Runs from a tracking database, by the few columns that MLflow's schemas share."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, column, create_engine, false, select, table

from trialbook.integrations.mlflow_stores.runs import COMMIT_TAG, Run, find_experiment
from trialbook.integrations.read_only import engine_options

_EXPERIMENTS = table("experiments", column("experiment_id"), column("name"))
_RUN_COLUMNS = ("run_uuid", "experiment_id", "status", "lifecycle_stage", "start_time", "user_id", "artifact_uri")
_RUNS = table("runs", *map(column, _RUN_COLUMNS))


def read_runs(tracking_uri: str, experiment: str) -> list[Run]:
    engine = create_engine(tracking_uri, **engine_options("MLflow", tracking_uri))
    try:
        with engine.connect() as connection:
            names = {str(number): name for number, name in connection.execute(select(_EXPERIMENTS))}
            return _runs(connection, int(find_experiment(experiment, names)))
    finally:
        engine.dispose()


def _runs(connection: Connection, experiment_id: int) -> list[Run]:
    # The runs are read first, so that one that has ended has all of its results.
    rows = connection.execute(select(_RUNS).where(_RUNS.c.experiment_id == experiment_id)).all()
    params = _pairs(connection, experiment_id, "params")
    metrics = _pairs(connection, experiment_id, "latest_metrics", column("is_nan") == false())
    tags = _pairs(connection, experiment_id, "tags", column("key") == COMMIT_TAG)
    return [
        Run(
            id=row.run_uuid,
            status=row.status,
            deleted=row.lifecycle_stage == "deleted",
            start_time=row.start_time,
            user=row.user_id,
            commit=tags[row.run_uuid].get(COMMIT_TAG),
            artifact_uri=row.artifact_uri,
            params=params[row.run_uuid],
            metrics=metrics[row.run_uuid],
        )
        for row in rows
    ]


def _pairs(connection: Connection, experiment_id: int, name: str, *conditions: Any) -> dict[str, dict[str, Any]]:
    """Each run's keys and values in the table of this name."""
    source = table(name, column("run_uuid"), column("key"), column("value"))
    runs = select(_RUNS.c.run_uuid).where(_RUNS.c.experiment_id == experiment_id)
    pairs: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for run, key, value in connection.execute(select(source).where(source.c.run_uuid.in_(runs), *conditions)):
        pairs[run][key] = value
    return pairs
