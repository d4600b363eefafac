"""The table of methods. A version names the functions that decide, and a released one never changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from trialbook import stats
from trialbook.analysis.claims import results, standing
from trialbook.analysis.claims.standing import Standing
from trialbook.analysis.family import attempts, members, openness, unseen
from trialbook.analysis.family.attempts import FoldAttempts
from trialbook.analysis.family.members import CountUnseen, Family, Member
from trialbook.analysis.holdouts import method_1, twins
from trialbook.analysis.holdouts.looks import Look, Results, Tested
from trialbook.analysis.holdouts.twins import FindTwins
from trialbook.analysis.method import chances, deflation, eligibility, primary, project
from trialbook.analysis.method.eligibility import Eligibility
from trialbook.analysis.method.funnel import Funnel
from trialbook.analysis.method.inference import Inference, JointTester
from trialbook.analysis.method.primary import Primary
from trialbook.analysis.method.project import AcrossFamilies
from trialbook.analysis.series import layout, ruin
from trialbook.analysis.series.evidence import Group
from trialbook.analysis.series.panel import Source
from trialbook.errors import UnknownVersionError
from trialbook.record.series import Blobs
from trialbook.schema.holdouts import LookTest
from trialbook.schema.replies import Finding, Unavailable
from trialbook.schema.statistics import DeflatedSharpe
from trialbook.stats.bootstrap.method_1 import doubts_by_periods
from trialbook.stats.panel import Mask


@dataclass(frozen=True, kw_only=True)
class Method:
    """The slots, in the order that a decision uses them."""

    version: int
    # The family: its attempts, what it counts that left no entry, the seed of its replicates, and why it is open.
    attempts: FoldAttempts
    count_unseen: CountUnseen
    seed: Callable[[Sequence[Member]], int]
    openness: Callable[[Family], list[Finding]]
    # Its series on shared calendars, and the attempts that can win.
    align: Callable[[Family, Source], list[Group]]
    eligibility: Eligibility
    barred_by_values: Callable[[Family, Source], list[str | None]]
    # The tests in sample.
    chances: Callable[[Funnel], Mask]
    joint_test: JointTester
    deflated_sharpe: Callable[[Inference], DeflatedSharpe]
    primary_test: Callable[[Inference, DeflatedSharpe | Unavailable], Primary]
    doubts: Callable[[Inference, Primary], Iterable[stats.Doubt]]
    across_families: AcrossFamilies
    # Out of sample: what spoils a look, the test of its picks, and the verdict that looks leave a pick with.
    twins: FindTwins
    holdout_test: Callable[[Look, Results, Blobs], Tested]
    standing: Standing

    def test_look(self, look: Look, posted: Results, blobs: Blobs) -> LookTest:
        """Raises `InvalidError` if a series does not cover the range."""
        tested = self.holdout_test(look, posted, blobs)
        return LookTest(
            method_version=self.version, alpha=look.alpha, trials=tested.trials, also_confirmed=tested.also_confirmed
        )


METHOD_1 = Method(
    version=1,
    attempts=attempts.all_standing,
    count_unseen=unseen.all_declared,
    seed=members.own_seed,
    openness=openness.reasons_open,
    align=layout.by_frequency,
    eligibility=eligibility.on_newest_revision,
    barred_by_values=ruin.no_bars,
    chances=chances.in_last_window,
    joint_test=partial(stats.joint_test, find_doubts=doubts_by_periods),
    deflated_sharpe=deflation.lower_of_both,
    primary_test=primary.of_last_window,
    doubts=primary.doubts_counting_extensions,
    across_families=project.not_adjusted,
    twins=twins.none,
    holdout_test=method_1.holm_across_picks,
    standing=method_1.must_pass_every_holdout,
)
METHOD_2 = replace(
    METHOD_1,
    version=2,
    twins=twins.find,
    holdout_test=results.within_budget,
    standing=standing.latest_decisive_claim,
    attempts=attempts.latest_standing,
    count_unseen=unseen.each_for_its_own_space,
    seed=members.founders_seed,
    align=layout.by_calendar,
    eligibility=eligibility.on_any_revision,
    barred_by_values=ruin.ruined,
    chances=chances.in_any_last_window,
    joint_test=stats.joint_test,
    deflated_sharpe=deflation.resampled,
    primary_test=primary.of_joined_picks,
    doubts=primary.doubts_pricing_information,
    across_families=project.benjamini_hochberg,
)
METHODS = {method.version: method for method in (METHOD_1, METHOD_2)}


def newest() -> Method:
    """The method of live reports and of new entries."""
    return METHODS[max(METHODS)]


def recorded_by(version: object, position: int) -> Method:
    """The method that the entry at `position` names."""
    if not isinstance(version, int) or version not in METHODS:
        raise UnknownVersionError(
            f"Entry {position} used method version {version}, which this release lacks. Upgrade trialbook."
        )
    return METHODS[version]
