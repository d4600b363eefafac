"""MetaTrader 5's optimisation reports: a row for each pass, with its results and then the inputs that were varied."""

from collections.abc import Sequence
from dataclasses import replace

from trialbook.importers import names
from trialbook.importers.frame import Frame
from trialbook.importers.options import Options

_CRITERIA = ("Result", "Back Result")
_FORWARD = "Forward Result"
_RESULTS = {
    *("Pass", *_CRITERIA, _FORWARD, "Profit", "Expected Payoff", "Profit Factor", "Recovery Factor"),
    *("Sharpe Ratio", "Custom", "Equity DD %", "Trades"),
}


def is_report(header: Sequence[str]) -> bool:
    return len(header) > 1 and names.fold(header[0]) == "pass" and header[1] in (*_CRITERIA, _FORWARD)


def with_meanings(frame: Frame, options: Options) -> Options:
    """The options that say what the report's columns are. An input may be named `Period`, `Signal` or `N`."""
    header = [column.name for column in frame.columns if column.name not in options.ignore]
    if _FORWARD in header:
        frame.notes.append("A forward report lists only the best passes. Import the back test's report too.")
    inputs = tuple(name for name in header if name not in _RESULTS and name not in options.result_columns)
    criterion = None if any(options.result_columns) else next((name for name in _CRITERIA if name in header), None)
    return replace(options, param_column=options.param_column or inputs, score_column=options.score_column or criterion)
