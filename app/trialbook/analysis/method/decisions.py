"""The decision: a family's judgement, with what the rest of the log adds to it at a position."""

from trialbook.analysis.method.judgement import Judgement
from trialbook.analysis.method.project import NOT_OUTSTANDING
from trialbook.record.decisions import Decision


def decide(judgement: Judgement, position: int) -> Decision:
    """`position` may be later than the judgement's, so long as the family has not changed in between."""
    family, method, runs = judgement.family, judgement.method, judgement.inference.funnel.runs
    history, search, protocol, p = family.history, family.search, family.protocol, judgement.p
    project = None if p is None else method.across_families(history, search, position, p)
    lost_among_families = bool(p is not None and project and p <= protocol.alpha < project.adjusted_p)
    in_sample = "needs_holdout" if lost_among_families and not judgement.peeking else judgement.verdict
    return Decision(
        method_version=method.version,
        survivors=[len(run.survivors) for run in runs],
        survivors_sha256=judgement.survivors_sha256,
        counted=family.counts.counted,
        tested=judgement.inference.count,
        primary_p=p,
        project_p=project.adjusted_p if project else None,
        project_families=project.families if project else None,
        blocked_by=sorted({*judgement.blocked_by, *[NOT_OUTSTANDING] * lost_among_families}),
        in_sample_verdict=in_sample,
        verdict=method.standing(history, search, protocol, judgement.pick, position, in_sample),
    )
