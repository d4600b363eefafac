"""Opening and amending searches; retractions and notes."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from trialbook.errors import ConflictError, InvalidError
from trialbook.record.entries import Amendment, Body, Entry, Note, Retraction, Search, Void
from trialbook.record.history import History, SearchLog, count_upto, find, unknown
from trialbook.record.protocol import Benchmark, Protocol
from trialbook.schema.posts import (
    AmendmentPost,
    NotePost,
    RetractionPost,
    SearchPost,
    TermsPost,
    VoidPost,
    calendar_of,
    explain,
    observe,
)
from trialbook.server.drafts import Plan
from trialbook.server.writes import factors
from trialbook.server.writes.datasets import name_dataset, revision_id
from trialbook.server.writes.placebos import check_declared
from trialbook.server.writes.reserves import set_aside


def _terms(history: History, dataset: str, post: TermsPost, plan: Plan) -> dict[str, Any]:
    """The protocol's fields as they are recorded. A benchmark's series goes into the plan."""
    revision_id(history, dataset, post.revision)
    for parent in post.parents:
        if parent not in history.searches:
            raise InvalidError(unknown("search", parent, history.searches), "parents")
    terms = {name: getattr(post, name) for name in Protocol.model_fields}
    terms["factors"] = factors.declared(post.factors, plan.blobs)
    if post.factors and post.measure != "returns":
        raise InvalidError("Factors explain returns, and this search measures an IC.", "factors")
    if post.benchmark and post.benchmark.values is not None:
        try:
            observations = observe(post.benchmark.values, calendar_of(post.benchmark.dates))
        except InvalidError as error:
            raise InvalidError(f"Benchmark: {error}", f"benchmark.{error.field}") from None
        if not observations:
            raise InvalidError("The benchmark has no values.", "benchmark.values")
        plan.blobs.update(observations.blobs())
        terms["benchmark"] = Benchmark(series=observations.series, name=post.benchmark.name)
    elif post.benchmark:
        terms["benchmark"] = Benchmark(annual_rate=post.benchmark.annual_rate)
    return terms


def open_search(post: SearchPost, history: History) -> Plan:
    plan = Plan()
    protocol = Protocol(**_terms(history, post.dataset, post, plan))
    check_declared(protocol)
    if log := history.searches.get(post.name):
        differing = min(
            (
                [name for name in entry.body.protocol.differences(protocol) if name != "revision" or post.revision]
                for entry in log.protocols(history.size)[::-1]
            ),
            key=len,
        )
        if differing := differing + ["dataset"] * (post.dataset != log.dataset):
            raise ConflictError(
                f"Search {post.name!r} is open with another {', '.join(differing)}. Its protocol is frozen: "
                "open it as it was, amend it, or use a new name.",
                ",".join(differing),
            )
        return Plan(set_aside(history, post.dataset, post.reserve))
    plan.bodies = [*name_dataset(history, post.dataset, post), *set_aside(history, post.dataset, post.reserve)]
    if not post.revision and post.dataset in history.datasets and (known := history.datasets[post.dataset].revisions):
        protocol = protocol.model_copy(update={"revision": known[-1].position})
    plan.bodies.append(Search(name=post.name, dataset=post.dataset, protocol=protocol))
    return plan


def amend(name: str, post: AmendmentPost, history: History) -> Plan:
    log, plan = find("search", name, history.searches), Plan()
    current = log.protocol(history.size)
    try:
        changes = TermsPost.model_validate(current.model_dump(include={"periods_per_year", "measure"}) | post.changes)
    except ValidationError as error:
        fault = explain(error.errors()[0])
        raise InvalidError(f"changes.{fault.field}: {fault}", f"changes.{fault.field}") from None
    terms = _terms(history, log.dataset, changes, plan)
    amended = current.model_copy(update={field: terms[field] for field in post.changes})
    if amended.measure != current.measure and log.trials:
        raise InvalidError("The measure says what the recorded numbers are. Open a new search.", "changes.measure")
    check_declared(amended)
    if amended.differences(current):
        plan.bodies.append(Amendment(search=name, reason=post.reason, protocol=amended))
    return plan


def _require_trial(log: SearchLog, key: str, attempt: int | None = None) -> None:
    if key not in log.by_key:
        raise InvalidError(unknown("trial", key, log.by_key), "key", key)
    if attempt and all(entry.body.attempt != attempt for entry in log.by_key[key]):
        raise InvalidError(f"Trial {key!r} has no attempt {attempt}.", "attempt", key)


def once(body: Body, earlier: Sequence[Entry[Body]]) -> Plan:
    """For an entry whose identity is its content."""
    return Plan([] if any(entry.body == body for entry in earlier) else [body])


def retract(name: str, post: RetractionPost, history: History) -> Plan:
    log = find("search", name, history.searches)
    _require_trial(log, post.key, post.attempt)
    return once(Retraction(search=name, **dict(post)), log.retractions)


def void(name: str, post: VoidPost, history: History) -> Plan:
    """It adds nothing unless an attempt has begun since the last one, so a retry is harmless."""
    log = find("search", name, history.searches)
    voided = log.attempts[count_upto(log.trials, log.voided(history.size))]
    return Plan([Void(search=name, reason=post.reason)] if log.attempts[-1] > voided else [])


def note(name: str, post: NotePost, history: History) -> Plan:
    log = find("search", name, history.searches)
    if post.key:
        _require_trial(log, post.key)
    return once(Note(search=name, **dict(post)), log.notes)
