"""From the numbers in a file to returns as fractions. Units are checked here, and never guessed."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from trialbook.errors import InvalidError
from trialbook.importers.options import Options
from trialbook.importers.table import Floats
from trialbook.importers.values.numbers import Numbers

MISSING_CODES = (-99.99, -99.9, -99.0, -999.0, -999.9, -999.99, -9999.0, -99999.0)
_SAMPLE_DATES = 100
# Names the cell of a series and date.
Place = Callable[[int, int], str]


def to_returns(numbers: Numbers, options: Options, place: Place, says_percent: bool) -> Floats:
    """Convert series across and ascending dates along, in place. Prices lose their first date."""
    values = numbers.values
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)

    def refuse(series: NDArray[np.bool_], extreme: Floats, fault: str) -> None:
        if series.any():
            i = int(series.argmax())
            cell = place(i, int((values[i] == extreme[i]).argmax()))
            raise InvalidError(f"{cell}: " + fault.format(f"{extreme[i]:g}"))

    extreme = np.asarray(np.where(-low > high, low, high), np.float64)
    refuse(np.isinf(extreme), extreme, "{0} is not finite. Give --missing={0} if it means no value.")
    if "none" not in options.missing:
        refuse(is_missing_code(low), low, CODE_FAULT)
    if options.prices:
        if values.shape[1] < 2:
            raise InvalidError("--prices needs at least two dates.")
        refuse(low <= 0, low, "{0} cannot be a price. Leave out --prices, or give --missing={0}.")
        return _changes(values)
    bare = ~numbers.signed.any(axis=1)
    if not (options.percent or options.fractions):
        for i in np.flatnonzero(~bare).tolist():
            if (unsigned := ~numbers.signed[i] & (np.abs(values[i]) > 0)).any():
                raise InvalidError(
                    f"{place(i, int(unsigned.argmax()))}: this value has no percent sign, unlike others in "
                    "its column. Give --percent or --fractions to say what such values are."
                )
        refuse(bare & _are_levels(values, low, 0.25), high, _PRICES + "--percent or --fractions for returns.")
        in_percent = says_percent | (low < -1) | _are_large(values, options)
        refuse(bare & in_percent & ~np.isnan(low), extreme, _PERCENT)
    if options.percent:
        refuse(bare & _are_levels(values, low, 25) & (low > 0.25), high, _PRICES + "--ignore for the column.")
        np.divide(values, 100, out=values, where=~numbers.signed)
    return values


CODE_FAULT = "{0} looks like a code for no value. Give --missing={0} if so, or --missing none if it is real."
_PRICES = "values like {0} look like prices or a running total. Give --prices for prices or equity, or else "
_PERCENT = (
    "values like {0} look like percent. Give --percent if 1 means 1%, --fractions if it means 100%, "
    "--prices for prices, or --ignore for a column that is not a trial."
)


def is_missing_code(values: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(values[..., None], MISSING_CODES, rtol=1e-7).any(axis=-1))


def _are_levels(values: Floats, low: Floats, floor: float) -> NDArray[np.bool_]:
    """Series that stay far above zero or, if most do, wander too slowly to be returns."""
    levels = np.asarray(low > floor)
    sample = np.linspace(0, len(values) - 1, min(len(values), 50)).astype(int)
    slow = [i for i in sample if _is_slow(values[i][~np.isnan(values[i])])]
    if len(slow) > len(sample) / 2:
        levels[slow] = True
    return levels


def _is_slow(series: Floats) -> bool:
    # Independent returns give a ratio of 2; an autocorrelation of 0.9 gives 0.2.
    return len(series) >= 30 and bool(np.mean(np.diff(series) ** 2) < 0.2 * series.var())


def _are_large(values: Floats, options: Options) -> NDArray[np.bool_]:
    """Series whose usual move, as a fraction, would be a volatility of some 250% a year."""
    limit = min(0.4, 2 / np.sqrt(options.periods_per_year or 1))
    sizes = np.abs(values[:, :: max(1, values.shape[1] // _SAMPLE_DATES)])
    moves = (sizes > 0).sum(axis=1)
    return np.asarray((2 * (sizes > limit).sum(axis=1) > moves) & (moves >= min(3, values.shape[1])))


def _changes(prices: Floats) -> Floats:
    """Each change is from the last known price, so that a loss during a gap is not left out."""
    for series in prices:
        known = np.flatnonzero(~np.isnan(series))
        series[known[1:]] = series[known[1:]] / series[known[:-1]] - 1
        series[known[:1]] = np.nan
    return prices[:, 1:]
