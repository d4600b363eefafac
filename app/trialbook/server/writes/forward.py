"""Opening a forward test, posting its returns, and ending it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from trialbook.analysis.forward import claims, following
from trialbook.analysis.forward.intake import Intake, intake
from trialbook.analysis.forward.opening import opening
from trialbook.analysis.forward.picks import Columns
from trialbook.analysis.forward.progress import Posting, Progress
from trialbook.analysis.holdouts.exposures import is_exposed
from trialbook.analysis.method import versions
from trialbook.errors import ConflictError, InvalidError
from trialbook.record import stamps
from trialbook.record.entries import Pick, Selection
from trialbook.record.forward import ForwardEnd, ForwardReturns
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History, unknown
from trialbook.record.series import Blobs, Calendar, Observations
from trialbook.schema.forward import DatedValues, FollowPost, ReturnsPost
from trialbook.schema.posts import FactorsPost, calendar_of, observe
from trialbook.schema.replies import Finding
from trialbook.server.clock import Clock
from trialbook.server.drafts import Plan

# A new selection follows the same strategy as an old one if the protocol still says the same of these.
_TESTED_BY = {"periods_per_year", "measure", "direction", "benchmark", "factors", "alpha"}


def follow(post: FollowPost, clock: Clock, blobs: Blobs, history: History) -> Plan:
    if find_test(post, history):
        return Plan()
    now, version = clock(), versions.newest().version
    return Plan([opening(history, history.size, post.selection, _pick(post, history), now, version, blobs)], time=now)


def find_test(post: FollowPost, history: History) -> ForwardLog | None:
    """This selection's test of the pick, or else one still going from another selection of the very same.

    So a job that selects and follows every day makes one claim.
    """
    pick, selection = _pick(post, history), history.get(Selection, post.selection).body
    wanted = (selection.search, pick.key, pick.attempt)
    tests = claims.opened(history, history.size)
    same = [log for log in tests if (log.search, log.opening.body.key, log.opening.body.attempt) == wanted]
    own = (log for log in same if log.opening.body.selection == post.selection)
    # One that ended after this selection was recorded may have been found through it, and must be again.
    going = (log for log in same if not log.ended(post.selection) and _is_alike(history, log, selection))
    return next(own, None) or next(going, None)


def _is_alike(history: History, log: ForwardLog, selection: Selection) -> bool:
    search, earlier = history.searches[log.search], history.get(Selection, log.opening.body.selection).body
    return _TESTED_BY.isdisjoint(search.protocol(selection.at).differences(search.protocol(earlier.at)))


def _pick(post: FollowPost, history: History) -> Pick:
    if not history.has(Selection, post.selection):
        raise InvalidError(f"There is no selection {post.selection}. Record one first.", "selection")
    if not (picks := history.get(Selection, post.selection).body.selected):
        raise InvalidError(f"Selection {post.selection} has no winner to follow.", "selection")
    if not (named := [pick for pick in picks if post.key in (None, pick.key)]):
        raise InvalidError(unknown("selected trial", post.key or "", (pick.key for pick in picks)), "key")
    return named[0]


@dataclass
class Recording:
    """One post of returns. After `decide`, `findings` say what became of the dates that it did not count."""

    test: int
    post: ReturnsPost
    clock: Clock
    blobs: Blobs
    findings: list[Finding] = field(default_factory=list)

    def decide(self, history: History) -> Plan:
        log, position, now = history.forward_test(self.test), history.size, self.clock()
        progress, calendar = following.progress_at(history, log, position, self.blobs), Calendar.parse(self.post.dates)
        if not (posted := observe(self.post.values, calendar)):
            raise InvalidError("There is no return to record. Post at least one date with a value.", "values")
        taken = intake(
            progress, posted, _beside(self.post, progress.pick.columns, calendar), stamps.first(now), self.post.force
        )
        self.findings = [*taken.findings, *_exposing(history, log, taken)]
        if not (len(taken.times) or taken.earlier):
            return Plan()
        _require_open(log, progress, taken)
        dates = Calendar(taken.times)
        columns = [series for column in taken.values.T if (series := Observations.of(column, dates))]
        earlier = taken.earlier.series if taken.earlier else None
        after = progress.after([Posting(taken.times, taken.values + 0.0, earlier)])
        body = ForwardReturns(
            forward=log.id,
            series=[column.series for column in columns],
            earlier=earlier,
            reading=following.reading_after(history, log, position, after),
        )
        stored = (series.blobs() for series in (*columns, taken.earlier) if series)
        return Plan([body], {digest: data for blobs in stored for digest, data in blobs.items()}, time=now)


def _beside(post: ReturnsPost, columns: Columns, calendar: Calendar) -> list[Observations | None]:
    """The benchmark and each factor, where they were given. Without dates of their own they have the returns'."""
    if post.benchmark is not None and not columns.benchmark:
        raise InvalidError("The search has no benchmark series to continue.", "benchmark")
    if post.factors and not columns.factors:
        raise InvalidError("The search has no factors to continue.", "factors")
    benchmark, factors = post.benchmark, post.factors or FactorsPost.model_construct(columns={})
    given: list[tuple[list[str] | None, list[float | None] | None]] = []
    if columns.benchmark:
        given.append((benchmark.dates, benchmark.values) if isinstance(benchmark, DatedValues) else (None, benchmark))
    given += [(factors.dates, factors.columns.get(name)) for name in columns.factors]
    return [None if values is None else observe(values, calendar_of(dates) or calendar) for dates, values in given]


def _exposing(history: History, log: ForwardLog, taken: Intake) -> Iterator[Finding]:
    ranges = taken.earlier.series.ranges if taken.earlier else []
    for sealed in history.sealed(history.searches[log.search].dataset, history.size) if ranges else ():
        holdout = sealed.sealing.body
        if any(holdout.overlaps(*dates) for dates in ranges) and not is_exposed(history, holdout, history.size):
            message = f"Dates from before the opening reached into holdout {holdout.name!r}, which is now exposed."
            yield Finding(code="leak", message=message)


def _require_open(log: ForwardLog, progress: Progress, taken: Intake) -> None:
    """A test that has ended still takes corrections, and the dates that its gaps lack."""
    held = progress.statements.times
    if log.end and len(taken.times) and (not len(held) or taken.times[-1] > held[-1]):
        raise ConflictError(
            f"Forward test {log.id} has ended, so it takes no later dates. To follow the pick again, record a new "
            "selection and follow that.",
            "dates",
        )


def end(test: int, reason: str, history: History) -> Plan:
    return Plan() if history.forward_test(test).end else Plan([ForwardEnd(forward=test, reason=reason)])
