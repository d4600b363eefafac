"""Taking a fold's returns while scikit-learn scores it. Its workers import this, so it imports little."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

# From a fitted estimator and a test fold's X and y, to the fold's returns.
Returns = Callable[[Any, Any, Any], Any]


class CarryingScore(float):
    """A score that takes the fold's returns, or the reason that there are none, back from a worker."""

    returns: Any = None
    fault: str | None = None


class CarryingScorer:
    """Scores exactly as `scorer` does."""

    def __init__(self, scorer: Any, returns: Returns) -> None:
        self.scorer, self.returns = scorer, returns
        self.__wrapped__ = scorer  # scikit-learn reads the signature to see whether it takes weights.

    def __getattr__(self, name: str) -> Any:
        if name == "scorer" or name.startswith("__"):  # Pickle asks before there is a scorer.
            raise AttributeError(name)
        return getattr(self.scorer, name)

    def __call__(self, estimator: Any, X: Any, *y: Any, **params: Any) -> Any:
        with _predicting_once(estimator, X):
            scores = self.scorer(estimator, X, *y, **params)
            first = next(iter(scores)) if isinstance(scores, dict) else None
            score = CarryingScore(scores if first is None else scores[first])
            try:
                score.returns = self.returns(estimator, X, y[0] if y else None)
            except Exception as error:
                score.fault = f"{type(error).__name__}: {error}"
        return score if first is None else scores | {first: score}


def carried(scores: Any) -> CarryingScore | None:
    """Among a fold's scores. None if its fit or its scoring failed."""
    found = scores.values() if isinstance(scores, dict) else [scores]
    return next((score for score in found if isinstance(score, CarryingScore)), None)


def portfolio_returns(estimator: Any, X: Any, y: Any) -> Any:
    """skfolio's estimators predict a portfolio."""
    return estimator.predict(X).returns_df


@contextmanager
def _predicting_once(estimator: Any, fold: Any) -> Iterator[None]:
    """The score and the returns both ask for the fold's prediction, which can cost as much as the fit."""
    if not hasattr(estimator, "predict") or "predict" in vars(estimator):
        yield
        return
    predict = estimator.predict
    predictions: list[Any] = []

    @wraps(predict)
    def remembered(X: Any, *arguments: Any, **params: Any) -> Any:
        if X is not fold or arguments or params:
            return predict(X, *arguments, **params)
        if not predictions:
            predictions.append(predict(X))
        return predictions[0]

    estimator.predict = remembered
    try:
        yield
    finally:
        del estimator.predict
