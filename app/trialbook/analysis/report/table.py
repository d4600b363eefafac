"""The search's own attempts, each with its statistics and adjusted p-values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from trialbook import stats
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.series.panel import Excess
from trialbook.record.entries import Status
from trialbook.record.series import Floats
from trialbook.schema.replies import finite
from trialbook.schema.reports import TrialRow
from trialbook.stats.panel import Index

Column: TypeAlias = Literal[
    "id", "key", "status", "score", "observations", "mean", "sharpe", "annual_sharpe", "ic", "skewness", "kurtosis",
    "t_statistic", "newey_west_t", "probabilistic_sharpe", "p_value", "adjusted_p", "romano_wolf", "bonferroni",
    "sidak", "holm", "benjamini_hochberg", "benjamini_yekutieli",
]  # fmt: skip
_FACTS = ("search", "key", "attempt", "status", "params", "revision", "code_version", "error", "baseline", "backfilled")


@dataclass(eq=False)
class Table:
    judgement: Judgement

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """Estimates keep the sign that they were posted with; p-values are in the search's direction."""
        it = self.judgement.inference
        known, sign, ic = it.evidence.columns, Excess.of(it.protocol).sign, it.protocol.measure == "ic"
        nothing = np.full(len(it.p_values), np.nan)
        shape = (known[name] for name in ("sharpe", "observations", "skewness", "kurtosis"))
        columns = {
            **{name: sign * known[name] for name in ("score", "mean", "sharpe", "skewness", "newey_west_t")},
            **{name: known[name] for name in ("observations", "kurtosis")},
            "annual_sharpe": nothing if ic else sign * it.evidence.annual_sharpe,
            "ic": sign * known["mean"] if ic else nothing,
            "t_statistic": sign * known["t"],
            "probabilistic_sharpe": stats.probabilistic_sharpe(*shape),
            "p_value": it.p_values,
            "adjusted_p": self.judgement.adjusted_p,
            **it.adjusted,
        }
        return {name: column[: len(it.family.own)] for name, column in columns.items()}

    def row(self, index: int) -> TrialRow:
        it = self.judgement.inference
        attempt = it.family.own[index]
        return TrialRow.model_validate(
            {
                **{name: getattr(attempt.trial, name) for name in _FACTS},
                **{name: finite(column[index]) for name, column in self.columns.items()},
                "id": attempt.position,
                "retracted": attempt.retracted,
                "start": attempt.ranges[0][0] if attempt.ranges else None,
                "end": attempt.ranges[-1][1] if attempt.ranges else None,
                "fate": it.funnel.fates[index],
                "unavailable": it.why_unavailable(index),
            }
        )

    def order(
        self, sort: Column = "id", descending: bool = False, status: Status | None = None, text: str | None = None
    ) -> Index:
        """The rows with this status and with `text` in their key. Rows without a value come last."""
        own, direction = self.judgement.family.own, -1 if descending else 1
        if sort in self.columns:
            order = np.argsort(direction * self.columns[sort], kind="stable")
        elif sort == "id":
            order = np.arange(len(own))[::direction]
        else:
            texts = [getattr(attempt.trial, sort) for attempt in own]
            order = np.array(sorted(range(len(own)), key=texts.__getitem__, reverse=descending), np.intp)
        if status or text:
            wanted = (text or "").casefold()
            kept = [status in (None, it.trial.status) and wanted in it.trial.key.casefold() for it in own]
            order = order[np.array(kept, np.bool_)[order]]
        return order
