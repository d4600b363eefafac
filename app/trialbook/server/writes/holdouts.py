"""Sealing, deposits, looks and their results."""

from collections import ChainMap
from hashlib import sha256

from trialbook.analysis.holdouts.looks import Look
from trialbook.analysis.method import versions
from trialbook.errors import ConflictError, ForbiddenError, InvalidError
from trialbook.record.entries import Deposit, Entry, Exposure, Holdout, Outcome, Pick, Selection
from trialbook.record.history import History, find
from trialbook.record.series import Blob, Blobs, Calendar, Observations, Staged
from trialbook.schema.posts import ExposurePost, OutcomePost, SealPost, blame, observe
from trialbook.server.drafts import Plan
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


def expose(name: str, post: ExposurePost, author: str, history: History) -> Plan:
    """Anyone may own up to an exposure, and doing so releases nothing."""
    log = find("holdout", name, history.holdouts)
    holdout = log.sealing.body
    if post.selection:
        require_viewer(holdout, author)
        if not history.has(Selection, post.selection):
            raise InvalidError(f"There is no selection {post.selection}. Record one first.", "selection")
        selection = history.get(Selection, post.selection).body
        if history.searches[selection.search].dataset not in history.linked(holdout.dataset, history.size):
            raise InvalidError(f"Selection {post.selection} is on other data than {holdout.dataset!r}.", "selection")
        if not selection.selected:
            raise InvalidError(f"Selection {post.selection} has no winner to test.", "selection")
    if post.look > len(holdout.looks):
        raise InvalidError(f"Holdout {name!r} was sealed with {len(holdout.looks)} planned.", "look")
    return once(Exposure(holdout=name, **dict(post)), log.exposures)


def exposure_of(name: str, post: ExposurePost, history: History) -> Entry[Exposure]:
    body = Exposure(holdout=name, **dict(post))
    return next(entry for entry in history.holdouts[name].exposures if entry.body == body)


def _result(post: OutcomePost, pick: Pick, calendar: Calendar) -> Observations:
    posted = [it for it in post.trials if it.key == pick.key and it.attempt in (None, pick.attempt)]
    try:
        if len(posted) != 1 or not (observations := observe(posted[0].values, calendar)):
            raise InvalidError("The look takes exactly one series for each selected trial.", "values")
    except InvalidError as error:
        raise blame(error, pick.key) from None
    return observations


def conclude(exposure: int, post: OutcomePost, author: str, stored: Blobs, history: History) -> Plan:
    look, calendar = Look.of(history, exposure), Calendar.parse(post.dates)
    require_viewer(look.holdout, author)
    keys = {pick.key for pick in look.selection.selected}
    if stray := next((it.key for it in post.trials if it.key not in keys), None):
        raise InvalidError(f"Trial {stray!r} was not selected, so this look cannot test it.", "key", stray)
    results = [_result(post, pick, calendar) for pick in look.selection.selected]
    if post.benchmark is not None and not (look.protocol.benchmark and look.protocol.benchmark.series):
        raise InvalidError("The search has no benchmark series to continue.", "benchmark")
    benchmark = None if post.benchmark is None else observe(post.benchmark, calendar)
    series, against = [it.series for it in results], benchmark.series if benchmark else None
    if earlier := history.outcomes.get(exposure):
        if (earlier.body.series, earlier.body.benchmark) != (series, against):
            raise ConflictError(f"Exposure {exposure} already has other results. A look takes one.", "trials")
        return Plan()
    blobs: dict[str, Blob] = dict(ChainMap(*(it.blobs() for it in (*results, benchmark) if it)))
    test = versions.newest().test_look(look, series, against, Staged(blobs, stored)).model_dump(mode="json")
    return Plan([Outcome(exposure=exposure, series=series, benchmark=against, test=test)], blobs)
