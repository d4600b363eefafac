"""How figures, times and codes read on a page."""

import json
from typing import Any, Literal

import numpy as np

from trialbook.analysis.report.table import Table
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
}
NONE = "\N{EN DASH}"
_PLACES = {"annual_sharpe": 2, "sharpe": 2, "t_statistic": 2, "newey_west_t": 2, "ic": 3}


def label(code: str) -> str:
    return LABELS.get(code) or code.replace("_", " ").capitalize()


def figure_column(table: Table) -> Literal["annual_sharpe", "ic", "score"]:
    """The figure by which this search's trials are known."""
    name: Literal["annual_sharpe", "ic"] = "ic" if table.judgement.family.protocol.measure == "ic" else "annual_sharpe"
    by_score = table.judgement.inference.funnel.runs[-1].step.metric == "score" or np.isnan(table.columns[name]).all()
    return "score" if by_score and np.isfinite(table.columns["score"]).any() else name


def figure(amount: float | None, name: str = "") -> str:
    """With fixed decimals where the scale is known, so that a column lines up."""
    if amount is None:
        return NONE
    text = f"{amount:z.{_PLACES[name]}f}" if name in _PLACES and abs(amount) < 1e4 else number(amount)
    return text.replace("-", "\N{MINUS SIGN}")


def probability(p: float | None) -> str:
    return NONE if p is None else "< 0.0001" if p < 0.0001 else f"{p:.4f}"


def moment(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"


def value(parameter: Any) -> str:
    return parameter if isinstance(parameter, str) else json.dumps(parameter, ensure_ascii=False)
