"""The decision: a family's judgement, with what the rest of the log adds to it at a position."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from trialbook.analysis.method.judgement import Judgement
from trialbook.record import canonical
from trialbook.record.decisions import Decision
from trialbook.record.entries import Selection

# A selection of format 1 holds its decision only as a report, in which these findings are the blocking ones.
_BLOCKING_IN_FORMAT_1 = frozenset(
    {
        *("no_space", "opened_after_results", "outside_space", "repeated_candidate", "late_amendment"),
        *("derived_trials", "backfilled", "winner_not_resampled", "long_memory", "short_record", "unseen_tails"),
        *("assumptions_in_doubt", "extended_until_significant"),
    }
)


def decide(judgement: Judgement, position: int) -> Decision:
    """`position` may be later than the judgement's, so long as the family has not changed in between."""
    family, method, runs = judgement.family, judgement.method, judgement.inference.funnel.runs
    trials = ([family.own[index].trial for index in run.survivors.tolist()] for run in runs)
    in_sample = judgement.verdict
    return Decision(
        method_version=method.version,
        survivors=[len(run.survivors) for run in runs],
        survivors_sha256=_digest([(trial.key, trial.attempt) for trial in stage] for stage in trials),
        counted=family.counts.counted,
        tested=judgement.inference.count,
        primary_p=judgement.p,
        blocked_by=sorted(set(judgement.blocked_by)),
        in_sample_verdict=in_sample,
        verdict=method.standing(family.history, family.search, family.protocol, judgement.pick, position, in_sample),
    )


def recorded(selection: Selection) -> Decision:
    """The decision that a selection of any format holds."""
    if selection.decision:
        return selection.decision
    report = selection.report
    stages = [stage["survivors"] for stage in report["stages"]]
    return Decision(
        method_version=report["method_version"],
        survivors=list(map(len, stages)),
        survivors_sha256=_digest([(pick["key"], pick["attempt"]) for pick in stage] for stage in stages),
        counted=report["trials"]["counted"],
        tested=report["trials"]["tested"],
        primary_p=report["winner"] and report["winner"]["adjusted_p"],
        blocked_by=sorted({finding["code"] for finding in report["findings"]} & _BLOCKING_IN_FORMAT_1),
        in_sample_verdict=report["in_sample_verdict"],
        verdict=report["verdict"],
    )


def _digest(stages: Iterable[Sequence[tuple[str, int]]]) -> str:
    digest = sha256()
    for survivors in stages:
        digest.update(canonical.dumps(survivors))
    return digest.hexdigest()
