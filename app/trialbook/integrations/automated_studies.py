"""An Optuna study as a function of its data, so that a placebo can run it again."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from optuna import Study, Trial, create_study, logging
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection

from trialbook.client import frames
from trialbook.record.protocol import Protocol

Backtest: TypeAlias = Callable[[Trial, Any], Any]
_NAME = "study"


@dataclass(frozen=True)
class AutomatedStudy:
    """It maximises what the default rule ranks by, so that its winner is the ledger's."""

    backtest: Backtest
    sampler: Callable[..., BaseSampler]
    seed: int
    trials: int
    protocol: Protocol

    def __call__(self, data: Any) -> Any:
        """The winner's series. Optuna would log each trial of every run."""
        verbosity = logging.get_verbosity()
        logging.set_verbosity(logging.ERROR)
        try:
            return self.optimize(self.new_study(), data)
        finally:
            logging.set_verbosity(verbosity)

    def new_study(self) -> Study:
        direction = StudyDirection.MINIMIZE if self.protocol.direction == "less" else StudyDirection.MAXIMIZE
        return create_study(study_name=_NAME, direction=direction, sampler=self.sampler(seed=self.seed))

    def optimize(self, study: Study, data: Any, record: Callable[[Trial, Any], None] | None = None) -> Any:
        best: tuple[float, Any] = -math.inf, None
        sign = -1.0 if self.protocol.direction == "less" else 1.0

        def objective(trial: Trial) -> float:
            nonlocal best
            series = self.backtest(trial, data)
            if record:
                record(trial, series)
            merit = self._merit(frames.read_one(series)[0])
            if best[1] is None or merit > best[0]:
                best = merit, series
            return sign * merit

        study.optimize(objective, self.trials)
        return best[1]

    def _merit(self, values: Any) -> float:
        """The annual Sharpe ratio, or the mean IC, on the tested side. Minus infinity for one that cannot win."""
        protocol = self.protocol
        rate = (protocol.benchmark and protocol.benchmark.annual_rate) or 0.0
        excess = values[~np.isnan(values)] - rate / protocol.periods_per_year
        if np.count_nonzero(excess) < max(2, protocol.rule.stages[-1].min_observations) or not np.ptp(excess):
            return -math.inf
        scale = 1.0 if protocol.measure == "ic" else protocol.periods_per_year**0.5 / excess.std(ddof=1)
        figure = float(excess.mean() * scale)
        return {"greater": figure, "less": -figure, "two_sided": abs(figure)}[protocol.direction]
