"""How method 1 tests a look and reads its result: each look has a whole alpha, and there is only pass or fail."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from trialbook import stats
from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.holdouts import exposures
from trialbook.analysis.holdouts.looks import Look, Results, Sample, Tested
from trialbook.analysis.series.panel import Excess
from trialbook.record.decisions import Verdict
from trialbook.record.entries import Pick
from trialbook.record.history import History, SearchLog, upto
from trialbook.record.protocol import Protocol
from trialbook.record.series import Blobs
from trialbook.schema.holdouts import TestedTrial
from trialbook.schema.replies import Unavailable
from trialbook.stats.bootstrap.method_1 import holdout_test


def holm_across_picks(look: Look, results: Results, blobs: Blobs) -> Tested:
    picks, look = look.selection.selected, replace(look, by_date=True)
    samples = [look.sample(pick, series, results, blobs) for pick, series in zip(picks, results.series, strict=True)]
    tests = [_test(look, pick, sample, blobs) for pick, sample in zip(picks, samples, strict=True)]
    p_values = [1.0 if isinstance(test, Unavailable) else test.p_value for test in tests]
    ic, scale = look.protocol.measure == "ic", look.protocol.periods_per_year**0.5
    trials = []
    for pick, sample, test, adjusted in zip(picks, samples, tests, stats.holm(p_values).tolist(), strict=True):
        found = None if isinstance(test, Unavailable) else test
        trials.append(
            TestedTrial(
                key=pick.key,
                attempt=pick.attempt,
                observations=len(sample.values),
                annual_sharpe=sample.sign * scale * found.sharpe if found and not ic else None,
                ic=sample.sign * found.mean if found and ic else None,
                p_value=found.p_value if found else None,
                adjusted_p=adjusted if found else None,
                passed=adjusted <= look.alpha,
                unavailable=test.reason if isinstance(test, Unavailable) else None,
            )
        )
    return Tested(trials)


def _test(look: Look, pick: Pick, sample: Sample, blobs: Blobs) -> stats.HoldoutTest | Unavailable:
    def test() -> stats.HoldoutTest:
        sample.require_values()
        rivals = look.rivals(pick, sample, blobs)
        return holdout_test(sample.values, sample.past, look.search.seed, look.protocol.replicates, rivals)

    return or_unavailable(test)


def must_pass_every_holdout(
    history: History, search: SearchLog, protocol: Protocol, pick: Pick | None, position: int, in_sample: Verdict
) -> Verdict:
    """What valid looks say of this very trial against this benchmark. It must pass every holdout that it met."""
    results: defaultdict[str, list[bool | None]] = defaultdict(list)
    for look in _valid_looks(history, search, position) if pick else ():
        outcome = history.outcomes.get(look.id)
        trials = outcome.body.test["trials"] if outcome and outcome.position <= position else None
        for number, tested in enumerate(look.selection.selected):
            passed = trials[number]["passed"] if trials else None
            if tested == pick and Excess.of(look.protocol) == Excess.of(protocol):
                results[look.holdout.name].append(passed)
            elif pick and tested.key == pick.key and passed is False and in_sample == "significant":
                in_sample = "needs_holdout"  # A new revision does not wipe out its failure.
    unpassed = [looks for looks in results.values() if True not in looks]
    if any(False in looks for looks in unpassed):
        return "not_confirmed"
    return "confirmed" if results and not unpassed else in_sample


def _valid_looks(history: History, search: SearchLog, position: int) -> Iterator[Look]:
    for log in history.sealed(search.dataset, position):
        for entry in upto(log.exposures, position):
            valid = exposures.is_confirmatory(history, entry, position, excuses=False)
            if valid and (look := Look.of(history, entry.position)).search is search:
                yield look
