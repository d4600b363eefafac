"""The reply to a look's results."""

from trialbook.analysis.claims import register, standing
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.findings import findings
from trialbook.analysis.holdouts.looks import Look
from trialbook.analysis.placebos import peeking
from trialbook.record.history import History
from trialbook.schema.claim_wording import told
from trialbook.schema.holdouts import Confirmation, LookTest, LookVerdict


def of_look(history: History, exposure: int, position: int) -> Confirmation:
    look, test = Look.of(history, exposure), LookTest.model_validate(history.outcomes[exposure].body.test)
    valid, lineage = look.confirmatory_at(position), standing.lineage_of(history, look.selection, position)
    claims = register.claims(history, position)
    own = [claim for claim in claims if (claim.holdout, claim.selection) == (look.holdout.name, look.selection_id)]
    in_sample = look.selection.report["in_sample_verdict"]
    objections = peeking.objections(history, look.search, next(iter(look.selection.selected), None), position)
    verdict: LookVerdict = peeking.withheld(standing.verdict_of(lineage, in_sample), objections)
    if valid and own[0].result == "inconclusive":
        verdict = "inconclusive"
    elif not valid and verdict == "confirmed":
        verdict = in_sample
    holdouts = exposures.statuses(history, look.holdout.dataset, position, look.search.name)
    return Confirmation(
        exposure=exposure,
        verdict=verdict,
        summary=" ".join(map(told, own)) if valid else "The look confirms nothing: its dates had already been seen.",
        confirmatory=valid,
        test=test,
        claims=own if valid else [],
        findings=[*objections, *standing.findings(lineage, look.search.name), *findings(holdouts)],
    )
