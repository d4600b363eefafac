"""Single-trial p-values, and their adjustment over every counted trial.

`counted` may exceed the p-values given: the other trials, and any NaN, stand at p = 1 and are never built.
Bonferroni, Sidak and Holm control the family-wise error rate; the two Benjamini methods control the false
discovery rate. A family lies along the last axis.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from trialbook.errors import InvalidError
from trialbook.stats.panel import Floats


def student_p(t: ArrayLike, observations: ArrayLike, two_sided: bool = False) -> Floats:
    """Student's upper tail on observations - 1 degrees of freedom; NaN where there is no t."""
    freedom = np.where(np.greater(observations, 1), np.subtract(observations, 1.0), np.nan)
    if two_sided:
        return np.asarray(2 * special.stdtr(freedom, -np.abs(t)))
    return np.asarray(special.stdtr(freedom, np.negative(t)))


def bonferroni(p: ArrayLike, counted: int | None = None) -> Floats:
    values, count = _checked(p, counted)
    return np.minimum(1, values * count)


@np.errstate(divide="ignore", over="ignore")
def sidak(p: ArrayLike, counted: float | None = None) -> Floats:
    """Exact for independent trials."""
    values, count = _checked(p, counted)
    return np.asarray(-np.expm1(count * np.log1p(-values)))


def holm(p: ArrayLike, counted: int | None = None) -> Floats:
    values, count = _checked(p, counted)
    return _by_rank(values, lambda ranked, rank: np.maximum.accumulate(ranked * (count - rank + 1), axis=-1))


def benjamini_hochberg(p: ArrayLike, counted: int | None = None) -> Floats:
    """Assumes independent or positively dependent trials."""
    return _step_up(*_checked(p, counted))


def benjamini_yekutieli(p: ArrayLike, counted: int | None = None) -> Floats:
    """Holds under any dependence."""
    values, count = _checked(p, counted)
    return _step_up(values, count * float(special.digamma(count + 1) + np.euler_gamma))


def as_count(counted: float, at_least: int = 1) -> float:
    """A trial count as a float. A declared space can be larger than any float."""
    if not counted >= at_least:
        raise InvalidError(f"The trial count must be at least {at_least}, not {counted}.", field="counted")
    return float(min(counted, 1e300))


def check_level(level: float, name: str = "alpha") -> None:
    if not 0 < level < 1:
        raise InvalidError(f"{name} must lie between 0 and 1, not {level}.", field=name)


def _checked(p: ArrayLike, counted: float | None) -> tuple[Floats, float]:
    values = np.atleast_1d(np.asarray(p, dtype=np.float64))
    if ((values < 0) | (values > 1)).any():
        raise InvalidError("A p-value must lie between 0 and 1.", field="p")
    given = values.shape[-1]
    return np.fmin(values, 1), as_count(given if counted is None else counted, given)


def _step_up(p: Floats, factor: float) -> Floats:
    def adjust(ranked: Floats, rank: Floats) -> Floats:
        return np.minimum.accumulate((ranked * factor / rank)[..., ::-1], axis=-1)[..., ::-1]

    return _by_rank(p, adjust)


def _by_rank(p: Floats, adjust: Callable[[Floats, Floats], Floats]) -> Floats:
    order = np.argsort(p, axis=-1)
    ranked = adjust(np.take_along_axis(p, order, axis=-1), np.arange(1.0, p.shape[-1] + 1))
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(1, ranked), axis=-1)
    return adjusted
