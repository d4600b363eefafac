"""Import an MLflow experiment, with the failed, killed, running and deleted runs that its pages leave out."""

import math
import posixpath
import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Any

from trialbook import importers
from trialbook.client import trials
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.installs import needed
from trialbook.integrations.batches import Batch, calendar_of
from trialbook.integrations.mlflow_stores import read_runs
from trialbook.integrations.mlflow_stores.runs import Run
from trialbook.integrations.peers import reading
from trialbook.record import stamps
from trialbook.record.history import unknown
from trialbook.record.series import Calendar, Floats
from trialbook.schema.posts import Result

with needed("mlflow"):
    from mlflow import get_tracking_uri
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    from trialbook.importers.params import read_params

__all__ = ["Metrics", "import_experiment", "read_experiment"]
_STATUSES = {"FINISHED": "completed", "FAILED": "failed", "KILLED": "failed"}
_DELETED = "The run was deleted in MLflow."


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Where a run keeps its result. `observations` is a metric, a parameter, or one number for every run."""

    score: str | None = None
    sharpe: str | None = None
    observations: str | int | None = None
    series: str | None = None
    options: importers.Options | None = None

    def __post_init__(self) -> None:
        if (self.sharpe is None) != (self.observations is None):
            raise InvalidError("--sharpe and --observations go together. For a Sharpe ratio alone, use --score.")
        if self.options and self.options.benchmark:
            raise InvalidError("Runs cannot each have a benchmark. Open the search with one, and --ignore the column.")


def import_experiment(
    search: Search, experiment: str, *, tracking_uri: str | None = None, span: Any = None, **metrics: Any
) -> int:
    """Record every run, and count the entries added. `metrics` are the fields of `Metrics`."""
    return read_experiment(experiment, Metrics(**metrics), tracking_uri, span).post(search)


def read_experiment(experiment: str, metrics: Metrics, tracking_uri: str | None = None, span: Any = None) -> Batch:
    """The runs of an experiment, given by name or id, oldest first. Each is a trial under its run id."""
    tracking_uri = tracking_uri or get_tracking_uri()
    with reading("MLflow"):
        runs = sorted(read_runs(tracking_uri, experiment), key=lambda run: (run.start_time or 0, run.id))
        if not runs:
            raise InvalidError(f"Experiment {experiment!r} has no runs.")
        _check_names(runs, metrics)
        results = [_result(run, metrics, trials.as_span(span)) for run in runs]
    with_series = sum(values is not None for _, values, _ in results)
    if metrics.series and not with_series:
        raise InvalidError(f"No run that has ended has an artifact {metrics.series!r}.", "series")
    deleted = {run.id: _DELETED for run in runs if run.deleted}
    statuses = ", ".join(f"{count:,} {status.lower()}" for status, count in Counter(run.status for run in runs).items())
    empty = sum(values is None and not facts.summary and facts.score is None for facts, values, _ in results)
    counts = {
        "Runs with a series": with_series,
        "Deleted runs, which count and cannot win": len(deleted),
        "Runs with no result, which still count": empty,
    }
    notes = [f"Runs: {len(runs):,} ({statuses}).", *(f"{what}: {count:,}." for what, count in counts.items() if count)]
    return Batch(results, notes, retractions=deleted)


def _check_names(runs: list[Run], metrics: Metrics) -> None:
    logged = sorted({name for run in runs for name in run.metrics})
    if not (metrics.score or metrics.sharpe or metrics.series):
        listed = ", ".join(logged[:20]) or "none"
        raise InvalidError(f"Name each run's result with --score, --sharpe or --series. The metrics are: {listed}.")
    for name in (metrics.score, metrics.sharpe):
        if name and name not in logged:
            raise InvalidError(unknown("metric", name, logged))


def _result(run: Run, metrics: Metrics, span: Any) -> Result:
    status = _STATUSES.get(run.status, "started")
    facts: dict[str, Any] = {
        "key": run.id,
        "params": read_params(((f"params.{name}", text) for name, text in run.params.items()), "."),
        "status": status,
        "error": "Killed" if run.status == "KILLED" else None,
        "backfilled": True,
        "code_version": run.commit or None,
        "claimed_time": stamps.text(run.start_time * 1_000) if run.start_time else None,
        "claimed_author": run.user or None,
    }
    if status == "started":
        return trials.result(**facts, span=span)
    facts["score"] = _metric(run, metrics.score)
    if series := metrics.series and _series(run, metrics.series, metrics.options):
        return trials.result(*series, **facts)
    return trials.result(**facts, summary=_summary(run, metrics), span=span)


def _metric(run: Run, name: str | None) -> float | None:
    value = run.metrics.get(name or "", math.nan)
    # MLflow's SQL stores keep an infinity as the largest float.
    return float(value) if abs(value) < 1e308 else None


def _summary(run: Run, metrics: Metrics) -> dict[str, Any] | None:
    if (sharpe := _metric(run, metrics.sharpe)) is None:
        return None
    name = str(metrics.observations)
    count = name if name.isdecimal() else run.metrics.get(name, run.params.get(name))
    if count is None:
        raise InvalidError(f"Run {run.id} has {metrics.sharpe!r}, but no metric or parameter {name!r}.")
    return {"annual_sharpe": sharpe, "observations": count}


def _download(run: Run, artifact: str, folder: str) -> str | None:
    """The path of a copy in `folder`, if the run has this artifact."""
    if not run.artifact_uri:
        return None
    artifacts: Any = get_artifact_repository(run.artifact_uri)
    listed = [file.path for file in artifacts.list_artifacts(posixpath.dirname(artifact) or None)]
    return str(artifacts.download_artifacts(artifact, folder)) if artifact in listed else None


def _series(run: Run, artifact: str, options: importers.Options | None) -> tuple[Floats, Calendar] | None:
    with tempfile.TemporaryDirectory() as folder:
        if not (file := _download(run, artifact, folder)):
            return None
        try:
            table = importers.read(file, options)
            if len(table.trials) != 1 or table.shape == "rows":
                raise InvalidError("It must hold dates and one series. Give --ignore for any other column.")
        except InvalidError as error:
            raise InvalidError(f"Run {run.id}, {artifact}: {error}", error.field) from None
    [trial] = table.trials
    return None if trial.values is None else (trial.values, calendar_of(trial.dates))
