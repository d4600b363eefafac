"""Telling the three shapes apart."""

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Frame
from trialbook.importers.options import Options
from trialbook.importers.tools import metatrader
from trialbook.importers.values.numbers import is_words

# Two trials in long form have half as many dates as rows. A wide table with a stray repeat has nearly as many.
_MOST_DISTINCT_DATES = 2 / 3


def is_row_per_trial(header: list[str], options: Options) -> bool:
    """Whether the column names show that each row is a trial, even though some column may hold dates."""
    if options.shape:
        return options.shape == "rows"
    if metatrader.is_report(header):
        return True
    if any(options.result_columns) or options.date_column or options.value_column:
        return any(options.result_columns)
    header = [name for name in header if name not in options.ignore]
    folded = set(map(names.fold, header))
    # `T` and `SR` are also tickers.
    results = folded & {*names.SHARPE, *names.T, *names.SCORE} - {"t", "sr"}
    if "date" not in folded:
        return bool(results) or names.is_tracker(header)
    if results and not folded & set(names.OBSERVATIONS):
        raise InvalidError(
            f"The table has dates and also a column like {min(results)!r}. Give --shape rows if each row is "
            "a trial, or else --shape wide or --shape long.",
            "shape",
        )
    return bool(results)


def is_long(frame: Frame, options: Options) -> bool:
    """Whether a dated table has a row for each trial and date, not a column for each trial."""
    assert frame.date is not None
    if options.shape:
        return options.shape == "long"
    if (
        options.trial_column
        or options.value_column
        or frame.date.cells.n_unique() <= _MOST_DISTINCT_DATES * len(frame.lines)
    ):
        return True
    return any(column.folded in names.TRIAL and is_words(column) for column in frame.columns if column.named)
