"""What a table's numbers are: as declared, or the only thing that they can be."""

import re
from collections import defaultdict
from collections.abc import Hashable
from typing import TypeAlias

import numpy as np

from trialbook.client.placebos.tables import Table
from trialbook.errors import InvalidError
from trialbook.record.placebos import DataKind

# One asset's columns, by their fields.
Bar: TypeAlias = dict[str, int]
_FIELDS = {
    "adjusted": r"adj(usted)?[ ._]?close|adjusted",
    "inert": r"(tick ?)?vol(ume)?|open[ _]?int(erest)?|dividends|stock splits|capital gains",
    **{name: name for name in ("open", "high", "low", "close", "vwap")},
}
_FIELD = re.compile(rf"(?i)(?<![a-z])(?:{'|'.join(f'(?P<{name}>{word})' for name, word in _FIELDS.items())})(?![a-z])")
_IN_ORDER = ("open", "high", "low", "close", "inert")
# A lag-1 autocorrelation that returns stay well below, and that prices pass within a few dozen periods.
_PERSISTENT = 0.7
_DECLARE = 'Declare kind="returns", "log_returns", "prices" or "bars", and name in keep= any column to leave as it is.'


def kind_of(table: Table, declared: DataKind | None) -> tuple[DataKind, list[Bar]]:
    """With each asset's bar, if they are bars. Raises `InvalidError` if the numbers do not fit, or could be several."""
    fields = _named_fields(table) if declared in (None, "prices", "bars") else {}
    if declared == "bars" or _has_bars(fields):
        bars = _bars(table, fields if _has_bars(fields) else _fields_in_order(table))
        _require_positive(table, [place for bar in bars for place in bar.values()])
        return "bars", bars
    looks = {place: _looks_like(table, place) for place in table.columns}
    kind = declared or _only_kind(table, looks)
    if kind == "prices":
        _require_positive(table, list(table.columns))
        if _holds_ranges(table):
            raise InvalidError('The columns look like open, high, low and close. Declare kind="bars".', "kind")
    elif levels := [place for place, look in looks.items() if look == "prices"]:
        raise InvalidError(
            f"Column {table.names[levels[0]]!r} looks like prices, not returns. Correct kind=, or name it in keep=.",
            "kind",
        )
    return kind, []


def _only_kind(table: Table, looks: dict[int, DataKind | None]) -> DataKind:
    looks = {place: look for place, look in looks.items() if np.nan_to_num(table.columns[place]).any()} or looks
    if unclear := [place for place, look in looks.items() if look is None]:
        raise InvalidError(f"It is not clear what column {table.names[unclear[0]]!r} holds. {_DECLARE}", "kind")
    examples = {look: table.names[place] for place, look in looks.items() if look}
    if len(examples) > 1:
        raise InvalidError(
            f"Column {examples['prices']!r} looks like prices, and {examples['returns']!r} like returns. Pass one "
            "kind, and let the function work out the other.",
            "kind",
        )
    return next(iter(examples))


def _looks_like(table: Table, place: int) -> DataKind | None:
    column = table.columns[place]
    series = [values[~np.isnan(values)] for values in (column[rows] for rows in table.assets)]
    values, steps = np.concatenate(series), np.concatenate(list(map(np.diff, series)))
    if not len(steps) or not np.isfinite(values).all() or not np.ptp(values):
        return None
    if 1 - np.mean(steps**2) / (2 * values.var()) > _PERSISTENT:
        return "prices" if values.min() > 0 else None
    return "returns" if -1 < values.min() < 0 < values.max() < 1 else None


def _require_positive(table: Table, places: list[int]) -> None:
    for place in places:
        if ((column := table.columns[place]) <= 0).any() or np.isinf(column).any():
            raise InvalidError(
                f"Prices must be finite and above zero, and those in column {table.names[place]!r} are not. Write a "
                "missing one as NaN, or name the column in keep=.",
                "data",
            )


def _holds_ranges(table: Table) -> bool:
    """Whether the second and third columns bracket the first and fourth, and lie within a few moves of each other."""
    if len(table.columns) not in (4, 5):
        return False
    opens, highs, lows, closes = list(table.columns.values())[:4]
    inside = (highs >= np.maximum(opens, closes)) & (lows <= np.minimum(opens, closes))
    return bool(inside.mean() > 0.95 and 0.1 < np.mean(opens > closes) < 0.9)


def _named_fields(table: Table) -> dict[int, tuple[Hashable, str]]:
    """The asset and field of each column whose name has a field. A ticker may be LOW, so one level holds them all."""
    names = {place: name if isinstance(name, tuple) else (name,) for place, name in table.names.items()}
    levels = []
    for level in range(min(map(len, names.values()))):
        found: dict[int, tuple[Hashable, str]] = {}
        for place, name in names.items():
            for match in _FIELD.finditer(text := str(name[level])):
                asset = (*name[:level], text[: match.start()] + text[match.end() :], *name[level + 1 :])
                found[place] = asset, str(match.lastgroup)
        levels.append(found)
    return max(levels, key=len)


def _has_bars(fields: dict[int, tuple[Hashable, str]]) -> bool:
    """Whether some asset has a close and another field."""
    closed = {asset for asset, field in fields.values() if field in ("close", "adjusted")}
    return sum(asset in closed for asset, _ in fields.values()) > len(closed)


def _fields_in_order(table: Table) -> dict[int, tuple[Hashable, str]]:
    assets: defaultdict[Hashable, list[int]] = defaultdict(list)
    for place, name in table.names.items():
        assets[name[:-1] if isinstance(name, tuple) else None].append(place)
    if any(len(places) not in (4, 5) for places in assets.values()):
        raise InvalidError("Bars have columns named, or in the order, open, high, low, close and volume.", "data")
    return {place: (asset, _IN_ORDER[order]) for asset, places in assets.items() for order, place in enumerate(places)}


def _bars(table: Table, fields: dict[int, tuple[Hashable, str]]) -> list[Bar]:
    bars: defaultdict[Hashable, Bar] = defaultdict(dict)
    for place, name in table.names.items():
        asset, field = fields.get(place, (None, ""))
        if not field or field in bars[asset]:
            raise InvalidError(
                f"Column {name!r} is no part of a bar. If it comes from the prices, let the function work it out. "
                "If not, name it in keep=.",
                "keep",
            )
        if field != "inert":
            bars[asset][field] = place
    for bar in filter(None, bars.values()):
        if "close" not in bar and "adjusted" in bar and len(bar) == 1:
            bar["close"] = bar.pop("adjusted")
        if "close" not in bar or ("high" in bar) != ("low" in bar):
            name = table.names[next(iter(bar.values()))]
            raise InvalidError(f"The bar of column {name!r} needs a close, and both high and low or neither.", "data")
    return list(filter(None, bars.values()))
