"""What was read from a file."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from trialbook.importers.options import Shape

Status = Literal["completed", "failed", "pruned", "started"]
Dates = NDArray[np.datetime64]
Floats = NDArray[np.float64]
Params = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Series:
    """Ascending, distinct UTC `datetime64[us]` dates and their values as fractions; NaN is missing."""

    dates: Dates
    values: Floats


@dataclass(frozen=True)
class Summary:
    """Exactly one of `annual_sharpe` and `ic` is set. Kurtosis is raw: 3 for a normal distribution."""

    observations: int
    annual_sharpe: float | None = None
    ic: float | None = None
    skewness: float | None = None
    kurtosis: float | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """A trial with at most one result: `dates` and `values` (as in `Series`), a `summary` or a `score`.

    Trials on the same calendar share one `dates` object. Arrays may be read-only.
    """

    key: str
    params: Params = field(default_factory=dict)
    status: Status = "completed"
    dates: Dates | None = None
    values: Floats | None = None
    summary: Summary | None = None
    score: float | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """Trials with distinct keys, in the file's order. `notes` say what was read and what was skipped."""

    shape: Shape
    trials: tuple[Trial, ...]
    benchmark: Series | None = None
    notes: tuple[str, ...] = ()
