"""The three results of a look, under the project's error budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialbook import stats
from trialbook.analysis.availability import or_unavailable
from trialbook.analysis.claims import register
from trialbook.analysis.claims.budget import Budget
from trialbook.analysis.claims.promise import Promise
from trialbook.analysis.holdouts.looks import Look, Results, Sample, Tested
from trialbook.record.entries import Pick
from trialbook.record.series import Blobs
from trialbook.schema.claims import LookResult
from trialbook.schema.holdouts import AlsoConfirmed, TestedTrial
from trialbook.schema.replies import Finding, Unavailable
from trialbook.stats.bootstrap.holdout import holdout_test
from trialbook.stats.claims import power
from trialbook.stats.claims.power import Measured

_RUIN = stats.Doubt("ruin", "It lost 100% or more in one period, so its later returns mean nothing.", blocking=True)


@dataclass(frozen=True)
class _Test:
    """`doubts` say why a holdout that passes by itself does not."""

    p_value: float
    doubts: Sequence[stats.Doubt] = ()


@dataclass(frozen=True)
class _Evidence:
    """Of one pick, per period and in the tested direction. Either Sharpe ratio is None if its series has none."""

    pick: Pick
    sample: Sample
    test: _Test | Unavailable
    holdout: Measured | None
    development: Measured | None
    persistence: float

    @property
    def p(self) -> float | None:
        return None if isinstance(self.test, Unavailable) else self.test.p_value

    @property
    def doubts(self) -> Sequence[stats.Doubt]:
        return () if isinstance(self.test, Unavailable) else self.test.doubts


def within_budget(look: Look, results: Results, blobs: Blobs) -> Tested:
    """The picks of a shared look are judged together, so a pass may carry one whose result came first."""
    picks, promise, looks = look.selection.selected, Promise.of(look.selection.report), len(look.holdout.looks)
    found = [_evidence(look, number, results, promise, blobs) for number in range(len(picks))]
    claims = register.claims(look.history, results.at)
    sharing = [claim for claim in claims if claim.holdout == look.holdout.name and claim.selection != look.selection_id]
    budget = Budget.of(claims, look.holdout.name, look.holdout.alpha)
    own = [None if evidence.p is None else min(1.0, evidence.p * looks) for evidence in found]
    adjusted = budget.adjust([*own, *(claim.p_value if claim.is_sound else None for claim in sharing)])
    next_level = budget.after_failing(len(adjusted)).level()
    luck = promise.luck if promise else 0.0
    trials = [_trial(look, evidence, p / looks, luck, next_level) for evidence, p in zip(found, adjusted, strict=False)]
    carried = [
        AlsoConfirmed(selection=claim.selection, key=claim.key, attempt=claim.attempt, adjusted_p=p)
        for claim, p in zip(sharing, adjusted[len(picks) :], strict=True)
        if p <= budget.alpha and claim.result != "confirmed"
    ]
    return Tested(trials, carried if look.confirmatory_at(results.at) and not results.twins else [])


def _evidence(look: Look, number: int, results: Results, promise: Promise | None, blobs: Blobs) -> _Evidence:
    pick = look.selection.selected[number]
    sample = look.sample(pick, results.series[number], results, blobs)
    persistence = power.persistence(sample.past if len(sample.past) else sample.values)
    development = power.measure(sample.past, persistence)
    if development is None and promise and number == 0:
        development = power.measured(promise.observed, promise.observations)
    test = or_unavailable(lambda: _test(look, pick, sample, results, blobs))
    return _Evidence(pick, sample, test, power.measure(sample.values, persistence), development, persistence)


def _test(look: Look, pick: Pick, sample: Sample, results: Results, blobs: Blobs) -> _Test:
    """Whoever ends a result early has chosen where, which only the forward test allows."""
    sample.require_values()
    if sample.ruined:
        return _Test(1.0, [_RUIN])
    rivals = look.rivals(pick, sample, blobs)
    if results.ended is None:
        test = holdout_test(sample.values, sample.past, look.search.seed, look.protocol.replicates, rivals, sample.pace)
        return _Test(test.p_value, test.doubts(look.alpha))
    chances = look.selection.report["trials"]["counted"]
    path = stats.forward_test(
        sample.values, sample.past, look.protocol.periods_per_year, chances=chances, rivals=rivals
    )
    return _Test(float(path.p_values[-1]))


def _trial(look: Look, evidence: _Evidence, adjusted: float, luck: float, next_level: float) -> TestedTrial:
    sample, protocol, holdout = evidence.sample, look.protocol, evidence.holdout
    result = _result(evidence, adjusted, look.alpha, luck)
    mean = float(np.mean(sample.values)) if len(sample.values) else None
    needed = _observations_needed(evidence, luck, next_level) if result == "inconclusive" else None
    is_ic = protocol.measure == "ic"
    return TestedTrial(
        key=evidence.pick.key,
        attempt=evidence.pick.attempt,
        observations=len(sample.values),
        annual_sharpe=sample.sign * holdout.sharpe * math.sqrt(protocol.periods_per_year)
        if holdout and not is_ic
        else None,
        ic=sample.sign * mean if mean is not None and is_ic else None,
        p_value=evidence.p,
        adjusted_p=None if evidence.p is None else max(evidence.p, adjusted),
        passed=result == "confirmed",
        unavailable=evidence.test.reason if isinstance(evidence.test, Unavailable) else None,
        result=result,
        doubts=[Finding(code=doubt.code, message=doubt.message) for doubt in evidence.doubts],
        lost=mean is not None and mean <= 0,
        more_years=needed and needed / protocol.periods_per_year,
    )


def _result(evidence: _Evidence, adjusted: float, alpha: float, luck: float) -> LookResult:
    """A holdout that would have passed as the project's only claim, or but for a doubt, has not refuted anything."""
    if evidence.sample.ruined:
        return "not_confirmed"
    if evidence.p is not None and evidence.p <= alpha:
        return "confirmed" if adjusted <= alpha else "inconclusive"
    refuted = (
        not evidence.doubts and evidence.holdout and power.falls_short(evidence.holdout, evidence.development, luck)
    )
    return "not_confirmed" if refuted else "inconclusive"


def _observations_needed(evidence: _Evidence, luck: float, level: float) -> float | None:
    """For a fresh test of the Sharpe ratio that development, net of luck, and this holdout point to together."""
    known = [evidence.holdout] if evidence.holdout else []
    if development := evidence.development:
        known.append(Measured(development.sharpe - luck, development.error))
    if not known:
        return None
    expected = np.average([part.sharpe for part in known], weights=[part.error**-2 for part in known])
    return power.observations_needed(float(expected), level, evidence.persistence)
