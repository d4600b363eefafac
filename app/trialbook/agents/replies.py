"""What an agent is told. It reads thousands of these, so they are short, and each says what to do next."""

from collections.abc import Sequence

from trialbook.client.guard import is_live
from trialbook.client.overview import Overview
from trialbook.client.reports import Report, Selection
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.listings import SearchDetail
from trialbook.schema.lookups import Tried
from trialbook.schema.posts import Result
from trialbook.schema.replies import Finding

# Of any list. The rest are counted.
_MOST = 10
_FOR_A_PERSON = "Looking at a holdout and starting a forward test are a person's steps."


def _capped(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MOST], *([f"And {len(lines) - _MOST:,} more."] if len(lines) > _MOST else [])]


def _bullets(findings: Sequence[Finding]) -> list[str]:
    return _capped([f"- {finding.message}" for finding in findings])


def sealed(holdouts: Sequence[HoldoutStatus]) -> str:
    """Empty if no holdout is left to protect."""
    ranges = [
        f"{holdout.start} to {holdout.end}" + (f", and {days} days around it" if (days := holdout.embargo_days) else "")
        for holdout in filter(is_live, holdouts)
    ]
    advice = "Never run anything on those dates. Give start_trial the span that you will use."
    return f"Sealed: {'; '.join(ranges)}. {advice}" if ranges else ""


def opened(search: SearchDetail) -> str:
    unsealed = "No dates are held out, so an adaptive search can be confirmed only by data that is still to come."
    heading = f"Search {search.name!r} on dataset {search.dataset!r} holds {search.attempts:,} attempts."
    return f"{heading} {sealed(search.holdouts) or unsealed}"


def finished(result: Result) -> str:
    facts, values, calendar = result
    dated = (
        f": {len(values):,} values, {' to '.join(map(str, calendar.ends))}" if values is not None and calendar else ""
    )
    return f"Recorded {facts.key} as {facts.status}{dated}."


def tried(attempts: Sequence[Tried]) -> str:
    lines = [f"- {row.status} in {row.search!r}, attempt {row.attempt}" for row in reversed(attempts)]
    return "\n".join(["Tried:", *_capped(lines)]) if attempts else "Not tried."


def judged(subject: Report | Selection) -> str:
    if isinstance(subject, Selection):
        heading, report = f"Selection {subject.id}", subject.report
    else:
        heading, report = f"Position {subject.position}", subject
    counts = report.trials
    lines = [
        f"{heading}: {subject.verdict}. {subject.summary}",
        f"Counted {counts.counted:,} trials: {counts.failed:,} failed, {counts.unfinished:,} unfinished.",
        *(f"{figure.label}: {figure.value}" for figure in subject.key_figures),
        *_bullets(report.findings),
        *([f"Next: {subject.next_step.text}"] if subject.next_step else []),
        _FOR_A_PERSON,
    ]
    return "\n".join(lines)


def surveyed(overview: Overview) -> str:
    candidates = [
        f"{row.search}: {row.key or 'no winner'}, {row.stage}, {row.verdict}. Next: {row.next_step.text}"
        for row in overview.candidates
    ]
    attention = _capped([f"- {item.message}" for item in overview.attention])
    return "\n".join([overview.summary, *attention, *_capped(candidates)])
