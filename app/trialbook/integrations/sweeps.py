"""What another library's search does before its first trial: keep off sealed dates, and commit to its candidates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trialbook.client.params import default_key
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.record import stamps
from trialbook.record.fields import Span
from trialbook.record.series import Times


def checked_span(search: Search, times: Times | None) -> Span | None:
    """The dates that the trials will use. Raises `SealedError` if they could touch a holdout."""
    if not isinstance(search, Search):
        raise InvalidError("The second argument is the search to record in, from book.search(name, ...).", "search")
    span = None
    if times is not None and len(times):
        start, end = stamps.ends(np.unique(times))
        span = Span(start=start, end=end)
    search.guard.check(span)
    return span


def commit(search: Search, space: Mapping[str, Any]) -> None:
    """A space that the search has already is kept, so that trials outside it open the family."""
    if search.space is None:
        search.amend("The candidates that are about to be run.", space=space)


def space_of(candidates: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A grid if the candidates are every combination of their values, and otherwise their list."""
    distinct = list({default_key(candidate): candidate for candidate in candidates}.values())
    names = distinct[0].keys()
    if names and all(candidate.keys() == names for candidate in distinct):
        axes = {name: {repr(candidate[name]): candidate[name] for candidate in distinct} for name in names}
        if math.prod(map(len, axes.values())) == len(distinct):
            return {"grid": {name: list(values.values()) for name, values in axes.items()}}
    return {"candidates": distinct}
