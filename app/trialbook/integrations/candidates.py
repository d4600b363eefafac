"""The candidates of a scikit-learn search as trials, each with its out-of-fold returns joined into one series."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from trialbook.client import frames, trials
from trialbook.client.params import default_key, jsonable
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.integrations.folds import CarryingScore, carried
from trialbook.integrations.sweeps import commit, space_of
from trialbook.record.fields import Span
from trialbook.record.series import Calendar, Floats, Times
from trialbook.schema.posts import Result

Rows = NDArray[np.intp]
_ONE_PER_DATE = "Give a `returns` that gives a value for each row, or a pandas series with one for each date."


@dataclass(frozen=True)
class _Evaluation:
    """A candidate in one round of a search: for each fold, its test rows and what scoring it gave."""

    params: dict[str, Any]
    round: int
    tests: Sequence[Rows]
    scores: Sequence[CarryingScore | None]


@dataclass
class Candidates:
    """`times` has the date of each row of the data. A search evaluates its candidates in one round or several."""

    search: Search
    times: Times | None
    span: Span | None
    _rounds: int = 0
    _running: list[dict[str, Any]] = field(default_factory=list)
    _tests: Sequence[Rows] = ()
    _latest: dict[str, _Evaluation] = field(default_factory=dict)

    def start(self, candidates: Sequence[Mapping[str, Any]], tests: Sequence[Rows]) -> None:
        """Only the first round's candidates were chosen before any result, so they are the space."""
        tests = [np.asarray(test) for test in tests]
        rows = np.concatenate(tests)
        if len(np.unique(rows)) < len(rows):
            raise InvalidError(
                "The test folds overlap, so some returns would count twice. "
                "Use folds that do not, such as TimeSeriesSplit, WalkForward or KFold.",
                "cv",
            )
        self._running, self._tests = jsonable([_named(candidate) for candidate in candidates]), tests
        if not self._rounds:
            commit(self.search, space_of(self._running))
        self._rounds += 1
        self.search.post([trials.result(**self._facts(params), status="started") for params in self._running])

    def take(self, outcomes: Sequence[Mapping[str, Any]]) -> None:
        """`outcomes` end with this round's, by candidate and then by fold."""
        folds = len(self._tests)
        scores = [carried(outcome["test_scores"]) for outcome in outcomes[-len(self._running) * folds :]]
        for number, params in enumerate(self._running):
            own = scores[number * folds : (number + 1) * folds]
            self._latest[default_key(params)] = _Evaluation(params, self._rounds, self._tests, own)

    def finish(self, eliminates: bool) -> None:
        """If the search `eliminates`, a candidate that did not reach its last round was pruned."""
        self.search.post([self._result(evaluation, eliminates) for evaluation in self._latest.values()])

    def _facts(self, params: dict[str, Any]) -> dict[str, Any]:
        return {"key": default_key(params), "params": params, "span": self.span}

    def _result(self, evaluation: _Evaluation, eliminates: bool) -> Result:
        facts = self._facts(evaluation.params)
        if eliminates and evaluation.round < self._rounds:
            return trials.result(**facts, status="pruned")
        folds = [self._fold(*fold) for fold in zip(evaluation.tests, evaluation.scores, strict=True)]
        whole = [fold for fold in folds if fold]
        if len(whole) < len(folds):
            # Its other folds are not kept: a series without its worst dates would flatter it.
            error = f"It failed in {len(folds) - len(whole)} of {len(folds)} folds."
            return trials.result(**facts, status="failed", error=error)
        values, places = map(np.concatenate, zip(*whole, strict=True))
        order = np.argsort(places)
        if not np.diff(places[order]).all():
            raise InvalidError(f"A date has several returns. {_ONE_PER_DATE} Keep each date in one fold.", "returns")
        calendar = None if self.times is None else Calendar.of(places[order])
        return trials.result(values[order], calendar, **facts)

    def _fold(self, test: Rows, score: CarryingScore | None) -> tuple[Floats, Times] | None:
        """A fold's returns with their dates or, for data without dates, their rows. None if it failed."""
        if score is None:
            return None
        if score.fault:
            raise InvalidError(f"The returns of a fold could not be computed: {score.fault}", "returns")
        dates, returns = frames.split_dates(score.returns)
        values = np.atleast_1d(np.asarray(returns, np.float64).squeeze())
        if values.ndim == 1 and dates is not None and self.times is not None:
            places = frames.as_times(dates)
        elif values.shape == test.shape:
            places = test.astype(np.int64) if self.times is None else self.times[test]
        else:
            raise InvalidError(f"A fold of {len(test):,} rows gave returns of shape {values.shape}. {_ONE_PER_DATE}")
        return None if np.isnan(values).all() or np.isinf(values).any() else (values, places)


def _named(value: Any) -> Any:
    """An estimator among the parameters is named by its code, such as `Ridge(alpha=2)`."""
    if isinstance(value, Mapping):
        return {name: _named(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_named, value))
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return value
    code = value.__repr__(N_CHAR_MAX=sys.maxsize) if isinstance(value, BaseEstimator) else repr(value)
    if "<lambda>" in code:
        raise InvalidError(f"{type(value).__name__} holds a lambda, which has no name. Define it with def.", "params")
    return " ".join(re.sub(r" at 0x[0-9a-f]+", "", code).split())
