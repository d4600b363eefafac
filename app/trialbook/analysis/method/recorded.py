"""The decision that a stored selection holds, whatever its format."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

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


def recorded(selection: Selection) -> Decision:
    if selection.decision:
        return selection.decision
    report = selection.report
    stages = [stage["survivors"] for stage in report["stages"]]
    return Decision(
        method_version=report["method_version"],
        survivors=list(map(len, stages)),
        survivors_sha256=survivors_digest([(pick["key"], pick["attempt"]) for pick in stage] for stage in stages),
        counted=report["trials"]["counted"],
        tested=report["trials"]["tested"],
        primary_p=report["winner"] and report["winner"]["adjusted_p"],
        blocked_by=sorted({finding["code"] for finding in report["findings"]} & _BLOCKING_IN_FORMAT_1),
        in_sample_verdict=report["in_sample_verdict"],
        verdict=report["verdict"],
    )


def survivors_digest(stages: Iterable[Sequence[tuple[str, int]]]) -> str:
    """Of each stage's keys and attempts, best first."""
    digest = sha256()
    for survivors in stages:
        digest.update(canonical.dumps(survivors))
    return digest.hexdigest()
