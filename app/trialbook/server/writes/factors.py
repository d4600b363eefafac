"""Factors on their way into a protocol or a look: each is stored as a series of its own."""

from functools import reduce

import numpy as np

from trialbook.errors import InvalidError
from trialbook.record.protocol import Factor, Protocol
from trialbook.record.series import Blob, Calendar, Observations
from trialbook.schema.posts import FactorsPost, Values, calendar_of, observe
from trialbook.stats.factors import SPARE_OBSERVATIONS, first_collinear

# A factor with its observations.
_Column = tuple[Factor, Observations]


def stored(post: FactorsPost | None, blobs: dict[str, Blob]) -> list[Factor]:
    """The factors by name. Their series are added to `blobs`."""
    return _store(_columns(post), blobs)


def continued(post: FactorsPost | None, protocol: Protocol, blobs: dict[str, Blob]) -> list[Factor]:
    """The same for later values of a protocol's factors. Other columns are left out."""
    if post and not protocol.factors:
        raise InvalidError("The search has no factors to continue.", "factors")
    names = {factor.name for factor in protocol.factors}
    return _store([column for column in _columns(post) if column[0].name in names], blobs)


def declared(post: FactorsPost | None, blobs: dict[str, Blob]) -> list[Factor]:
    """The same for a protocol, whose factors must be fit to regress on."""
    columns = _columns(post)
    if len(cash := [factor.name for factor, _ in columns if factor.is_cash]) > 1:
        raise InvalidError(f"Factors {cash[0]!r} and {cash[1]!r} are both the risk-free rate. Keep one.", "factors")
    if risks := [column for column in columns if not column[0].is_cash]:
        _require_independent(risks)
    return _store(columns, blobs)


def _store(columns: list[_Column], blobs: dict[str, Blob]) -> list[Factor]:
    for _, observations in columns:
        blobs.update(observations.blobs())
    return sorted((factor for factor, _ in columns), key=lambda factor: factor.name)


def _columns(post: FactorsPost | None) -> list[_Column]:
    if post is None:
        return []
    try:
        calendar = calendar_of(post.dates)
    except InvalidError as error:
        raise InvalidError(f"Factors: {error}", "factors.dates") from None
    return [_column(name, values, calendar) for name, values in post.columns.items()]


def _column(name: str, values: Values, calendar: Calendar | None) -> _Column:
    try:
        if not (observations := observe(values, calendar)):
            raise InvalidError("It has no values. Leave it out.")
    except InvalidError as error:
        raise InvalidError(f"Factor {name!r}: {error}", f"factors.columns.{name}") from None
    return Factor(name=name, series=observations.series), observations


def _require_independent(columns: list[_Column]) -> None:
    shared = reduce(np.intersect1d, (observations.calendar.times for _, observations in columns))
    if len(shared) <= len(columns) + SPARE_OBSERVATIONS:
        shortest = min((factor for factor, _ in columns), key=lambda factor: factor.series.observations).name
        raise InvalidError(
            f"The factors share only {len(shared)} dates, too few to regress on. Extend {shortest!r} or leave it out.",
            f"factors.columns.{shortest}",
        )
    values = np.array([found.values[found.calendar.times.searchsorted(shared)] for _, found in columns])
    if (index := first_collinear(values)) is not None:
        name = columns[index][0].name
        fault = "is collinear with those before it" if first_collinear(values[index:][:1]) is None else "is constant"
        raise InvalidError(f"Factor {name!r} {fault}, so it has no beta. Leave it out.", f"factors.columns.{name}")
