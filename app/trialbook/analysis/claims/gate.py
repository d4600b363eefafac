"""Whether a selection may be deployed, and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from trialbook.analysis.claims import budget, standing
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.forward.status import objections
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.findings import of_exposure
from trialbook.record import entries
from trialbook.record.history import History, upto
from trialbook.schema.claim_wording import told
from trialbook.schema.claims import Claim, Side
from trialbook.schema.gate import Gate, Requirement
from trialbook.schema.headlines import number
from trialbook.schema.replies import Finding
from trialbook.schema.reports import Report, Selection

_MEETS = {
    "confirmed": ("confirmed",),
    "significant": ("confirmed", "significant"),
    "needs_holdout": ("confirmed", "significant", "needs_holdout"),
}
# What may have happened since a selection that no verdict outweighs.
_FATAL = ("selected_trial_retracted", "look_ahead", "placebo_unfinished")
# And what whoever deploys it should know.
_NOTED = ("look_ahead_in_search", "selected_trial_superseded", "superseded_revision", "later_selections")


@dataclass(frozen=True)
class Terms:
    require: Requirement = "confirmed"
    max_alpha: float = 0.05
    side: Side | None = None


def verdict_of(selection: Selection) -> str:
    """By the newest method."""
    return selection.today.verdict if selection.today else selection.verdict


def needs_report(selection: Selection, terms: Terms) -> bool:
    """An in-sample verdict is about the whole history, so it must also hold on the history as it is now."""
    return verdict_of(selection) != "confirmed" and verdict_of(selection) in _MEETS[terms.require]


def decide(history: History, selection: Selection, now: Report | None, terms: Terms, position: int, time: str) -> Gate:
    """`now` is the search's report at `position`, if `needs_report` asks for it. A forward test is stale by `time`."""
    lineage = standing.lineage_of(history, history.get(entries.Selection, selection.id).body, position)
    reasons = [
        *(finding for finding in selection.since if finding.code in _FATAL),
        *_of_verdict(selection, now, terms),
        *_of_claims(history, lineage),
        *_of_forward_tests(history, lineage, position, time),
        *_of_alpha(lineage.deciding.alpha if lineage.deciding else (now or selection.report).alpha, terms),
        *_of_side(selection.report, lineage.deciding, terms),
    ]
    return Gate(
        selection=selection.id,
        verdict=verdict_of(selection),
        passed=not reasons,
        objections=[reason.message for reason in reasons],
        reasons=reasons,
        evidence=[
            _in_sample(now or selection.report),
            *map(told, selection.claims),
            *_spoiled_looks(history, selection, position),
            *(finding.message for finding in selection.since if finding.code in _NOTED),
        ],
        key_figures=selection.key_figures,
        claims=selection.claims,
    )


def _of_verdict(selection: Selection, now: Report | None, terms: Terms) -> Iterator[Finding]:
    if (verdict := verdict_of(selection)) not in _MEETS[terms.require]:
        yield Finding(
            code="verdict_too_low",
            message=f"Its verdict is {verdict}, and the gate requires {terms.require}.",
            remedy=selection.next_step.text if selection.next_step else None,
        )
        yield from (finding for finding in selection.since if finding.code == "judged_differently")
    elif now and (now.verdict not in _MEETS[terms.require] or _winner(now) != _winner(selection.report)):
        yield Finding(
            code="history_changed",
            message=f"The history has changed since: now {_winner(now)} wins, with {now.verdict}.",
            remedy="Read the search's report, and select again.",
        )


def _of_claims(history: History, lineage: Lineage) -> Iterator[Finding]:
    deciding = lineage.deciding
    passed = deciding if deciding and deciding.has_passed else None
    for claim in lineage.related:
        if claim.has_failed and not passed:
            message = f"Another version of the winner failed. {told(claim)}"
            yield Finding(code="related_claim", message=message, remedy="Confirm this version on new data.")
    if passed and _is_of_method_1(history, passed) and (p := budget.adjusted_today(history, passed)) > passed.alpha:
        yield Finding(
            code="judged_differently",
            message=f"Method 1 confirmed look {passed.id} alone. Among the project's claims its p is {number(p)}.",
            remedy="Confirm it on new data.",
        )


def _of_forward_tests(history: History, lineage: Lineage, position: int, time: str) -> Iterator[Finding]:
    for claim in lineage.own:
        if claim.kind == "forward":
            yield from objections(history.forward[claim.id], position, time)


def _is_of_method_1(history: History, claim: Claim) -> bool:
    return claim.kind == "look" and history.get(entries.Outcome, claim.decided or 0).body.test["method_version"] == 1


def _of_alpha(alpha: float, terms: Terms) -> Iterator[Finding]:
    if alpha > terms.max_alpha:
        yield Finding(
            code="alpha_too_high",
            message=f"It was tested at alpha {alpha:g}, and the gate allows at most {terms.max_alpha:g}.",
            remedy="Test it at a lower alpha, or raise the gate's maximum (--max-alpha).",
        )


def _of_side(report: Report, deciding: Claim | None, terms: Terms) -> Iterator[Finding]:
    """A protocol that names one direction has asked for it. A pass out of sample is for the side that it found."""
    side = report.side or "greater"
    if deciding and deciding.has_passed and (found := deciding.annual_sharpe or deciding.ic):
        side = "less" if found < 0 else "greater"
    if side != (terms.side or ("greater" if report.direction == "two_sided" else side)):
        what = "loses: its mean is below zero" if side == "less" else "gains: its mean is above zero"
        yield Finding(
            code="wrong_side",
            message=f"The winner was chosen because it {what}.",
            remedy=f"If that is the side that you mean to use, ask for it (--side {side}).",
        )


def _spoiled_looks(history: History, selection: Selection, position: int) -> Iterator[str]:
    """These are no claims, and whoever took them will want to know why."""
    for holdout in history.sealed(history.searches[selection.search].dataset, position):
        for look in upto(holdout.exposures, position):
            if look.body.selection == selection.id and not exposures.is_confirmatory(history, look, position):
                yield from (finding.message for finding in of_exposure(exposures.describe(history, look, position)))


def _in_sample(report: Report) -> str:
    p = f", adjusted p {number(report.winner.adjusted_p)}" if report.winner and report.winner.adjusted_p else ""
    blocks = report.decision.blocked_by if report.decision and report.in_sample_verdict == "needs_holdout" else []
    why = f" ({', '.join(blocks)})" if blocks else ""
    return f"In sample, {_winner(report)} wins among {report.trials.counted:,}: {report.in_sample_verdict}{why}{p}."


def _winner(report: Report) -> str:
    return f"{report.winner.key!r} (attempt {report.winner.attempt})" if report.winner else "nothing"
