"""Where a forward test stands, in figures and in words. It needs the test's entries and the time, and no series."""

from collections.abc import Iterator, Sequence

from trialbook.analysis.forward import claims
from trialbook.analysis.forward.picks import Columns
from trialbook.analysis.placebos import peeking
from trialbook.record import stamps
from trialbook.record.entries import Selection
from trialbook.record.forward import ForwardTerms, Reading
from trialbook.record.forward_log import ForwardLog
from trialbook.record.history import History
from trialbook.schema.forward import ForwardTest
from trialbook.schema.replies import Finding
from trialbook.schema.wording import plural

_AS_A_CLAIM = {"id", "selection", "search", "key", "attempt", "time", "author", "ended"}


def status(
    history: History, log: ForwardLog, position: int, now: str, about_post: Sequence[Finding] = ()
) -> ForwardTest:
    opening, latest, end = log.opening, log.latest(position), log.ended(position)
    selection, reading = history.get(Selection, opening.body.selection).body, latest.body.reading
    protocol = history.searches[log.search].protocol(selection.at)
    columns, verdict = Columns.of(protocol), claims.verdict(log, position)
    summary = f"Forward test {log.id} of {opening.body.key!r} {_standing(log, position)}{_so_far(reading)}"
    pick = selection.pick(opening.body.key, opening.body.attempt)
    look_ahead = peeking.look_ahead(history, history.searches[log.search], pick, position)
    if look_ahead and verdict in ("running", "confirmed"):
        verdict, summary = "ended" if end else "running", f"Forward test {log.id} is void. {look_ahead[0].message}"
    return ForwardTest(
        **dict(opening.body.terms),
        **dict(reading.model_copy(update={"verdict": verdict})),
        **claims.claim(log, position).model_dump(include=_AS_A_CLAIM),
        measure=protocol.measure,
        benchmark=columns.benchmark,
        factors=columns.factors,
        updated=max(latest.position, end.position if end else 0),
        stale=is_stale(log, position, now),
        summary=summary,
        findings=[*look_ahead, *objections(log, position, now), *_notes(opening.body.terms, reading), *about_post],
    )


def is_stale(log: ForwardLog, position: int, now: str) -> bool:
    overdue = stamps.first(now) > stamps.first(log.latest(position).body.reading.stale_after)
    return overdue and not log.ended(position) and claims.verdict(log, position) != "decayed"


def objections(log: ForwardLog, position: int, now: str) -> Iterator[Finding]:
    """Why the test cannot be relied on at the time `now`, whatever its verdict."""
    reading = log.latest(position).body.reading
    if reading.uncounted and reading.verdict != "decayed":
        yield Finding(
            code="forward_gap",
            message=f"Forward test {log.id} has no return for {reading.next_date}, so the "
            f"{plural(reading.uncounted, 'observation')} after it cannot count yet.",
            remedy="Post that return. If the market was closed or there was no position, post 0.",
        )
    if is_stale(log, position, now):
        yield Finding(
            code="forward_stale",
            message=f"Forward test {log.id} is stale: its return for {reading.next_date} is overdue.",
            remedy="Post every return from that date on, or end the test.",
        )


def _notes(terms: ForwardTerms, reading: Reading) -> Iterator[Finding]:
    if terms.wandering > 1:
        yield Finding(
            code="long_memory",
            message="The search's series wander for months at a time, so luck lasts longer. "
            f"Evidence comes {terms.wandering:.1f} times as slowly.",
        )
    if reading.restated:
        yield Finding(
            code="forward_restated",
            message=f"The values for {plural(reading.restated, 'date')} were restated. The first are kept too, "
            "and the test passes only if it does on both.",
        )


def _standing(log: ForwardLog, position: int) -> str:
    reading, terms, end = log.latest(position).body.reading, log.opening.body.terms, log.ended(position)
    after = f"after {plural(reading.observations, 'observation')}"
    if reading.verdict == "decayed":
        return f"has decayed {after}: its edge fell well short of the budgeted Sharpe ratio, {terms.budget:.2f}."
    if reading.verdict == "confirmed":
        watch = "It has ended." if end else f"The decay alarm stands at {reading.decay:.0%}."
        return f"is confirmed {after}, with an adjusted p of {reading.adjusted_p:.2g}. {watch}"
    if end:
        return f"ended undecided {after}, with a p of {reading.p_value:.2g}."
    begun = f"is running, {after}" if reading.observations else f"is open, and counts from {terms.first_date}"
    if not terms.counts:
        return f"{begun}. The pick is already confirmed, and the decay alarm stands at {reading.decay:.0%}."
    return (
        f"{begun}. The evidence is {reading.evidence:.3g}, and {reading.threshold:.3g} confirms. At a Sharpe ratio "
        f"of {reading.expected_sharpe:.2f} that should take {_years(reading.years_to_confirm)}; with no edge, the "
        f"decay alarm should take {_years(reading.years_to_alarm)}."
    )


def _so_far(reading: Reading) -> str:
    if reading.annual_sharpe is None or reading.low is None:
        return ""
    ic = "" if reading.ic is None else f"mean IC is {reading.ic:.3g}, and its "
    return f" Its {ic}Sharpe ratio is {reading.annual_sharpe:.2f} (90%: {reading.low:.2f} to {reading.high:.2f})."


def _years(years: float | None) -> str:
    if years is None:
        return "more than fifty years"
    return f"about {years:.1f} years" if years >= 1 else f"about {plural(max(1, round(12 * years)), 'month')}"
