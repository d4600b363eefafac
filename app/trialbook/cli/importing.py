"""Bringing in searches from files, Optuna and MLflow."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trialbook.cli.groups import grouped
from trialbook.cli.target import Target
from trialbook.errors import InvalidError
from trialbook.importers import Options
from trialbook.importers.names import require_direction

if TYPE_CHECKING:
    from trialbook.cli.destination import Destination

commands = typer.Typer()
HELPS = {
    "search": "The search to record in. It is opened if it is new.",
    "periods_per_year": "252 for daily returns, 12 for monthly. A new search needs it.",
    "dataset": "The data that the trials ran on. [default: the search's, or the project's only one]",
    "new_dataset": "Create the dataset, by default under the search's name.",
    "measure": "What the values are. [default: returns]",
    "direction": "Which results are better. [default: greater]",
    "span": "The first and last date that trials without a series used.",
    "factors": "A file of factor returns. Each trial's intercept on them is tested.",
    "factors_percent": "That file is in percent.",
    "force": "Import even if that voids a holdout or merges datasets.",
    "dry_run": "Say what would be imported, and at what cost. It needs no ledger.",
    "no_report": "Do not end with the verdict.",
    "json": "Print JSON.",
    "shape": "Dates down and trials across, long form, or a row for each trial. [default: as it looks]",
    "sheet": "The workbook's sheet.",
    "encoding": "A text file's encoding, such as cp1252.",
    "separator": "One character, or 'tab'.",
    "header_line": "The line that holds the column names.",
    "decimal": "The decimal mark: '.' or ','.",
    "date_order": "The order of day, month and year.",
    "missing": "A spelling of a missing value, such as -99.99. May be repeated.",
    "percent": "The values are in percent.",
    "fractions": "The values are fractions, however large they look.",
    "prices": "The values are prices or equity curves.",
    "ignore": "A column to leave out. May be repeated.",
    "benchmark": "The column to subtract from every trial.",
    "date_column": "The column of dates.",
    "trial_column": "A column that names the trial. May be repeated.",
    "value_column": "The column of returns, in long form.",
    "score_column": "The column of bare scores.",
    "sharpe_column": "The column of annual Sharpe ratios.",
    "t_column": "The column of t-statistics.",
    "ic_column": "The column of mean ICs.",
    "observations_column": "The column of each trial's number of observations.",
    "skewness_column": "The column of skewness.",
    "kurtosis_column": "The column of raw kurtosis.",
    "status_column": "The column of statuses.",
    "param_column": "A column that is a parameter. May be repeated.",
}


def _destination(target: Target) -> "Destination":
    # Imported late, so that `--help` does not wait for the client to load.
    from trialbook.cli.destination import Destination

    return Destination(target)


@commands.command("import")
@grouped(HELPS)
def import_file(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, JSON lines, Parquet, Feather, a workbook, or one of these compressed."
        ),
    ],
    target: Target,
    options: Options,
) -> None:
    """Record a file's trials and judge their winner. The same file again adds nothing."""
    from trialbook.importers import read
    from trialbook.integrations.batches import Batch

    to = _destination(target)
    table = read(file, replace(options, periods_per_year=to.term("periods_per_year"), direction=to.direction))
    to.receive(Batch.of(table, to.span))


@commands.command("import-optuna")
@grouped(HELPS)
def import_optuna(
    storage: Annotated[str, typer.Argument(metavar="STORAGE", help="A database URL, or a journal file.")],
    target: Target,
    study: Annotated[str | None, typer.Option(help="[default: the store's only study]")] = None,
    objective: Annotated[str | None, typer.Option(help="Of several, the score's name or number from 0.")] = None,
) -> None:
    """Record the trials of a stored Optuna study that the search lacks."""
    from trialbook.integrations import studies
    from trialbook.integrations.batches import Batch

    to, loaded = _destination(target), studies.load(storage, study)
    translation = studies.Translation.of(loaded, to.term("direction") or "greater", objective, to.span)
    states = Counter(trial.state.name.lower() for trial in loaded.get_trials(deepcopy=False))
    if not states.keys() - {"waiting"}:
        raise InvalidError(f"Study {loaded.study_name!r} has run no trials.")
    notes = [f"Trials in {loaded.study_name!r}: {', '.join(f'{count:,} {state}' for state, count in states.items())}."]
    notes += ["Scores are the objective negated, so that the study's best is the search's."] * (translation.sign < 0)
    to.receive(Batch(translation.lacking(loaded, to.existing), notes))


@commands.command("import-mlflow")
@grouped(HELPS)
def import_mlflow(
    experiment: Annotated[str, typer.Argument(metavar="EXPERIMENT", help="Its name or id.")],
    target: Target,
    options: Options,
    tracking_uri: Annotated[str | None, typer.Option(help="[default: MLflow's, from MLFLOW_TRACKING_URI]")] = None,
    score: Annotated[str | None, typer.Option(help="The metric that is each run's score.")] = None,
    sharpe: Annotated[str | None, typer.Option(help="The metric that is its annual Sharpe ratio.")] = None,
    observations: Annotated[str | None, typer.Option(help="With --sharpe: a metric, parameter or number.")] = None,
    series: Annotated[str | None, typer.Option(help="The artifact that holds its dates and returns.")] = None,
) -> None:
    """Record every run of an MLflow experiment, deleted ones too. Options about files apply to --series."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    from trialbook.integrations.mlflow import Metrics, read_experiment

    to = _destination(target)
    if score and not (sharpe or series):
        require_direction(score, to.direction)
    metrics = Metrics(score=score, sharpe=sharpe, observations=observations, series=series, options=options)
    to.receive(read_experiment(experiment, metrics, tracking_uri, to.span))
