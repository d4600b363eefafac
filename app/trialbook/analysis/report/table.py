"""The search's own attempts, each with its statistics and adjusted p-values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from trialbook import stats
from trialbook.analysis.method.funnel import Funnel
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.report.listings import natural
from trialbook.analysis.series.panel import Excess
from trialbook.record.entries import Status, Trial
from trialbook.record.protocol import Protocol
from trialbook.record.series import Floats
from trialbook.schema.replies import finite
from trialbook.schema.reports import TrialRow, as_posted
from trialbook.stats.panel import Index

Column: TypeAlias = Literal[
    "id", "rank", "key", "status", "score", "observations", "mean", "sharpe", "annual_sharpe", "ic", "skewness",
    "kurtosis", "t_statistic", "newey_west_t", "probabilistic_sharpe", "p_value", "adjusted_p", "romano_wolf",
    "bonferroni", "sidak", "holm", "benjamini_hochberg", "benjamini_yekutieli",
]  # fmt: skip
_FACTS = ("search", "key", "attempt", "status", "params", "revision", "code_version", "error", "baseline", "backfilled")


@dataclass(frozen=True, eq=False)
class Table:
    """In `columns`, estimates keep the sign that they were posted with, and p-values are in the search's direction.

    `ranked` has the picks first, then the attempts that the rule could choose, then the rest, each best first.
    """

    judgement: Judgement
    columns: dict[str, Floats]
    ranked: Index

    @classmethod
    def of(cls, judgement: Judgement) -> "Table":
        inference, protocol = judgement.inference, judgement.family.protocol
        columns = {
            **estimates(protocol, inference.evidence.columns),
            "p_value": inference.p_values,
            "adjusted_p": _adjusted_p(judgement),
            **inference.adjusted,
        }
        own = {name: column[: len(judgement.family.own)] for name, column in columns.items()}
        return cls(judgement, own, _ranked(judgement.inference.funnel))

    def row(self, index: int) -> TrialRow:
        inference = self.judgement.inference
        attempt = inference.family.own[index]
        return TrialRow.model_validate(
            {
                **{name: getattr(attempt.trial, name) for name in _FACTS},
                **{name: finite(column[index]) for name, column in self.columns.items()},
                "id": attempt.position,
                **unstated_moments(attempt.trial),
                "retracted": attempt.retracted,
                "superseded": attempt.superseded,
                "start": attempt.ranges[0][0] if attempt.ranges else None,
                "end": attempt.ranges[-1][1] if attempt.ranges else None,
                "fate": inference.funnel.fates[index],
                **_lost_on(inference.funnel, index),
                "unavailable": inference.why_unavailable(index),
            }
        )

    def order(
        self,
        sort: Column = "id",
        descending: bool = False,
        status: Status | None = None,
        text: str | None = None,
        fate: str | None = None,
    ) -> Index:
        """The rows with this status and fate, and with `text` in their key. Rows without a value come last."""
        own, direction = self.judgement.family.own, -1 if descending else 1
        if sort in self.columns:
            order = np.argsort(direction * self.columns[sort], kind="stable")
        elif sort == "rank":
            order = self.ranked[::direction]
        elif sort == "id":
            order = np.arange(len(own))[::direction]
        else:
            texts = [natural(getattr(attempt.trial, sort)) for attempt in own]
            order = np.array(sorted(range(len(own)), key=texts.__getitem__, reverse=descending), np.intp)
        if status or text:
            wanted = (text or "").strip().casefold()
            kept = [status in (None, row.trial.status) and wanted in row.trial.key.casefold() for row in own]
            order = order[np.array(kept, np.bool_)[order]]
        if fate:
            order = order[np.array([own == fate for own in self.judgement.inference.funnel.fates], np.bool_)[order]]
        return order


def estimates(protocol: Protocol, known: Mapping[str, Floats]) -> dict[str, Floats]:
    """A row's figures, from those of the tested series."""
    sign, ic, nothing = Excess.of(protocol).sign, protocol.measure == "ic", np.full(len(known["t"]), np.nan)
    shape = (known[name] for name in ("sharpe", "observations", "skewness", "kurtosis"))
    return {
        **{name: sign * known.get(name, nothing) for name in ("score", "mean", "sharpe", "skewness", "newey_west_t")},
        **{name: known[name] for name in ("observations", "kurtosis")},
        "annual_sharpe": nothing if ic else sign * known["sharpe"] * protocol.periods_per_year**0.5,
        "ic": sign * known["mean"] if ic else nothing,
        "t_statistic": sign * known["t"],
        "probabilistic_sharpe": stats.probabilistic_sharpe(*shape),
    }


def _lost_on(funnel: Funnel, index: int) -> dict[str, str | float | None]:
    if not (metric := funnel.lost_on.get(funnel.fates[index])):
        return {}
    value = as_posted(metric, funnel.lost_at[index], funnel.family.protocol.direction)
    return {"lost_on": metric, "lost_at": finite(value)}


def _adjusted_p(judgement: Judgement) -> Floats:
    """Every attempt's p under the primary test. Two of the tests speak of the winner alone."""
    inference = judgement.inference
    per_trial = {"romano_wolf": inference.stepdown, "holm": inference.adjusted["holm"]}
    column = per_trial.get(judgement.test, np.full(len(inference.p_values), np.nan)).copy()
    if judgement.p is not None and not inference.blend:
        column[inference.winner] = judgement.p
    return column


def _ranked(funnel: Funnel) -> Index:
    step, own = funnel.runs[-1].step, len(funnel.family.own)
    # A metric of the path would take another pass over the series, so the Sharpe ratio stands in for it.
    merit = funnel.evidence.columns.get(step.metric, funnel.evidence.columns["sharpe"])[:own]
    tier = np.full(own, own + 1)
    tier[funnel.choosable] = own
    tier[funnel.selected] = np.arange(len(funnel.selected))
    return np.lexsort((-np.abs(merit) if step.two_sided else -merit, tier))


def unstated_moments(trial: Trial) -> dict[str, None]:
    """Those that a summary left out. The formulas take the normal distribution's, but nobody posted them."""
    return {name: None for name in ("skewness", "kurtosis") if trial.summary and getattr(trial.summary, name) is None}
