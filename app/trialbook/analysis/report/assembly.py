"""A report: the family's judgement, with what holdouts, revisions and selections add to it at a position."""

from collections.abc import Iterator

from trialbook.analysis.family.members import others_counted
from trialbook.analysis.holdouts import confirmation
from trialbook.analysis.method.judgement import METHOD_VERSION, Judgement
from trialbook.analysis.report import listings
from trialbook.analysis.report.table import Table
from trialbook.record.entries import Pick, Revision
from trialbook.record.history import History, SearchLog, upto
from trialbook.schema.replies import Finding, Unavailable, Verdict
from trialbook.schema.reports import Context, FamilyReport, Report, TrialRow
from trialbook.schema.wording import examples, plural

_SENTENCES = {
    "not_significant": "Luck could explain the winner: with no edge at all, the best of {trials} can look this good.",
    "needs_holdout": "The winner stands out among {trials}, but only a holdout can show that it is not luck.",
    "significant": "The winner is too good to be the luck of {trials}.",
    "confirmed": "The winner held up on sealed data that it had never seen.",
    "not_confirmed": "The winner did not hold up on sealed data.",
}


def report_of(table: Table, position: int) -> Report:
    """`position` may be later than the judgement's, so long as the family has not changed in between."""
    judgement = table.judgement
    family, index = judgement.family, judgement.inference.winner
    history, search, protocol = family.history, family.search, family.protocol
    winner, pick = (None, None) if index is None else (table.row(index), family.own[index].pick)
    holdouts = listings.holdouts(history, search.dataset, position)
    verdict = confirmation.verdict(history, search, protocol, pick, holdouts, judgement.verdict)
    return Report(
        **{name: getattr(protocol, name) for name in ("measure", "direction", "periods_per_year", "alpha", "rule")},
        search=search.name,
        position=position,
        verdict=verdict,
        summary=sentence(verdict, judgement),
        in_sample_verdict=judgement.verdict,
        findings=[
            *judgement.findings,
            *superseded(history, search, pick, position),
            *_earlier_selections(judgement, position),
            *confirmation.findings(holdouts),
        ],
        trials=judgement.counts,
        winner=winner,
        statistics=judgement.statistics,
        stages=judgement.stages,
        family=FamilyReport(
            closed=not judgement.open,
            searches=list(family.members),
            datasets=sorted(history.linked(search.dataset, position)),
        ),
        context=_context(judgement, winner, position),
        holdouts=holdouts,
        test=judgement.test,
        seed=search.seed,
        method_version=METHOD_VERSION,
    )


def sentence(verdict: Verdict, judgement: Judgement) -> str:
    if verdict == "unavailable" and isinstance(judgement.primary, Unavailable):
        return judgement.primary.reason if judgement.family.own else "The search has no trials yet."
    return _SENTENCES[verdict].format(trials=plural(judgement.inference.count, "trial"))


def _context(judgement: Judgement, winner: TrialRow | None, position: int) -> Context:
    family, p = judgement.family, winner.p_value if winner else None
    project = family.counts.counted + others_counted(family.history, family, position)
    return Context(
        search_counted=judgement.alone,
        search_bonferroni_p=None if p is None else min(1.0, p * judgement.alone),
        project_counted=project,
        project_bonferroni_p=None if p is None else min(1.0, p * project),
    )


def superseded(history: History, search: SearchLog, pick: Pick | None, position: int) -> Iterator[Finding]:
    if pick:
        dataset = history.get(Revision, pick.revision).body.dataset if pick.revision else search.dataset
        for newest in upto(history.datasets[dataset].revisions, position)[-1:]:
            if newest.position > (pick.revision or search.opening.position):
                used = f"revision {pick.revision}" if pick.revision else "no stated revision"
                yield Finding(
                    code="superseded_revision",
                    message=f"The winner ran on {used} of {dataset!r}, which revision {newest.position} supersedes.",
                    remedy="Rerun the trials on the newest revision.",
                )


def _earlier_selections(judgement: Judgement, position: int) -> Iterator[Finding]:
    if ids := sorted(it.position for log in judgement.family.logs for it in upto(log.selections, position)):
        message = f"The family already has {plural(len(ids), 'recorded selection')} ({examples(ids)})."
        yield Finding(code="earlier_selections", message=message)
