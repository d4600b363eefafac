"""From the numbers in a file to returns as fractions. Units are checked here, and never guessed."""

import numpy as np

from trialbook.errors import InvalidError
from trialbook.importers.frame import Flags
from trialbook.importers.options import Options
from trialbook.importers.table import Floats
from trialbook.importers.values.numbers import Numbers, missing_codes
from trialbook.importers.values.prices import Place, price_returns

MISSING_CODES = (-99.99, -99.9, -99.0, -999.0, -999.9, -999.99, -9999.0, -99999.0)
# Single precision holds a code to about this.
_CODE_TOLERANCE = 1e-7
# No strategy gains a quarter in every period, so a series that never falls below this is a level.
_LEVEL_FLOOR = 0.25
# The mean squared step over the variance is 2 for independent returns, and 0.2 at an autocorrelation of 0.9.
_SLOWEST_RETURNS = 0.2
_FEWEST_DATES_FOR_SPEED = 30
# A median move of 2 / sqrt(periods per year) is a volatility of some 300% a year. Few assets move 40% in most periods.
_LARGEST_ANNUAL_MOVE = 2
_LARGEST_MOVE = 0.4
_FEWEST_MOVES = 3
# Samples keep the checks of a large table quick.
_SAMPLE_DATES = 100
_SAMPLE_SERIES = 50

CODE_FAULT = "{0} looks like a code for no value. Give --missing={0} if so, or --missing none if it is real."
_PRICES = "values like {0} look like prices or a running total. Give --prices for prices or equity, or else "
_PERCENT = (
    "values like {0} look like percent. Give --percent if 1 means 1%, --fractions if it means 100%, "
    "--prices for prices, or --ignore for a column that is not a trial."
)


def to_returns(numbers: Numbers, options: Options, place: Place, says_percent: bool, notes: list[str]) -> Floats:
    """Convert series across and ascending dates along, in place. Prices lose their first date."""
    values = numbers.values
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)

    def refuse(series: Flags, extreme: Floats, fault: str) -> None:
        if series.any():
            i = int(series.argmax())
            cell = place(i, int((values[i] == extreme[i]).argmax()))
            raise InvalidError(f"{cell}: " + fault.format(f"{extreme[i]:g}"))

    extreme = np.asarray(np.where(-low > high, low, high), np.float64)
    refuse(np.isinf(extreme), extreme, "{0} is not finite. Give --missing={0} if it means no value.")
    if "none" not in options.missing:
        refuse(is_missing_code(low), low, CODE_FAULT)
    if options.prices:
        return price_returns(values, 0 in missing_codes(options), place, notes)
    bare = ~numbers.signed.any(axis=1)
    if not (options.percent or options.fractions):
        for i in np.flatnonzero(~bare).tolist():
            if (unsigned := ~numbers.signed[i] & (np.abs(values[i]) > 0)).any():
                raise InvalidError(
                    f"{place(i, int(unsigned.argmax()))}: this value has no percent sign, unlike others in "
                    "its column. Give --percent or --fractions to say what such values are."
                )
        refuse(bare & _are_levels(values, low, _LEVEL_FLOOR), high, _PRICES + "--percent or --fractions for returns.")
        in_percent = says_percent | (low < -1) | _are_large(values, options)
        refuse(bare & in_percent & ~np.isnan(low), extreme, _PERCENT)
    if options.percent:
        refuse(
            bare & _are_levels(values, low, 100 * _LEVEL_FLOOR) & (low > _LEVEL_FLOOR),
            high,
            _PRICES + "--ignore for the column.",
        )
        np.divide(values, 100, out=values, where=~numbers.signed)
    return values


def is_missing_code(values: Floats) -> Flags:
    return np.asarray(np.isclose(values[..., None], MISSING_CODES, rtol=_CODE_TOLERANCE).any(axis=-1))


def _are_levels(values: Floats, low: Floats, floor: float) -> Flags:
    """Series that stay far above zero or, if most do, wander too slowly to be returns."""
    levels = np.asarray(low > floor)
    sample = np.linspace(0, len(values) - 1, min(len(values), _SAMPLE_SERIES)).astype(int)
    slow = [i for i in sample if _is_slow(values[i][~np.isnan(values[i])])]
    if len(slow) > len(sample) / 2:
        levels[slow] = True
    return levels


def _is_slow(series: Floats) -> bool:
    if len(series) < _FEWEST_DATES_FOR_SPEED:
        return False
    return bool(np.mean(np.diff(series) ** 2) < _SLOWEST_RETURNS * series.var())


def _are_large(values: Floats, options: Options) -> Flags:
    """Series whose usual move is too large to be a fraction."""
    limit = min(_LARGEST_MOVE, _LARGEST_ANNUAL_MOVE / np.sqrt(options.periods_per_year or 1))
    sizes = np.abs(values[:, :: max(1, values.shape[1] // _SAMPLE_DATES)])
    moves = (sizes > 0).sum(axis=1)
    return np.asarray((2 * (sizes > limit).sum(axis=1) > moves) & (moves >= min(_FEWEST_MOVES, values.shape[1])))
