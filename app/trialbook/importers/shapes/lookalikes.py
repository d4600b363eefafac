"""Tables that would pass for trials, and are something else."""

import calendar
import re
from collections.abc import Collection

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.frame import Column
from trialbook.importers.options import Options

_TRADE_ID = re.compile(r"(exit|entry)?trade(id|no|num|number)?|ticket|deal(id)?")
_OPENED = re.compile(r"(entry|open(ing)?)(date|time|timestamp|dateandtime|datetime|bar|rate)|entryprice|dateopened")
_CLOSED = re.compile(r"(exit|clos(e|ing))(date|time|timestamp|dateandtime|datetime|bar|rate)|exitprice|dateclosed")
_PROFIT = re.compile(r"(net|gross|realized|realised)?(profit|pnl|pl|return)[a-z]{0,5}")
_MONTHS = {name.casefold() for name in (*calendar.month_abbr, *calendar.month_name, "sept") if name}
_MONTHS_IN_A_YEAR = 12
# A trade has a row for its entry and one for its exit, and now and then one more.
_MOST_ROWS_PER_TRADE = 3


def refuse_lookalikes(columns: Collection[Column], options: Options) -> None:
    folded = [column.folded for column in columns]

    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, folded))

    is_per_trade = any(map(_numbers_trades, columns)) or (has(_OPENED) and has(_CLOSED))
    has_summary = not {*names.SHARPE, *names.SCORE}.isdisjoint(folded)
    if is_per_trade and has(_PROFIT) and not has_summary and options.shape != "rows":
        raise InvalidError(
            "This is a list of trades: one strategy's, with nothing for the days between them. Export each "
            "trial's daily equity (and give --prices) or its daily returns, with dates down and trials across."
        )
    if len(_MONTHS.intersection(folded)) >= _MONTHS_IN_A_YEAR and not options.shape:
        raise InvalidError(
            "This is a calendar of one strategy's returns, with a column for each month. Export a row for each "
            "month, with dates down and trials across. If each of these columns is a trial, give --shape wide."
        )


def _numbers_trades(column: Column) -> bool:
    """A factor may be named `trade`, and so may a flag."""
    if not _TRADE_ID.fullmatch(column.folded) or not column.text.str.contains(r"^\d+$").all():
        return False
    return column.cells.n_unique() * _MOST_ROWS_PER_TRADE >= len(column.cells)
