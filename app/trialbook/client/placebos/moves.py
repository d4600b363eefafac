"""Randomising the direction of one asset's moves. Arrays have periods down, in order, and NaN for a missing value.

A move is a simple return, so that every rebuilt price is a fair bet: flipping logarithms would leave an upward drift.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trialbook.record.series import Floats, Times

# A rise of 100% has no mirror image that leaves a price, so larger moves are cut to this, whichever way they go.
_LARGEST_MOVE = 0.95
_MIRRORED = {"high": "low", "low": "high"}


class Signs(NamedTuple):
    """For each period. A bar's `gap` has a sign of its own, or a rule that trades on the open would keep its edge."""

    body: Floats
    gap: Floats

    @classmethod
    def of(cls, seed: int, times: Times, size: float = 1.0) -> "Signs":
        """A period's signs depend only on the seed and its stamp, so all assets share them."""
        bits = _mix(_mix(times.astype(np.uint64)) + np.uint64(seed))
        body, gap = (1.0 - 2.0 * ((bits >> np.uint64(place)) & np.uint64(1)) for place in (63, 62))
        return cls(size * body, size * gap)


def _mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def returns(values: Floats, signs: Signs) -> Floats:
    return values * signs.body


def log_returns(values: Floats, signs: Signs) -> Floats:
    return np.log(_growth(np.exp(values), signs.body))


def prices(values: Floats, signs: Signs) -> Floats:
    return bars({"close": values}, signs._replace(gap=signs.body))["close"]


def bars(fields: Mapping[str, Floats], signs: Signs) -> dict[str, Floats]:
    """From a close and any of open, high, low, vwap and adjusted. A bar is mirrored about its open.

    With no open, it is mirrored about the last close. A bar with no close is left out.
    """
    known = ~np.isnan(fields["close"])
    real, own = {name: values[known] for name, values in fields.items()}, Signs(signs.body[known], signs.gap[known])
    flipped = {name: np.full(len(known), np.nan) for name in fields}
    for name, values in _bars(real, own).items() if known.any() else ():
        flipped[name][known] = values
    return flipped


def _bars(real: Mapping[str, Floats], signs: Signs) -> dict[str, Floats]:
    close = real["close"]
    before = np.concatenate([close[:1], close[:-1]])
    before[0] = np.nan_to_num(real["open"][0], nan=close[0]) if "open" in real else close[0]
    opens = np.where(np.isnan(real["open"]), before, real["open"]) if "open" in real else before
    body = _growth(close / opens, signs.body)
    closes = before[0] * np.cumprod(_growth(opens / before, signs.gap) * body)
    new_opens, flipped = closes / body, {"close": closes}
    for name in real.keys() - {"close", "adjusted"}:
        source = np.where(signs.body < 0, real[_MIRRORED.get(name, name)], real[name])
        flipped[name] = new_opens * _growth(source / opens, signs.body)
    if "high" in real:  # Rounding must not put a close outside a range that held it.
        flipped["high"] = np.where(np.isclose(flipped["high"], closes, rtol=1e-12, atol=0), closes, flipped["high"])
        flipped["low"] = np.where(np.isclose(flipped["low"], closes, rtol=1e-12, atol=0), closes, flipped["low"])
    if "adjusted" in real:  # A fair bet of its own, or its dividends would be a drift.
        adjusted = {"close": real["adjusted"]} | ({"open": opens * real["adjusted"] / close} if "open" in real else {})
        flipped["adjusted"] = bars(adjusted, signs)["close"]
    return flipped


def _growth(ratios: Floats, signs: Floats) -> Floats:
    return 1 + signs * np.clip(ratios - 1, -_LARGEST_MOVE, _LARGEST_MOVE)
