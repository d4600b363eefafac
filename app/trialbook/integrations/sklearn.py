"""Record a scikit-learn search, and so skfolio's: `fit(GridSearchCV(model, grid, cv=folds), search, X)`.

The search keeps only a number for each fold, so for the length of the fit its scorer's number carries the fold's
returns too, and two of its methods are wrapped to see the candidates going out and the numbers coming back.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any

from trialbook.client import frames
from trialbook.client.search import Search
from trialbook.errors import InvalidError
from trialbook.installs import needed
from trialbook.integrations.sweeps import checked_span

with needed("scikit-learn"):
    from sklearn.base import is_classifier
    from sklearn.metrics import check_scoring
    from sklearn.model_selection import check_cv
    from sklearn.pipeline import Pipeline

    from trialbook.integrations.candidates import Candidates
    from trialbook.integrations.folds import CarryingScorer, Returns, portfolio_returns

__all__ = ["fit"]


def fit(
    searcher: Any, search: Search, /, X: Any, y: Any = None, *, returns: Returns | None = None, **params: Any
) -> Any:
    """As `searcher.fit(X, y, **params)`, with each candidate recorded and all of them committed as the space.

    `returns(estimator, X, y)` gives a fitted estimator's returns on a test fold. skfolio's estimators need none.
    """
    if not hasattr(searcher, "_run_search"):
        raise InvalidError(f"{type(searcher).__name__} is not a search such as GridSearchCV or RandomizedSearchCV.")
    times = frames.row_times(X)
    times = frames.row_times(y) if times is None else times
    candidates = Candidates(search, times, checked_span(search, times))
    folds = check_cv(searcher.cv, y, classifier=is_classifier(searcher.estimator))
    scoring = _carrying(searcher, returns or _default_returns(searcher.estimator))
    with _replaced(searcher, cv=folds, scoring=scoring, **_hooks(searcher, folds, candidates)):
        searcher.fit(X, y, **params)
    searcher.scorer_ = _plain(searcher.scorer_)
    candidates.finish(eliminates=hasattr(searcher, "n_remaining_candidates_"))
    return searcher


def _default_returns(estimator: Any) -> Returns:
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    if not any(kind.__module__.startswith("skfolio.optimization") for kind in type(estimator).__mro__):
        raise InvalidError(
            "Say how a prediction becomes returns, as in returns=lambda model, X, y: np.sign(model.predict(X)) * y.",
            "returns",
        )
    return portfolio_returns


def _carrying(searcher: Any, returns: Returns) -> Any:
    """Of several metrics, the first carries the returns."""
    scoring = searcher.scoring
    if not isinstance(scoring, dict | list | tuple | set):
        return CarryingScorer(check_scoring(searcher.estimator, scoring), returns)
    named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    first = next(iter(named))
    return named | {first: CarryingScorer(check_scoring(searcher.estimator, named[first]), returns)}


def _plain(scorer: Any) -> Any:
    if isinstance(scorer, dict):
        return {name: _plain(one) for name, one in scorer.items()}
    return scorer.scorer if isinstance(scorer, CarryingScorer) else scorer


def _hooks(searcher: Any, folds: Any, candidates: Candidates) -> dict[str, "_Hook"]:
    def run_search(inner: Callable[..., Any], evaluate: Callable[..., Any], **options: Any) -> Any:
        def watched(candidate_params: Any, cv: Any = None, *more: Any, **named: Any) -> Any:
            listed = list(candidate_params)
            return evaluate(listed, _WatchedFolds(cv or folds, listed, candidates), *more, **named)

        return inner(watched, **options)

    def format_results(inner: Callable[..., Any], params: Any, splits: int, outcomes: Any, *more: Any) -> Any:
        candidates.take(outcomes)
        return inner(params, splits, outcomes, *more)

    return {
        "_run_search": _Hook(searcher._run_search, run_search),
        "_format_results": _Hook(searcher._format_results, format_results),
    }


class _WatchedFolds:
    """Starts a round's trials once its folds are drawn, since shuffled ones cannot be drawn a second time."""

    def __init__(self, folds: Any, listed: list[Mapping[str, Any]], candidates: Candidates) -> None:
        self._folds, self._listed, self._candidates = folds, listed, candidates

    def split(self, *data: Any, **params: Any) -> list[Any]:
        splits = list(self._folds.split(*data, **params))
        if splits and self._listed:
            self._candidates.start(self._listed, [test for _, test in splits])
        return splits


class _Hook:
    """Stands in for a method, with its signature. It stays behind when the searcher is sent to a worker."""

    def __init__(self, method: Callable[..., Any], around: Callable[..., Any]) -> None:
        self._method, self._around = method, around
        update_wrapper(self, method)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._around(self._method, *arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


@contextmanager
def _replaced(searcher: Any, **attributes: Any) -> Iterator[None]:
    before = {name: value for name, value in vars(searcher).items() if name in attributes}
    vars(searcher).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            delattr(searcher, name)
        vars(searcher).update(before)
