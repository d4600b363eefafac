"""MetaTrader 5's optimisation reports: a row for each pass, with its results and then the inputs that were varied."""

from collections.abc import Sequence
from dataclasses import replace

from trialbook.importers import names
from trialbook.importers.frame import Frame
from trialbook.importers.options import Options

_CRITERIA = ("result", "backresult")
_FORWARD = "forwardresult"
_MEASURES = "profit expectedpayoff profitfactor recoveryfactor sharperatio custom equitydd trades"


def is_report(header: Sequence[str]) -> bool:
    return len(header) > 1 and names.fold(header[0]) == "pass" and names.fold(header[1]) in (*_CRITERIA, _FORWARD)


def with_meanings(frame: Frame, options: Options) -> Options:
    """The options that say what the report's columns are. An input may be named `Period`, `N` or even `profit`."""
    if frame.find((_FORWARD,)):
        frame.notes.append("A forward report lists only the best passes. Import the back test's report too.")
    results = [frame.find((name,)) for name in ("pass", *_CRITERIA, _FORWARD, *_MEASURES.split())]
    spoken_for = (*options.ignore, *options.result_columns)
    inputs = tuple(column.name for column in frame.columns if column not in results and column.name not in spoken_for)
    if not any(options.result_columns) and (criterion := frame.find(_CRITERIA)):
        options = replace(options, score_column=criterion.name)
    return replace(options, param_column=options.param_column or inputs)
