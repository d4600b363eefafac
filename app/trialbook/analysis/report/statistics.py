"""The table of a report's statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from trialbook.analysis.availability import need, or_unavailable
from trialbook.analysis.method.inference import ADJUSTMENTS
from trialbook.analysis.report import calibration, diagnostics, skill, tests, worth
from trialbook.analysis.report.diagnostics import Workings
from trialbook.analysis.report.sensitivity import sensitivity
from trialbook.errors import UnavailableError
from trialbook.schema.replies import Unavailable
from trialbook.schema.statistics import Statistic, Statistics


@dataclass(frozen=True)
class Listed:
    """`compute` raises `UnavailableError` with the reason if it has no answer.

    Raise `version` when a change moves a number: replay then lists the recorded figure as retired. It is None for a
    figure that the method gives, which always replays. One that is costly comes only on request, and
    `costly` raises the reason if a request would be in vain.
    """

    compute: Callable[[Workings], Statistic]
    version: int | None = 1
    costly: Callable[[Workings], object] | None = None


STATISTICS = {
    "deflated_sharpe": Listed(tests.deflated_sharpe, version=None),
    **{name: Listed(partial(tests.adjustment, name), version=None) for name in ADJUSTMENTS},
    "romano_wolf": Listed(tests.romano_wolf, version=None),
    "probabilistic_sharpe": Listed(tests.probabilistic_sharpe, version=2),
    "newey_west": Listed(tests.newey_west),
    "maximum": Listed(tests.maximum, version=2),
    "spa": Listed(tests.spa, version=2),
    "procedure": Listed(tests.procedure, costly=lambda workings: need(workings.inference.joint)),
    "geometry": Listed(tests.geometry),
    "sensitivity": Listed(sensitivity),
    "pbo": Listed(diagnostics.overfitting, version=2),
    "effective_trials": Listed(diagnostics.effective_trials),
    "winners_curse": Listed(worth.winners_curse, version=2),
    "factor_model": Listed(skill.factor_model),
    "haircut": Listed(diagnostics.haircut),
    "minimum_track_record": Listed(diagnostics.minimum_track_record),
    "minimum_backtest_length": Listed(diagnostics.minimum_backtest_length),
    "spurious_ic": Listed(diagnostics.spurious_ic),
    "gaussian_reference": Listed(diagnostics.gaussian_reference),
    "walk_forward": Listed(diagnostics.walk_forward, version=2),
    "calibration": Listed(calibration.calibration, version=2, costly=calibration.sample),
}


def statistics_of(workings: Workings) -> Statistics:
    return Statistics.model_validate({name: _versioned(name, workings) for name in STATISTICS})


def _versioned(name: str, workings: Workings) -> Statistic | Unavailable:
    listed = STATISTICS[name]

    def compute() -> Statistic:
        if (
            listed.costly
            and not workings.asks_for(name)
            and name not in (workings.inference.protocol.test, workings.judgement.test)
        ):
            listed.costly(workings)
            raise UnavailableError(f"It is costly, so it comes on request: include={name}.")
        return listed.compute(workings)

    statistic = or_unavailable(compute)
    return statistic.model_copy(update={"version": listed.version}) if listed.version else statistic
