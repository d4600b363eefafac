"""A file of dated columns as pandas objects, for input that is not trials: factors, or one strategy's returns."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from trialbook.errors import InvalidError
from trialbook.importers.names import listed
from trialbook.importers.options import Options
from trialbook.importers.table import Table

# How the files of Kenneth French's data library begin, and their codes for no value.
_LIBRARY_OPENING, _LIBRARY_MISSING = b"This file was created", ("-99.99", "-999")


def factor_options(path: Path, percent: bool) -> Options:
    with suppress(OSError), path.open("rb") as file:  # The reader names any fault.
        if file.read(len(_LIBRARY_OPENING)) == _LIBRARY_OPENING:
            return Options(percent=True, missing=_LIBRARY_MISSING)
    return Options(percent=percent)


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
