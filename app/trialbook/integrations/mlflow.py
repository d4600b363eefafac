"""Import an MLflow experiment, with the failed, killed, running and deleted runs that its pages leave out."""

import math
import posixpath
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from trialbook import importers
from trialbook.client import trials
from trialbook.client.search import Search
from trialbook.errors import InvalidError, NotFoundError
from trialbook.importers.params import read_params
from trialbook.integrations.batches import Batch, calendar_of
from trialbook.integrations.peers import extra, reading
from trialbook.record import stamps
from trialbook.record.history import unknown
from trialbook.record.series import Calendar, Floats
from trialbook.schema.posts import Result

with extra("mlflow"):
    from mlflow import MlflowClient, get_tracking_uri
    from mlflow.entities import Run, ViewType

__all__ = ["Metrics", "import_experiment", "read_experiment"]
_PAGE = 1_000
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
    with reading("MLflow", tracking_uri := tracking_uri or get_tracking_uri()):
        client = MlflowClient(tracking_uri)
        runs = sorted(_runs(client, _find(client, experiment)), key=lambda it: (it.info.start_time, it.info.run_id))
        if not runs:
            raise InvalidError(f"Experiment {experiment!r} has no runs.")
        _check_names(runs, metrics)
        results = [_result(client, run, metrics, trials.as_span(span)) for run in runs]
    with_series = sum(values is not None for _, values, _ in results)
    if metrics.series and not with_series:
        raise InvalidError(f"No run that has ended has an artifact {metrics.series!r}.", "series")
    deleted = {run.info.run_id: _DELETED for run in runs if run.info.lifecycle_stage == "deleted"}
    statuses = ", ".join(f"{count:,} {it.lower()}" for it, count in Counter(run.info.status for run in runs).items())
    empty = sum(values is None and not facts.summary and facts.score is None for facts, values, _ in results)
    counts = {
        "Runs with a series": with_series,
        "Deleted runs, which count and cannot win": len(deleted),
        "Runs with no result, which still count": empty,
    }
    notes = [f"Runs: {len(runs):,} ({statuses}).", *(f"{what}: {count:,}." for what, count in counts.items() if count)]
    return Batch(results, notes, retractions=deleted)


def _find(client: MlflowClient, experiment: str) -> str:
    if found := client.get_experiment_by_name(experiment):
        return str(found.experiment_id)
    others = client.search_experiments(ViewType.ALL)
    if any(it.experiment_id == experiment for it in others):
        return experiment
    raise NotFoundError(unknown("experiment", experiment, [it.name for it in others]))


def _runs(client: MlflowClient, experiment_id: str) -> Iterator[Run]:
    """Oldest first, so that a run that starts meanwhile does not shift the pages."""
    token = None
    while True:
        page = client.search_runs([experiment_id], "", ViewType.ALL, _PAGE, ["attributes.start_time ASC"], token)
        yield from page
        if not (token := page.token):
            return


def _check_names(runs: list[Run], metrics: Metrics) -> None:
    logged = sorted({name for run in runs for name in run.data.metrics})
    if not (metrics.score or metrics.sharpe or metrics.series):
        listed = ", ".join(logged[:20]) or "none"
        raise InvalidError(f"Name each run's result with --score, --sharpe or --series. The metrics are: {listed}.")
    for name in (metrics.score, metrics.sharpe):
        if name and name not in logged:
            raise InvalidError(unknown("metric", name, logged))


def _result(client: MlflowClient, run: Run, metrics: Metrics, span: Any) -> Result:
    status = _STATUSES.get(run.info.status, "started")
    facts = {
        "key": run.info.run_id,
        "params": read_params(((f"params.{name}", it) for name, it in run.data.params.items()), "."),
        "status": status,
        "error": "Killed" if run.info.status == "KILLED" else None,
        "backfilled": True,
        "code_version": run.data.tags.get("mlflow.source.git.commit") or None,
        "claimed_time": stamps.text(run.info.start_time * 1_000),
        "claimed_author": run.info.user_id or None,
    }
    if status == "started":
        return trials.result(**facts, span=span)
    facts["score"] = _metric(run, metrics.score)
    if series := metrics.series and _series(client, run, metrics.series, metrics.options):
        return trials.result(*series, **facts)
    return trials.result(**facts, summary=_summary(run, metrics), span=span)


def _metric(run: Run, name: str | None) -> float | None:
    value = run.data.metrics.get(name or "", math.nan)
    # MLflow's SQL stores keep an infinity as the largest float.
    return float(value) if abs(value) < 1e308 else None


def _summary(run: Run, metrics: Metrics) -> dict[str, Any] | None:
    if (sharpe := _metric(run, metrics.sharpe)) is None:
        return None
    name = str(metrics.observations)
    count = name if name.isdecimal() else run.data.metrics.get(name, run.data.params.get(name))
    if count is None:
        raise InvalidError(f"Run {run.info.run_id} has {metrics.sharpe!r}, but no metric or parameter {name!r}.")
    return {"annual_sharpe": sharpe, "observations": count}


def _series(
    client: MlflowClient, run: Run, artifact: str, options: importers.Options | None
) -> tuple[Floats, Calendar] | None:
    if all(it.path != artifact for it in client.list_artifacts(run.info.run_id, posixpath.dirname(artifact) or None)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        try:
            table = importers.read(client.download_artifacts(run.info.run_id, artifact, folder), options)
            if len(table.trials) != 1 or table.shape == "rows":
                raise InvalidError("It must hold dates and one series. Give --ignore for any other column.")
        except InvalidError as error:
            raise InvalidError(f"Run {run.info.run_id}, {artifact}: {error}", error.field) from None
    [trial] = table.trials
    return None if trial.values is None else (trial.values, calendar_of(trial.dates))
