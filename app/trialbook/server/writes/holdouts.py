"""Sealing, deposits, looks and their results."""

from collections import ChainMap
from hashlib import sha256

from trialbook.analysis.holdouts import costs
from trialbook.analysis.holdouts.looks import Look, Results
from trialbook.analysis.method import versions
from trialbook.errors import ConflictError, ForbiddenError, InvalidError
from trialbook.record.entries import Deposit, Entry, Exposure, Holdout, Outcome, Pick, Selection
from trialbook.record.history import History, find
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blob, Blobs, Calendar, Observations, Series, Staged
from trialbook.schema.posts import ExposurePost, OutcomePost, SealPost, blame, calendar_of, observe
from trialbook.schema.wording import examples
from trialbook.server.drafts import Plan
from trialbook.server.writes import factors
from trialbook.server.writes.datasets import name_dataset
from trialbook.server.writes.searches import once


def seal(post: SealPost, history: History) -> Plan:
    holdout = Holdout(**post.model_dump(include=set(Holdout.model_fields)))
    if not (log := history.holdouts.get(post.name)):
        return Plan([*name_dataset(history, post.dataset, post), holdout])
    if differing := [name for name, value in log.sealing.body if getattr(holdout, name) != value]:
        raise ConflictError(
            f"Holdout {post.name!r} is sealed with another {', '.join(differing)}.", ",".join(differing)
        )
    return Plan()


def deposit(name: str, data: Blob, history: History) -> Plan:
    log = find("holdout", name, history.holdouts)
    body = Deposit(holdout=name, sha256=sha256(data).hexdigest(), size=len(data))
    if log.sealing.body.interim_looks:
        raise InvalidError("A deposit is released whole, so it cannot serve planned looks at parts of it.", "holdout")
    if log.deposit and log.deposit.body != body:
        raise ConflictError(f"Holdout {name!r} already has other data deposited.", "holdout")
    return Plan() if log.deposit else Plan([body], deposits={body.sha256: data})


def require_viewer(holdout: Holdout, author: str) -> None:
    if holdout.viewers is not None and author not in holdout.viewers:
        raise ForbiddenError(f"Key {author!r} is not among the viewers of holdout {holdout.name!r}.")


def expose(name: str, post: ExposurePost, author: str, stored: Blobs, history: History) -> Plan:
    """Anyone may own up to an exposure, and doing so releases nothing. A shared look is an entry for each selection."""
    log = find("holdout", name, history.holdouts)
    holdout, chosen = log.sealing.body, post.chosen
    if post.look > len(holdout.looks):
        raise InvalidError(f"Holdout {name!r} was sealed with {len(holdout.looks)} planned.", "look")
    if not chosen:
        return once(Exposure(holdout=name, look=post.look, reason=post.reason), log.exposures)
    require_viewer(holdout, author)
    selections = {id: _testable(history, holdout, id) for id in chosen}
    taken = {look.body.selection for look in log.exposures if look.body.look == post.look}
    if not post.force and (others := costs.of_look(history, holdout)):
        raise ConflictError(
            f"A look at {name!r} would also spend {examples(others)}, which overlaps it and reaches beyond it. "
            "Nothing was written. Look at that one, or to go on even so, set force (--force).",
            "force",
        )
    looks = (
        Exposure(
            holdout=name,
            selection=id,
            look=post.look,
            together=chosen if len(chosen) > 1 else [],
            twins=versions.newest().twins(history, holdout, selection, history.size, stored, ()),
        )
        for id, selection in selections.items()
        if id not in taken
    )
    return Plan(list(looks))


def _testable(history: History, holdout: Holdout, id: int) -> Selection:
    if not history.has(Selection, id):
        raise InvalidError(f"There is no selection {id}. Record one first.", "selection")
    selection = history.get(Selection, id).body
    if history.searches[selection.search].dataset not in history.linked(holdout.dataset, history.size):
        raise InvalidError(f"Selection {id} is on other data than {holdout.dataset!r}.", "selection")
    if not selection.selected:
        raise InvalidError(f"Selection {id} has no winner to test.", "selection")
    return selection


def exposures_of(name: str, post: ExposurePost, history: History) -> list[Entry[Exposure]]:
    """Those that the request asked for, in its order."""
    recorded = (entry for entry in history.holdouts[name].exposures if entry.body.look == post.look)
    found = {entry.body.selection or entry.body.reason: entry for entry in recorded}
    return [found[id] for id in post.chosen] or [found[post.reason]]


def _result(post: OutcomePost, pick: Pick, calendar: Calendar) -> Observations:
    posted = [trial for trial in post.trials if trial.key == pick.key and trial.attempt in (None, pick.attempt)]
    try:
        if len(posted) != 1 or not (observations := observe(posted[0].values, calendar)):
            raise InvalidError("The look takes exactly one series for each selected trial.", "values")
    except InvalidError as error:
        raise blame(error, pick.key) from None
    return observations


def _benchmark(post: OutcomePost, protocol: Protocol, calendar: Calendar, blobs: dict[str, Blob]) -> Series | None:
    """The benchmark's continuation, on its own dates or on the results'. Its bytes are added to `blobs`."""
    if post.benchmark is None:
        return None
    if not (protocol.benchmark and protocol.benchmark.series):
        raise InvalidError("The search has no benchmark series to continue.", "benchmark")
    observations = observe(post.benchmark, calendar_of(post.benchmark_dates) or calendar)
    blobs.update(observations.blobs() if observations else {})
    return observations.series if observations else None


def conclude(exposure: int, post: OutcomePost, author: str, stored: Blobs, history: History) -> Plan:
    look, calendar = Look.of(history, exposure), Calendar.parse(post.dates)
    require_viewer(look.holdout, author)
    keys = {pick.key for pick in look.selection.selected}
    if stray := next((trial.key for trial in post.trials if trial.key not in keys), None):
        raise InvalidError(f"Trial {stray!r} was not selected, so this look cannot test it.", "key", stray)
    results = [_result(post, pick, calendar) for pick in look.selection.selected]
    blobs: dict[str, Blob] = dict(ChainMap(*(result.blobs() for result in results)))
    series, against = [result.series for result in results], _benchmark(post, look.protocol, calendar, blobs)
    posted = Outcome(
        exposure=exposure,
        series=series,
        benchmark=against,
        factors=factors.continued(post.factors, look.protocol, blobs),
        ended=post.ended,
        test={},
    )
    if earlier := history.outcomes.get(exposure):
        if earlier.body.model_copy(update={"twins": [], "test": {}}) != posted:
            raise ConflictError(f"Exposure {exposure} already has other results. A look takes one.", "trials")
        return Plan()
    staged, method = Staged(blobs, stored), versions.newest()
    leaked = method.twins(history, look.holdout, look.selection, history.size, staged, series)
    outcome = posted.model_copy(update={"twins": leaked})
    test = method.test_look(look, Results.of(outcome, history.size), staged)
    return Plan([outcome.model_copy(update={"test": test.model_dump(mode="json")})], blobs)
