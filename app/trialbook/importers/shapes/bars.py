"""Tables of price bars, in which only the close is an asset's series."""

import re
from collections import defaultdict

from trialbook.importers.frame import Column, Frame
from trialbook.importers.options import Options
from trialbook.importers.values.numbers import read_numbers

# The most telling first: an adjusted close allows for dividends and splits.
_CLOSES = ("adjclose", "adjustedclose", "adjusted", "close", "closelast")
_FIELD = re.compile(
    r"(?i)(?<![a-z])(adj(usted)?[ ._]?close|adjusted|close/last|close|open ?int(erest)?|open|high|low"
    r"|(tick ?)?vol(ume)?|dividends|stock splits|capital gains|vwap|spread)(?![a-z])"
)
# Vendors' bars have the odd close outside its range.
_LEAST_SHARE_IN_RANGE = 0.95


def keep_closes(frame: Frame, options: Options) -> None:
    """Skip the other fields of each asset, whether they are told apart by name or by a row of the header."""
    assets: defaultdict[str, dict[str, Column]] = defaultdict(dict)
    for column in frame.columns:
        if fields := list(_FIELD.finditer(column.name)):
            field = fields[-1]
            asset = column.name[: field.start()] + column.name[field.end() :]
            assets[asset][re.sub(r"[\W_]", "", field[0].casefold())] = column
    others = []
    for asset, bar in assets.items():
        close = next((bar[name] for name in _CLOSES if name in bar), None)
        if close and _is_bar(frame, asset, bar, bar.get("close", close), options):
            others += [column for column in bar.values() if column is not close]
    frame.skip(others, "parts of a price bar other than its close")


def _is_bar(frame: Frame, asset: str, bar: dict[str, Column], close: Column, options: Options) -> bool:
    """The numbers must agree: equity curves may be named after the price that they trade on, and each is a trial."""
    if "low" in bar and "high" in bar:
        lows, closes, highs = read_numbers(frame, [bar["low"], close, bar["high"]], options).values
        return bool(((closes < lows) | (closes > highs)).mean() <= 1 - _LEAST_SHARE_IN_RANGE)
    if "volume" not in bar:
        return False
    return not asset or not (read_numbers(frame, [bar["volume"]], options).values % 1 > 0).any()
