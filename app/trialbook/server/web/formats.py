"""How figures, times and codes read on a page."""

import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from trialbook.analysis.report.table import Table
from trialbook.record.protocol import Space
from trialbook.schema.headlines import number

LABELS = {
    "annual_sharpe": "Annual Sharpe",
    "ic": "Mean IC",
    "score": "Score",
    "sharpe": "Sharpe",
    "t_statistic": "Student t",
    "newey_west_t": "Newey-West t",
    "romano_wolf": "Romano-Wolf",
    "procedure": "Procedure test",
    "deflated_sharpe": "Deflated Sharpe",
    "two_sided": "Two-sided",
    "needs_holdout": "Needs a holdout",
    "unavailable": "No verdict",
    "started": "Unfinished",
    "look_ahead": "Look-ahead",
    "pending": "No result yet",
    "forward_returns": "Returns",
    "forward_end": "End of test",
    "walk_forward": "Walk-forward",
}
NONE = "\N{EN DASH}"
# A float has no more digits than these.
_FEWEST_DIGITS, _MOST_DIGITS = 3, 17
_PLACES = {"annual_sharpe": 2, "sharpe": 2, "t_statistic": 2, "newey_west_t": 2, "ic": 3}


def label(code: str) -> str:
    return LABELS.get(code) or code.replace("_", " ").capitalize()


def figure_column(table: Table) -> Literal["annual_sharpe", "ic", "score"]:
    """The figure by which this search's trials are known."""
    name: Literal["annual_sharpe", "ic"] = "ic" if table.judgement.family.protocol.measure == "ic" else "annual_sharpe"
    by_score = table.judgement.inference.funnel.runs[-1].step.metric == "score" or np.isnan(table.columns[name]).all()
    return "score" if by_score and np.isfinite(table.columns["score"]).any() else name


def figure(amount: float | None, name: str = "", significant: int = _FEWEST_DIGITS) -> str:
    """With fixed decimals where the scale is known, so that a column lines up, and else with `significant` digits."""
    if amount is None:
        return NONE
    if name in _PLACES and abs(amount) < 1e4:
        text = f"{amount:z.{_PLACES[name]}f}"
    else:
        text = number(amount) if significant == _FEWEST_DIGITS else f"{amount:,.{significant}g}"
    return text.replace("-", "\N{MINUS SIGN}")


def digits(amounts: Iterable[float | None]) -> int:
    """The fewest significant digits at which these differ wherever their values do."""
    distinct = {amount for amount in amounts if amount is not None}
    tries = range(_FEWEST_DIGITS, _MOST_DIGITS)
    apart = (count for count in tries if len({figure(amount, "", count) for amount in distinct}) == len(distinct))
    return next(apart, _MOST_DIGITS)


def lead(text: str) -> tuple[str, str]:
    """The number that a key figure begins with, and the words after it."""
    first, _, rest = text.partition(" ")
    return first.rstrip(",;"), rest


def shortened(texts: Sequence[str], most: int) -> list[str]:
    """Each in `most` characters. One that is too long keeps the part where it departs from the likest of the others."""

    def short(text: str) -> str:
        if len(text) <= most:
            return text
        shared = max((_shared(text, other) for other in texts if other != text), default=0)
        if shared < most - 1:
            return text[: most - 1] + "…"
        start = shared - most // 3
        return "…" + (text[1 - most :] if start + most - 1 >= len(text) else text[start : start + most - 2] + "…")

    return list(map(short, texts))


def _shared(one: str, other: str) -> int:
    """How many characters they begin with in common."""
    return next((place for place, pair in enumerate(zip_longest(one, other)) if pair[0] != pair[1]), len(one))


def first_candidate(space: Space) -> dict[str, Any]:
    return space.candidates[0] if space.candidates else {name: axis[0] for name, axis in (space.grid or {}).items()}


def probability(p: float | None) -> str:
    return NONE if p is None else "< 0.0001" if p < 0.0001 else f"{p:.4f}"


def moment(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def value(parameter: Any) -> str:
    return parameter if isinstance(parameter, str) else json.dumps(parameter, ensure_ascii=False)
