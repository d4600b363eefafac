"""The sampler that tells the ledger when each trial of an Optuna study starts and ends."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from trialbook.client import trials
from trialbook.client.outbox import REFUSALS
from trialbook.client.params import jsonable
from trialbook.client.search import Search
from trialbook.errors import DiskError, InvalidError, SealedError, TrialbookError
from trialbook.installs import needed
from trialbook.integrations.studies import GRID_POINT, WAITS_FOR, Translation
from trialbook.schema.posts import Result

with needed("optuna"):
    from optuna import Study
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler, GridSampler
    from optuna.trial import FrozenTrial, TrialState

logger = logging.getLogger("trialbook")


def grid_of(sampler: BaseSampler) -> dict[str, Any] | None:
    return sampler._search_space if isinstance(sampler, GridSampler) else None


@dataclass
class Tracker:
    """`attached` holds what objectives have recorded, by trial number. A later `track` clears `active`.

    `accounted` has the key and status of each step that is known to be in the ledger, or on its way there.
    """

    search: Search
    translation: Translation
    attached: dict[int, Result] = field(default_factory=dict)
    accounted: set[tuple[str, str]] = field(default_factory=set)
    active: bool = True

    def start(self, study: Study, trial: FrozenTrial) -> None:
        self._post(self.translation.facts(trial, TrialState.RUNNING, None))
        try:
            self.search.guard.check(self.translation.span)
        except SealedError as error:
            # The objective must not run, and Optuna would leave the trial running for ever.
            self._post(self.translation.facts(trial, TrialState.FAIL, None) | {"error": str(error)})
            study._storage.set_trial_state_values(trial._trial_id, TrialState.FAIL)
            raise

    def finish(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        arrived = False
        try:
            arrived = self._post(self.translation.facts(trial, state, values), self.attached.pop(trial.number, None))
        finally:
            if not arrived:
                study._storage.set_trial_system_attr(trial._trial_id, WAITS_FOR, self.search.name)

    def _post(self, facts: dict[str, Any], attached: Result | None = None) -> bool:
        """False if the trial may be in the outbox. A fault is logged, since raising it would end the study."""
        try:
            values, calendar, summary = (*attached[1:], attached[0].summary) if attached else (None, None, None)
            added = self.search.post([trials.result(values, calendar, summary=summary, **facts)])
            self.accounted.add((facts["key"], facts["status"]))
            return added > 0
        except TrialbookError as error:
            logger.warning("The study goes on, but the ledger did not take trial %r: %s", facts["key"], error)
            if isinstance(error, InvalidError) and attached:
                return self._post(facts)
            return isinstance(error, (*REFUSALS, DiskError))


class TrackingSampler(BaseSampler):
    """Samples exactly as `sampler` does."""

    def __init__(self, sampler: BaseSampler, tracker: Tracker) -> None:
        self.sampler, self._tracker = sampler, tracker

    def __getattr__(self, name: str) -> Any:
        if name == "sampler" or name.startswith("__"):  # Pickle asks before there is a sampler.
            raise AttributeError(name)
        return getattr(self.sampler, name)

    def __str__(self) -> str:
        return str(self.sampler)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self.sampler.before_trial(study, trial)
        if self._tracker.active:
            self._tracker.start(study, self._with_grid_point(study, trial))

    def _with_grid_point(self, study: Study, trial: FrozenTrial) -> FrozenTrial:
        """A trial that dies before it has asked for every parameter is still a candidate of the grid."""
        if not isinstance(grid := self.sampler, GridSampler):
            return trial
        storage = study._storage
        if (number := storage.get_trial_system_attrs(trial._trial_id).get("grid_id")) is not None:
            point = jsonable(dict(zip(grid._param_names, grid._all_grids[number], strict=True)))
            storage.set_trial_system_attr(trial._trial_id, GRID_POINT, point)
        return storage.get_trial(trial._trial_id)

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        try:
            if self._tracker.active:
                self._tracker.finish(study, trial, state, values)
        finally:
            self.sampler.after_trial(study, trial, state, values)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self.sampler.infer_relative_search_space(study, trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return self.sampler.sample_relative(study, trial, search_space)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self.sampler.sample_independent(study, trial, param_name, param_distribution)

    def reseed_rng(self) -> None:
        self.sampler.reseed_rng()
