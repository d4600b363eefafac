"""Record an Optuna study as it runs: `search = track(study, "ma-cross", dataset="sp500", periods_per_year=252)`.

The study's sampler is wrapped, since its hooks run for every trial, and `callbacks=` miss exceptions and ask/tell.
"""

import logging
from collections.abc import Callable
from typing import Any

from trialbook.client import backlog, frames, trials
from trialbook.client.book import Book, connect
from trialbook.client.params import jsonable
from trialbook.client.placebos.data import PlaceboData
from trialbook.client.placebos.running import unsealed
from trialbook.client.search import Search
from trialbook.errors import ForbiddenError, InvalidError, UnauthenticatedError, UnreachableError
from trialbook.installs import needed
from trialbook.integrations.peers import reading
from trialbook.integrations.studies import SINCE, Translation, tracked_since
from trialbook.integrations.tracking import Tracker, TrackingSampler, grid_of
from trialbook.record import stamps
from trialbook.record.rules import Rule
from trialbook.schema.placebos import Placebo

with needed("optuna"):
    from optuna import Study, Trial
    from optuna.samplers import BaseSampler, TPESampler

    from trialbook.integrations.automated_studies import AutomatedStudy, Backtest

__all__ = ["optimize", "reconcile", "record", "track"]
logger = logging.getLogger("trialbook")
_TRACKER = "_trialbook_tracker"


def track(
    study: Study,
    search: Search | str,
    *,
    objective: int | str | None = None,
    span: Any = None,
    book: Book | None = None,
    **protocol: Any,
) -> Search:
    """Record the study's trials, past and to come, and return their search. Call it in each worker process.

    A name is opened as `Book.search` would with `protocol`, and a GridSampler's grid is its `space` by default.
    `objective` picks the score of a multi-objective study. `span` is the dates that the trials use.
    """
    sampler = study.sampler.sampler if isinstance(study.sampler, TrackingSampler) else study.sampler
    direction = protocol.get("direction", "greater")
    Translation.of(study, direction, objective)  # A wrong objective must not leave a search behind.
    if isinstance(search, str):
        grid = grid_of(sampler) if protocol.keys() - {"data"} else None
        search = (book or connect()).search(search, **({"space": {"grid": grid}} if grid else {}) | protocol)
    elif protocol or book:
        raise InvalidError("This search is already open. Give its protocol to `book.search`, or pass a name here.")
    tracker = Tracker(search, Translation.of(study, search.direction, objective, trials.as_span(span)))
    search.guard.check(tracker.translation.span)
    _catch_up(study, tracker)
    if earlier := vars(study).get(_TRACKER):
        earlier.active, tracker.attached = False, earlier.attached
    vars(study)[_TRACKER], study.sampler = tracker, TrackingSampler(sampler, tracker)
    backlog.watch(study, search._connection, _reconcile_if_behind)
    return search


def optimize(
    search: Search,
    backtest: Backtest,
    data: Any,
    *,
    sampler: Callable[..., BaseSampler] = TPESampler,
    seed: int = 0,
    **options: Any,
) -> Placebo:
    """Run and record a study of `backtest(trial, data)`, which gives a series, and then the study's placebo.

    It has as many trials as the protocol's `placebo` declares, and `sampler(seed=seed)` proposes them. `options` are
    those of `Search.placebo`. The same call resumes it.
    """
    protocol = search.details().protocol
    if not protocol.placebo or protocol.rule != Rule() or protocol.cash:
        raise InvalidError(
            'This takes a search that was opened with placebo={"trials": N}, the default rule and no factors. For any '
            'other rule, pass your own function to search.placebo(..., of="search").',
            "search",
        )
    automated = AutomatedStudy(backtest, sampler, seed, protocol.placebo.trials, protocol)
    search.reopen()
    development, dates = unsealed(search.guard, None, data, options.get("dates"))
    # Data that no placebo can be made of must not leave a study behind.
    PlaceboData(
        development, dates=dates, **{name: options[name] for name in options.keys() & {"kind", "keep", "asset"}}
    )
    if len({row.key for row in search.recorded() if row.status in ("completed", "pruned")}) < automated.trials:
        track(study := automated.new_study(), search)
        automated.optimize(study, development, record)
    return search.placebo(automated, data, of="search", **options)


def _catch_up(study: Study, tracker: Tracker) -> None:
    search, translation = tracker.search, tracker.translation
    try:
        search.post(translation.lacking(study, search))
    except (UnreachableError, ForbiddenError):
        # If the ledger does not list its trials, only a study that was never tracked is known to be missing from it.
        everything = translation.lacking(study, None)
        search.post([] if tracked_since(study, search) else everything)
    if not tracked_since(study, search):
        study._storage.set_study_system_attr(study._study_id, SINCE.format(search.name), stamps.now())


def _tracker(study: Study) -> Tracker:
    if _TRACKER not in vars(study):
        raise InvalidError(
            f"Study {study.study_name!r} is not tracked in this process. Call `track(study, ...)` first."
        )
    tracker: Tracker = vars(study)[_TRACKER]
    return tracker


def record(trial: Trial, series: Any = None, *, dates: Any = None, summary: Any = None) -> None:
    """Attach a return series or its summary to a running trial. It is posted with the objective's value."""
    attached = _tracker(trial.study).attached
    if trial.number in attached:
        raise InvalidError(f"Trial {trial.number} already has a result. Another result is another trial.", "values")
    values, calendar = (None, None) if series is None else frames.read_one(series, dates)
    attached[trial.number] = trials.result(values, calendar, key=str(trial.number), summary=jsonable(summary))


def reconcile(study: Study) -> int:
    """Record what passed the sampler by, such as added or stale trials, and count the entries that this adds."""
    tracker = _tracker(study)
    steps = tracker.translation.steps(study)
    added = tracker.search.post(tracker.translation.lacking(study, tracker.search))
    tracker.accounted |= steps
    return added


def _reconcile_if_behind(study: Study) -> None:
    """Before a verdict. A study whose store is gone, or whose key may not record, does not block every report."""
    tracker = _tracker(study)
    try:
        with reading("Optuna"):
            if not tracker.translation.steps(study) <= tracker.accounted:
                reconcile(study)
    except (InvalidError, ForbiddenError, UnauthenticatedError) as error:
        logger.warning("The ledger may lack trials of study %r: %s", study.study_name, error)
