"""Trials: new attempts, their ends, extensions over later dates, and reruns that change nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from trialbook.analysis.shelf import Shelf
from trialbook.errors import ConflictError, InvalidError
from trialbook.record import stamps
from trialbook.record.candidates import Speller
from trialbook.record.entries import Trial
from trialbook.record.fields import identity
from trialbook.record.history import History, SearchLog, find, unknown, upto
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs, Observations, Series, Staged
from trialbook.schema.posts import Posted, blame
from trialbook.server.drafts import Plan
from trialbook.server.writes.datasets import revision_id
from trialbook.server.writes.extensions import Extensible, end_of

# Who ran a trial, when and with which commit is not content: the same result again is a reproduction.
_CONTENT = ("status", "revision", "series", "summary", "score", "span", "parents", "baseline", "error")
# One trial's steps.
_ByAttempt: TypeAlias = dict[int, list[Trial]]
# From the number and the parts of one of a trial's attempts.
_Extensibles: TypeAlias = Callable[[int, list[Series]], Extensible]


@dataclass(frozen=True)
class _Step:
    """The trial as recorded, and the observations to store with it if it is new to the log."""

    trial: Trial
    observations: Observations | None = None
    is_new: bool = True


@dataclass(frozen=True)
class _Contradiction:
    """The field in which a post differs from what its attempt holds."""

    field: str


@dataclass
class Recording:
    """One request's trials. With `next_attempt`, content that would conflict becomes a new attempt."""

    search: str
    posted: Sequence[Posted]
    stored: Blobs
    next_attempt: bool = False
    shelf: Shelf = field(default_factory=Shelf)
    recorded: list[Trial] = field(default_factory=list)

    def decide(self, history: History) -> Plan:
        """Also sets `recorded` to each posted trial as the log holds it."""
        log = find("search", self.search, history.searches)
        protocol, plan = log.protocol(history.size), Plan()
        known: dict[str, _ByAttempt] = {}
        self.recorded, speller = [], Speller(protocol.space)

        def extensible(key: str, attempt: int, parts: list[Series]) -> Extensible:
            return Extensible(parts, Staged(plan.blobs, self.stored), self.shelf, (log, key, attempt))

        for posted in self.posted:
            key = posted.facts.key
            try:
                _check(posted, log, protocol, known)
                revision = revision_id(history, log.dataset, posted.facts.revision)
            except InvalidError as error:
                raise blame(error, key) from None
            steps = known[key] = known.get(key) or _by_attempt(log, key)
            attempts, spelled = self._attempts(posted, log, steps), _spelled(posted, speller)
            placed = self._place(spelled, revision, protocol, steps, attempts, partial(extensible, key))
            trial, observations = placed.trial, placed.observations
            self.recorded.append(trial)
            if placed.is_new:
                steps.setdefault(trial.attempt, []).append(trial)
                plan.bodies.append(trial)
                plan.blobs.update(observations.blobs() if observations else ())
        return plan

    def _attempts(self, posted: Posted, log: SearchLog, steps: _ByAttempt) -> list[int]:
        """The attempts that a post may belong to, in order of preference. A rerun after a void is a new one."""
        if posted.facts.attempt or not (steps and self.next_attempt):
            return [posted.facts.attempt or 1]
        used = sorted(steps, reverse=True)
        before_void = upto(log.by_key.get(posted.facts.key, ()), log.voids[-1].position) if log.voids else ()
        voided = {entry.body.attempt for entry in before_void}
        return [*(attempt for attempt in used if attempt not in voided), used[0] + 1]

    def _place(
        self,
        posted: Posted,
        revision: int | None,
        protocol: Protocol,
        steps: _ByAttempt,
        attempts: list[int],
        extensible: _Extensibles,
    ) -> _Step:
        contradictions, possible = [], []
        for attempt in attempts:
            earlier = steps.get(attempt, [])
            used_revision = revision or (earlier[0].revision if earlier else None) or protocol.revision
            trial = _trial(self.search, posted, attempt, used_revision, earlier)
            if isinstance(outcome := _follow(earlier, trial, posted.observations, extensible), _Step):
                possible.append(outcome)
            else:
                contradictions.append(outcome.field)
        if possible:
            return min(possible, key=lambda step: step.is_new)
        raise ConflictError(
            f"Trial {posted.facts.key!r}, attempt {attempts[0]}, is recorded with other {contradictions[0]}. "
            f"Nothing is overwritten: post it as attempt {max(steps) + 1}.",
            contradictions[0],
            posted.facts.key,
        )


def _by_attempt(log: SearchLog, key: str) -> _ByAttempt:
    steps = [entry.body for entry in log.by_key.get(key, ())]
    numbers = {step.attempt for step in steps}
    if len(numbers) == 1:
        return {numbers.pop(): steps}
    grouped: _ByAttempt = {number: [] for number in numbers}
    for step in steps:
        grouped[step.attempt].append(step)
    return grouped


def _spelled(posted: Posted, speller: Speller) -> Posted:
    if not (params := posted.facts.params) or (spelled := speller.spell(params)) is params:
        return posted
    return replace(posted, facts=posted.facts.model_copy(update={"params": spelled}))


def _check(posted: Posted, log: SearchLog, protocol: Protocol, batch: dict[str, _ByAttempt]) -> None:
    facts = posted.facts
    for parent in facts.parents or ():
        if parent not in log.by_key and parent not in batch:
            raise InvalidError(unknown("earlier trial", parent, log.by_key), "parents")
    if facts.summary and (facts.summary.ic is None) != (protocol.measure == "returns"):
        wanted = "ic" if protocol.measure == "ic" else "annual_sharpe"
        raise InvalidError(f"This search measures {protocol.measure}, so a summary gives {wanted}.", "summary")
    benchmark = protocol.benchmark and protocol.benchmark.series
    if benchmark and posted.observations and posted.observations.calendar.dated != bool(benchmark.start):
        raise InvalidError("A series and its search's benchmark must both have dates, or neither.", "dates")


def _trial(search: str, posted: Posted, attempt: int, revision: int | None, earlier: list[Trial]) -> Trial:
    """What a post leaves out, it takes from the attempt's last step."""
    facts, last = posted.facts, earlier[-1] if earlier else None
    started = last if last and last.status == "started" else None
    return Trial(
        kind="trial",
        search=search,
        key=facts.key,
        attempt=attempt,
        status=facts.status,
        params=(last.params if last else {}) if facts.params is None else facts.params,
        revision=revision,
        series=posted.observations.series if posted.observations else None,
        summary=facts.summary,
        score=facts.score,
        span=facts.span or (earlier[0].span if earlier and earlier[0].status == "started" else None),
        parents=tuple(facts.parents or (last.parents if last else ())),
        baseline=bool(last and last.baseline) if facts.baseline is None else facts.baseline,
        backfilled=facts.backfilled,
        code_version=facts.code_version or (started.code_version if started else None),
        error=facts.error,
        claimed_time=facts.claimed_time,
        claimed_author=facts.claimed_author,
    )


def _follow(
    earlier: list[Trial], trial: Trial, observations: Observations | None, extensible: _Extensibles
) -> _Step | _Contradiction:
    """How `trial` continues an attempt, or contradicts it."""
    if not earlier:
        return _Step(trial, observations)
    last = earlier[-1]
    had, has = ({(name, identity(value)) for name, value in step.params.items()} for step in (last, trial))
    # Some tools choose a trial's parameters while it runs, so a start may hold only some of them.
    if not (had == has or (last.status == "started" and had < has) or (trial.status == "started" and has < had)):
        return _Contradiction("params")
    if trial.status == "started":
        if last.status != "started" and trial.span and all(trial.span != step.span for step in earlier):
            return _Contradiction("span")  # It is a new run on other dates, which may be sealed ones.
        grown = last.status == "started" and had <= has and (had < has or trial.span != last.span)
        return _Step(trial) if grown else _Step(last, is_new=False)
    if last.status == "started":
        return _Contradiction("baseline") if trial.baseline != last.baseline else _Step(trial, observations)
    if repeated := _repeated(earlier, trial):
        return _Step(repeated, is_new=False)
    differing = _differing(last, trial)
    if observations and {"series"} <= set(differing) <= {"series", "revision", "span", "score"}:
        parts = [step.series for step in earlier if step.series]
        if parts and parts[0].end and observations.calendar.dated:
            return _extend(earlier, trial, observations, extensible(trial.attempt, parts))
        return _Contradiction("values")
    return _Contradiction(differing[0].replace("series", "values"))


def _differing(step: Trial, trial: Trial) -> list[str]:
    return [name for name in _CONTENT if getattr(step, name) != getattr(trial, name)]


def _repeated(earlier: list[Trial], trial: Trial) -> Trial | None:
    """The step that has this very content. There may be thousands, but none has dates after the last one's."""
    latest = earlier[-1].series
    if trial.series and trial.series.end and latest and latest.end and end_of(trial.series) > end_of(latest):
        return None
    return next((step for step in earlier if step.series == trial.series and not _differing(step, trial)), None)


def _extend(earlier: list[Trial], trial: Trial, observations: Observations, held: Extensible) -> _Step | _Contradiction:
    """A series extends an attempt if it starts after it, or repeats what is recorded and goes on."""
    if not held.agrees_with(observations):
        return _Contradiction("values")
    if later := observations.between(end_of(held.parts[-1]) + 1, stamps.LATEST):
        return _Step(replace(trial, series=later.series, joined=held.joined_with(later)), later)
    unchanged = any((trial.revision, trial.score) == (step.revision, step.score) for step in earlier if step.series)
    return _Step(earlier[-1], is_new=False) if unchanged else _Contradiction("revision or score")
