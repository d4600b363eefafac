"""A file of dated columns as pandas objects, for input that is not trials: factors, or one strategy's returns."""

import pandas as pd

from trialbook.errors import InvalidError
from trialbook.importers.names import listed
from trialbook.importers.table import Table


def as_frame(table: Table) -> pd.DataFrame:
    """A column for each series, on all their dates. One that has no value at all is NaN throughout."""
    dated = {trial.key: pd.Series(trial.values, trial.dates) for trial in table.trials if trial.values is not None}
    if not dated:
        raise InvalidError("The file has no dated values. It needs a column of dates, and one for each series.")
    return pd.DataFrame(dated).reindex(columns=[trial.key for trial in table.trials]).rename_axis("date")


def as_series(table: Table) -> "pd.Series[float]":
    frame = as_frame(table)
    if len(frame.columns) > 1:
        raise InvalidError(
            f"The file must hold one series, and it has {len(frame.columns):,}: {listed(frame.columns)}. "
            "Give --ignore for each of the others."
        )
    return frame.iloc[:, 0]
