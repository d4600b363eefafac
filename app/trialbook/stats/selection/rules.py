"""One stage of a selection rule, applied alike to the observed metrics and to their replicates."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from trialbook.errors import InvalidError
from trialbook.ranking import Metric, Ties
from trialbook.stats.multiplicity import as_count, benjamini_hochberg, bonferroni, student_p
from trialbook.stats.panel import Floats, Index, Mask

SIGNED = frozenset({"sharpe", "mean", "newey_west_t", "sortino", "calmar", "score"})
# About ten significant digits: sums differ in their last bits between machines.
KEPT_BITS = 34
FRACTION_BITS = 52
# Student's tail is costly, and no t under 1 can pass at an alpha under this.
USUAL_ALPHA = 0.15


@dataclass(frozen=True)
class Bound:
    """Keeps trials whose metric lies within these limits, both included."""

    metric: Metric
    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True)
class AdjustedFilter:
    """Keeps trials whose Student p, adjusted over `counted` (at least the entrants), is at most alpha."""

    method: Literal["bonferroni", "benjamini_hochberg"]
    alpha: float
    counted: int = 0


@dataclass(frozen=True)
class Step:
    """Filters, then a ranking, on rows `start` to `stop` (exclusive; None is the end) of a panel.

    `keep=None` keeps all. Trials are in order of entry, which settles ties. If `two_sided`, signed metrics
    are bounded and ranked by their absolute value. A smaller drawdown ranks higher.
    """

    start: int = 0
    stop: int | None = None
    allowed: Mask | None = None
    min_nonzero: int = 0
    bounds: tuple[Bound, ...] = ()
    adjusted: AdjustedFilter | None = None
    metric: Metric = "sharpe"
    keep: int | None = 1
    ties: Ties = "earliest"
    two_sided: bool = False

    def __post_init__(self) -> None:
        for metric in (self.metric, *(bound.metric for bound in self.bounds)):
            if metric not in get_args(Metric):
                raise InvalidError(f"Unknown metric {metric!r}: use one of {get_args(Metric)}.", field="metric")
        if self.ties not in get_args(Ties):
            raise InvalidError(f"Unknown tie policy {self.ties!r}: use one of {get_args(Ties)}.", field="ties")
        if self.keep is not None and self.keep < 1:
            raise InvalidError("A stage must keep at least one trial.", field="keep")

    def among(self, trials: Index) -> "Step":
        """The same step, for a panel that holds only these trials."""
        return self if self.allowed is None else replace(self, allowed=self.allowed[trials])

    @property
    def needs(self) -> frozenset[str]:
        """The arrays that this step reads: its metrics, and `nonzero`, `t` and `observations` for filters."""
        names: set[str] = {self.metric, *(bound.metric for bound in self.bounds)}
        names |= {"nonzero"} if self.min_nonzero else set()
        return frozenset(names | ({"t", "observations"} if self.adjusted else set()))


@dataclass(frozen=True)
class Outcome:
    """Survivors, best first, and the other entrants under the first test that each failed.

    The tests, in order: `allowed`, `min_nonzero`, `bound:<metric>`, `adjusted_p`, `no_metric`, `rank`.
    """

    survivors: Index
    fell: Mapping[str, Index]


def apply_step(step: Step, metrics: Mapping[str, Floats], entrants: Index | None = None) -> Outcome:
    """Apply a step to per-trial arrays (`step.needs`). NaN fails every test but `min_nonzero`."""
    if missing := step.needs - metrics.keys():
        raise InvalidError(f"The step needs these metrics: {', '.join(sorted(missing))}.", field="metrics")
    alive = np.zeros(len(metrics[step.metric]), dtype=np.bool_)
    alive[slice(None) if entrants is None else entrants] = True
    fell: dict[str, Index] = {}
    for test, remaining in eliminate(step, metrics, alive):
        if len(lost := np.flatnonzero(alive & ~remaining)):
            fell[test] = np.union1d(fell.get(test, lost), lost)
        alive = remaining
    survivors = np.flatnonzero(alive)[:: -1 if step.ties == "latest" else 1]
    return Outcome(survivors[np.argsort(-merit(step, metrics)[survivors], kind="stable")], fell)


def eliminate(step: Step, metrics: Mapping[str, Floats], alive: Mask) -> Iterator[tuple[str, Mask]]:
    """Yield each test with the trials left after it. Trials lie along the last axis; replicates may lead."""
    if step.allowed is not None:
        yield "allowed", (alive := alive & step.allowed)
    if step.min_nonzero:
        yield "min_nonzero", (alive := alive & ~(metrics["nonzero"] < step.min_nonzero))
    for bound in step.bounds:
        yield f"bound:{bound.metric}", (alive := alive & _within(bound, _value(step, metrics, bound.metric)))
    if step.adjusted:
        yield "adjusted_p", (alive := alive & _discovered(step.adjusted, metrics, alive, step.two_sided))
    merits = merit(step, metrics)
    yield "no_metric", (alive := alive & ~np.isnan(merits))
    if step.keep is not None and step.keep < alive.shape[-1]:
        yield "rank", _top(np.where(alive, merits, -np.inf), alive, step.keep, step.ties)


def merit(step: Step, metrics: Mapping[str, Floats]) -> Floats:
    """The ranking metric, rounded, and turned so that more is better."""
    value = _value(step, metrics, step.metric)
    return -value if step.metric == "max_drawdown" else value


def _value(step: Step, metrics: Mapping[str, Floats], name: str) -> Floats:
    return _rounded(np.abs(metrics[name]) if step.two_sided and name in SIGNED else metrics[name])


def _rounded(values: Floats | float) -> Floats:
    """To the nearest float with `KEPT_BITS` of fraction: add half of the last kept place, and clear what lies below."""
    place = 1 << (FRACTION_BITS - KEPT_BITS)
    bits = np.asarray(values, dtype=np.float64).view(np.int64) + place // 2
    return np.asarray(bits & -place).view(np.float64)


def _within(bound: Bound, values: Floats) -> Mask:
    low = -np.inf if bound.minimum is None else bound.minimum
    high = np.inf if bound.maximum is None else bound.maximum
    return (values >= _rounded(low)) & (values <= _rounded(high))


def _discovered(test: AdjustedFilter, metrics: Mapping[str, Floats], alive: Mask, two_sided: bool) -> Mask:
    t = metrics["t"]
    hopeful = alive & ((np.abs(t) if two_sided else t) > (1 if test.alpha < USUAL_ALPHA else -np.inf))
    p = np.ones(t.shape)
    p[hopeful] = student_p(t[hopeful], metrics["observations"][hopeful], two_sided)
    # Both adjustments are linear in the count, so each replicate can have its own.
    counted = np.maximum(as_count(test.counted, 0), alive.sum(axis=-1, keepdims=True))
    scaled = np.fmin(1, p * counted / max(1, t.shape[-1]))
    adjusted = bonferroni(scaled) if test.method == "bonferroni" else benjamini_hochberg(scaled)
    return hopeful & (p <= test.alpha) & (_rounded(adjusted) <= _rounded(test.alpha))


def _top(merits: Floats, alive: Mask, keep: int, ties: Ties) -> Mask:
    """The best `keep` along the last axis. Those tied for the last place queue for it in order of entry."""
    ranked = merits if keep == 1 else np.partition(merits, -keep, axis=-1)[..., -keep, None]
    cutoff = ranked.max(axis=-1, keepdims=True)
    kept: Mask = alive & (merits >= cutoff)
    if ties == "all" or kept.sum(axis=-1).max() <= keep:
        return kept
    above, direction = merits > cutoff, -1 if ties == "latest" else 1
    tied, places = kept & ~above, keep - above.sum(axis=-1, keepdims=True)
    queue = np.cumsum(tied[..., ::direction], axis=-1)[..., ::direction]
    return np.asarray(above | (tied & (queue <= places)))
