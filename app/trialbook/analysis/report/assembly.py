"""A report: the family's judgement, with what holdouts, revisions and selections add to it at a position."""

from collections.abc import Iterator

from trialbook.analysis.claims import standing
from trialbook.analysis.claims.lineage import Lineage
from trialbook.analysis.claims.worth import with_claims
from trialbook.analysis.family.members import others_counted
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts import findings as holdout_findings
from trialbook.analysis.method.decisions import decide
from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.method.project import NOT_OUTSTANDING
from trialbook.analysis.report import combined, placebos, rulings
from trialbook.analysis.report.description import Description
from trialbook.analysis.report.guidance import guidance
from trialbook.analysis.report.next_steps import Situation
from trialbook.analysis.report.skill import against
from trialbook.record.decisions import Decision
from trialbook.record.entries import Entry, Pick, Revision, Selection
from trialbook.record.history import History, SearchLog, upto
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.reports import Context, FamilyReport, Report, TrialRow
from trialbook.schema.wording import examples, plural

# A rule may keep every trial. The trial table, sorted by rank, has the rest.
_PICKS_SHOWN = 25


def report_of(description: Description, position: int) -> Report:
    """`position` may be later than the description's, so long as the family has not changed in between."""
    judgement = description.judgement
    family, inference, decision = judgement.family, judgement.inference, decide(judgement, position)
    history, search, protocol = family.history, family.search, family.protocol
    winner = combined.winner(description.table)
    holdouts = exposures.statuses(history, search.dataset, position, search.name)
    lineage = Lineage.of(history, search, protocol, judgement.pick, position)
    resampled = 0 if isinstance(inference.joint, Unavailable) else int(inference.joint.resampled.sum())
    report = Report(
        **{name: getattr(protocol, name) for name in ("measure", "direction", "periods_per_year", "alpha", "rule")},
        search=search.name,
        position=position,
        verdict=decision.verdict,
        summary=_why_unavailable(judgement),
        in_sample_verdict=decision.in_sample_verdict,
        against=against(protocol),
        decision=decision,
        findings=[
            *combined.findings(judgement),
            *description.findings,
            *_among_families(decision),
            *superseded(history, search, judgement.pick, position),
            *rulings.findings(history, search.dataset, position),
            *_earlier_selections(judgement, position),
            *standing.findings(lineage, search.name),
            *holdout_findings.findings(holdouts),
        ],
        trials=family.counts.model_copy(update={"resampled": resampled, "tested": inference.count}),
        winner=winner,
        picks=list(map(description.table.row, inference.funnel.selected[:_PICKS_SHOWN].tolist())),
        side=judgement.side,
        statistics=description.statistics,
        stages=description.stages,
        family=FamilyReport(
            closed=not judgement.open,
            searches=list(family.protocols),
            datasets=sorted(history.linked(search.dataset, position)),
        ),
        context=_context(judgement, winner, position),
        holdouts=holdouts,
        claims=lineage.claims,
        placebos=placebos.shown(history, search, judgement.pick, position),
        test="placebo" if judgement.p and judgement.p == judgement.closing.p else judgement.test,
        seed=family.seed,
        method_version=decision.method_version,
    )
    report = with_claims(history, report, lineage.own)
    held = _holding(search, judgement.pick, position)
    situation = Situation(report, lineage, held.position if held else None, history.entries[position - 1].time)
    claims = standing.claims_of(history, held, position) if held else lineage.claims
    return report.model_copy(update=guidance(situation, claims))


def _why_unavailable(judgement: Judgement) -> str:
    if not isinstance(judgement.primary, Unavailable):
        return ""
    return judgement.primary.reason if judgement.family.own else "The search has no trials yet."


def _holding(search: SearchLog, pick: Pick | None, position: int) -> Entry[Selection] | None:
    """The latest selection whose winner is this very attempt, on this revision."""
    return next((entry for entry in upto(search.selections, position)[::-1] if entry.body.selected[:1] == [pick]), None)


def _among_families(decision: Decision) -> Iterator[Finding]:
    if NOT_OUTSTANDING in decision.blocked_by:
        yield Finding(
            code="not_outstanding_in_project",
            message=f"The project has results on {decision.project_families} unrelated datasets, and each was a chance "
            f"to find a winner. Allowing for them, this one's p is {decision.project_p:.2g}.",
            remedy="Test it on a holdout, or follow it forward.",
        )


def _context(judgement: Judgement, winner: TrialRow | None, position: int) -> Context:
    family, p = judgement.family, winner.p_value if winner else None
    project = family.counts.counted + others_counted(family, position)
    return Context(
        search_counted=family.alone,
        search_bonferroni_p=None if p is None else min(1.0, p * family.alone),
        project_counted=project,
        project_bonferroni_p=None if p is None else min(1.0, p * project),
    )


def superseded(
    history: History, search: SearchLog, pick: Pick | None, position: int, after: int = 0
) -> Iterator[Finding]:
    """Whether the pick's data has a newer revision, recorded after position `after`."""
    if pick:
        dataset = history.get(Revision, pick.revision).body.dataset if pick.revision else search.dataset
        for newest in upto(history.datasets[dataset].revisions, position)[-1:]:
            if newest.position > max(pick.revision or search.opening.position, after):
                used = f"revision {pick.revision}" if pick.revision else "no stated revision"
                yield Finding(
                    code="superseded_revision",
                    message=f"The winner ran on {used} of {dataset!r}, which revision {newest.position} supersedes.",
                    remedy="Rerun the trials on the newest revision.",
                )


def _earlier_selections(judgement: Judgement, position: int) -> Iterator[Finding]:
    datasets = judgement.family.history.same_data(judgement.family.search.dataset, position)
    recorded = (entry for dataset in datasets for entry in upto(dataset.selections, position))
    if ids := sorted(entry.position for entry in recorded):
        message = f"The family already has {plural(len(ids), 'recorded selection')} ({examples(ids)})."
        yield Finding(code="earlier_selections", message=message)
