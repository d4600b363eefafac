"""Tables that would pass for trials, and are something else."""

import calendar
import re
from collections.abc import Collection

from trialbook.errors import InvalidError
from trialbook.importers import names
from trialbook.importers.options import Options

_TRADE_ID = re.compile(r"(exit|entry)?trade(id|no|num|number)?|ticket|deal(id)?")
_OPENED = re.compile(r"(entry|open(ing)?)(date|time|timestamp|dateandtime|datetime|bar|rate)|entryprice|dateopened")
_CLOSED = re.compile(r"(exit|clos(e|ing))(date|time|timestamp|dateandtime|datetime|bar|rate)|exitprice|dateclosed")
_PROFIT = re.compile(r"(net|gross|realized|realised)?(profit|pnl|pl|return)[a-z]{0,5}")
_MONTHS = {name.casefold() for name in calendar.month_abbr[1:]}


def refuse_lookalikes(header: Collection[str], options: Options) -> None:
    folded = [names.fold(name) for name in header]

    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, folded))

    is_per_trade = has(_TRADE_ID) or (has(_OPENED) and has(_CLOSED))
    has_summary = not {*names.SHARPE, *names.SCORE}.isdisjoint(folded)
    if is_per_trade and has(_PROFIT) and not has_summary and options.shape != "rows":
        raise InvalidError(
            "This is a list of trades: one strategy's, with nothing for the days between them. Export each "
            "trial's daily equity (and give --prices) or its daily returns, with dates down and trials across."
        )
    if {name[:3] for name in folded} >= _MONTHS and not options.shape:
        raise InvalidError(
            "This is a calendar of one strategy's returns, with a column for each month. Export a row for each "
            "month, with dates down and trials across. If each of these columns is a trial, give --shape wide."
        )
