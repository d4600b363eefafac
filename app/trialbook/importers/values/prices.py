"""From prices or equity curves to returns."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from trialbook.errors import InvalidError
from trialbook.importers.table import Floats

# Names the cell of a series and date.
Place = Callable[[int, int], str]


def price_returns(prices: Floats, zero_is_missing: bool, place: Place, notes: list[str]) -> Floats:
    """Check series across and ascending dates along, and convert them in place. They lose their first date.

    A series that falls to zero and stays there lost everything, whatever other zeros mean: to drop that loss
    would make the ruined strategy a likely winner.
    """
    if prices.shape[1] < 2:
        raise InvalidError("--prices needs at least two dates.")
    ruins = []
    for series in np.flatnonzero(np.fmin.reduce(prices, axis=1) <= 0).tolist():
        values = prices[series]
        if (negative := values < 0).any():
            raise InvalidError(
                f"{place(series, int(negative.argmax()))}: {values[negative][0]:g} cannot be a price. If the account "
                "was wiped out, write 0 from there on. If this is a running profit, add the starting capital. "
                "If these are returns, leave out --prices."
            )
        ruined = _ruined(values)
        if (gaps := (values == 0) & ~ruined).any() and not zero_is_missing:
            raise InvalidError(
                f"{place(series, int(gaps.argmax()))}: a price of 0 is not the end of a fall. Give --missing=0 if "
                "it means no value. If this is a running profit, add the starting capital."
            )
        values[gaps] = np.nan
        if ruined.any():
            ruins.append(place(series, int(ruined.argmax())))
    if ruins:
        more = f", as in {len(ruins) - 1:,} more series" * (len(ruins) > 1)
        notes.append(f"{ruins[0]}: read the fall to 0 as a return of -100%{more}. A blank cell means no value.")
    return changes(prices)


def _ruined(values: Floats) -> NDArray[np.bool_]:
    """The zeros after the last price, if there was one."""
    priced = np.flatnonzero(values > 0)
    return np.asarray((values == 0) & (np.arange(len(values)) > (priced[-1] if len(priced) else len(values))))


def changes(prices: Floats) -> Floats:
    """Each change is from the last known price, so that a loss during a gap is not left out. Nothing grows from 0."""
    for series in prices:
        known = np.flatnonzero(~np.isnan(series))
        before, after = series[known[:-1]], series[known[1:]]
        series[known[1:]] = np.divide(after, before, out=np.ones_like(after), where=before != 0) - 1
        series[known[:1]] = np.nan
    return prices[:, 1:]
