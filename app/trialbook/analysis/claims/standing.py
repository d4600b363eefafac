"""What a strategy's claims mean for its verdict."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from trialbook.analysis.claims import register
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.placebos import peeking
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Entry, Pick, Selection
from trialbook.record.history import History, SearchLog
from trialbook.record.protocol import Protocol
from trialbook.schema.claim_wording import told, years_of
from trialbook.schema.claims import Claim
from trialbook.schema.replies import Finding

# From a pick's search, protocol and in-sample verdict: its verdict with what is known out of sample at a position.
Standing: TypeAlias = Callable[[History, SearchLog, Protocol, Pick | None, int, Verdict], Verdict]


def latest_decisive_claim(
    history: History, search: SearchLog, protocol: Protocol, pick: Pick | None, position: int, in_sample: Verdict
) -> Verdict:
    verdict = verdict_of(Lineage.of(history, search, protocol, pick, position), in_sample)
    return peeking.withheld(verdict, peeking.objections(history, search, pick, position))


def verdict_of(lineage: Lineage, in_sample: Verdict) -> Verdict:
    """With no decisive claim the in-sample verdict stands, but it is no pass while a claim speaks against it."""
    if claim := lineage.deciding:
        return "confirmed" if claim.has_passed else "not_confirmed"
    doubted = any(claim.has_failed for claim in lineage.related) or any(map(_is_discouraging, lineage.own))
    return "needs_holdout" if in_sample == "significant" and doubted else in_sample


def _is_discouraging(claim: Claim) -> bool:
    return claim.result == "inconclusive" and (claim.lost or claim.ended is not None)


def lineage_of(history: History, selection: Selection, position: int) -> Lineage:
    """That of a selection's winner."""
    search = history.searches[selection.search]
    return Lineage.of(history, search, search.protocol(selection.at), next(iter(selection.selected), None), position)


def claims_of(history: History, selection: Entry[Selection], position: int) -> list[Claim]:
    """Those of its winner's lineage, then those of its other picks."""
    of_winner = lineage_of(history, selection.body, position).claims
    own = register.among(
        history, position, ("of", selection.position), lambda claim: claim.selection == selection.position
    )
    return [*of_winner, *(claim for claim in own if claim not in of_winner)]


def findings(lineage: Lineage, search: str, after: int = 0) -> Iterator[Finding]:
    """What a reader of the verdict would not guess, of the claims decided after position `after`."""
    deciding = lineage.deciding
    for claim in lineage.claims:
        if (claim.decided or 0) <= after:
            continue
        if claim in lineage.related:
            yield Finding(code="related_claim", message=f"Another version of the winner was tested. {told(claim)}")
        elif claim.result == "inconclusive" and not deciding:
            yield Finding(code="inconclusive_look", message=told(claim), remedy=_more_data(claim))
        elif claim != deciding or claim.search != search:
            yield Finding(code="earlier_claim", message=told(claim))


def _more_data(claim: Claim) -> str:
    if claim.look < claim.looks:
        return "Take the next planned look."
    if claim.more_years is None:
        return "All that is known points to no edge, so more data is unlikely to confirm it."
    return f"A new test is likely to need {years_of(claim.more_years)} of data. Follow the selection forward."
