"""The one thing to do next, chosen so that it would work for this very search."""

from dataclasses import dataclass

from trialbook.analysis.claims.lineage import Lineage
from trialbook.record import stamps
from trialbook.schema.claim_wording import years_of
from trialbook.schema.claims import Claim
from trialbook.schema.holdouts import HoldoutStatus
from trialbook.schema.reports import NextStep, Report
from trialbook.schema.wording import plural


@dataclass(frozen=True)
class Situation:
    """`selection` is the one that holds the report's winner, if any does, and `now` the ledger's time."""

    report: Report
    lineage: Lineage
    selection: int | None
    now: str

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.report.findings}

    @property
    def selected(self) -> str:
        return f"selection {self.selection}" if self.selection else "a selection of the winner (`search.select()`)"

    @property
    def unspent(self) -> HoldoutStatus | None:
        return next((holdout for holdout in self.report.holdouts if not holdout.exposed), None)

    def claim(self, result: str) -> Claim | None:
        return next((claim for claim in self.lineage.own[::-1] if claim.result == result and not claim.void), None)


def next_step(situation: Situation) -> NextStep:
    if not situation.report.winner:
        return _find_a_winner(situation.report)
    if "selected_trial_retracted" in situation.codes:
        return NextStep(code="select_again", text="Its pick was retracted. Read the search's report, and select again.")
    return (
        _of_placebos(situation)
        or _of_claims(situation)
        or _mend_the_record(situation)
        or _test_out_of_sample(situation)
    )


def _find_a_winner(report: Report) -> NextStep:
    if not report.trials.in_search:
        return NextStep(code="record_trials", text="Record the search's trials, each with its returns.")
    stage = next((stage for stage in report.stages if not stage.survived), report.stages[-1])
    reasons = {fallen.reason for fallen in stage.fell}
    if stage.start and "no value for the ranking metric" in reasons:
        return NextStep(code="record_window", text=f"Record the trials' returns from {stage.start} to {stage.end}.")
    step = next((step for reason, step in _AFTER_FALLING.items() if reason in reasons), None)
    return step or NextStep(code="try_other_candidates", text="No trial passes the rule. Try other candidates.")


_RUN_AGAIN = NextStep(code="rerun_trials", text="Put the cause right, and run the trials again.")
_RECORD_RETURNS = NextStep(code="record_returns", text="Record each trial's return for each period.")
# By why the trials fell. A fault in the record comes before a failure to run.
_AFTER_FALLING = {
    "looks like prices": _RECORD_RETURNS,
    "too few non-zero observations": NextStep(
        code="record_longer", text="Record longer series, or wait for more dates and extend these."
    ),
    "no value for the ranking metric": _RECORD_RETURNS,
    "no result": _RECORD_RETURNS,
    "retracted": _RUN_AGAIN,
    "failed": _RUN_AGAIN,
    "unfinished": NextStep(code="rerun_trials", text="Let the trials finish, or run them again."),
}


def _of_placebos(situation: Situation) -> NextStep | None:
    """A holdout would share a bug, so these come first. A search's placebo is not worth running for a failure."""
    codes = situation.codes
    if "look_ahead" in codes:
        text = "Find where the backtest reads later data. Then void the search (`search.void`), and run it again."
        return NextStep(code="fix_look_ahead", text=text)
    if "later_placebo" in codes and not situation.lineage.own:
        return NextStep(code="select_again", text="Its placebo is done. Read the search's report, and select again.")
    if any(placebo.of_winner and placebo.result == "unfinished" for placebo in situation.report.placebos):
        return NextStep(code="finish_placebo", text="Finish the placebo: the same call goes on where it stopped.")
    if "look_ahead_in_search" in codes:
        return NextStep(code="run_placebo", text="Check the winner for the search's look-ahead (`search.placebo`).")
    if "placebo_not_run" in codes and situation.report.verdict == "needs_holdout" and not situation.lineage.own:
        return NextStep(code="run_placebo", text='Run the search\'s placebo (`search.placebo(..., of="search")`).')
    return None


def _of_claims(situation: Situation) -> NextStep | None:
    deciding, running = situation.lineage.deciding, situation.claim("running")
    if deciding and deciding.result == "decayed":
        return NextStep(code="retire", text="The edge has fallen well short of its budget. Stop relying on it.")
    if pending := situation.claim("pending"):
        return NextStep(code="record_look", text=f"Record the results of look {pending.id}.")
    if following := running or (deciding if deciding and deciding.kind == "forward" and not deciding.ended else None):
        return NextStep(code="keep_posting", text=f"Go on posting each period's return to forward test {following.id}.")
    if deciding and deciding.has_passed:
        text = f"Follow selection {deciding.selection} forward (`book.follow`), to be told if its edge decays."
        return NextStep(code="watch_for_decay", text=text)
    if deciding:
        return NextStep(code="move_on", text="Drop this winner. Any other needs dates that no one has seen.")
    return _after_inconclusive(look) if (look := situation.claim("inconclusive")) else None


def _after_inconclusive(look: Claim) -> NextStep:
    if look.look < look.looks and not look.ended:
        return NextStep(code="look", text=f"Take look {look.look + 1} of {look.looks} at holdout {look.holdout!r}.")
    if look.more_years is None:
        return NextStep(code="move_on", text="All that is known points to no edge. Try another idea.")
    text = f"Follow selection {look.selection} forward (`book.follow`). Expect about {years_of(look.more_years)}."
    return NextStep(code="follow", text=text)


def _mend_the_record(situation: Situation) -> NextStep | None:
    """What must come before any data is spent on this winner."""
    report = situation.report
    if "reliably_loses" in situation.codes:
        return NextStep(code="reverse", text="Record the reversed strategy, with its costs, as a trial of its own.")
    if report.in_sample_verdict == "unavailable":
        return NextStep(code="record_returns", text="Record each trial's returns, since a score cannot be tested.")
    if report.in_sample_verdict != "not_significant":
        return None
    unrun = report.context.search_counted - report.trials.in_search
    if unrun and report.family.closed and not report.trials.unrecorded:
        text = f"Run the search's other {plural(unrun, 'candidate')}. They are counted already."
        return NextStep(code="run_the_rest", text=text)
    if situation.unspent:
        text = f"Keep exploring, and save holdout {situation.unspent.name!r}. `search.plan()` says what it could show."
    else:
        text = f"Try another idea. If you still believe in this one, follow {situation.selected} forward."
    return NextStep(code="explore", text=_with_others(report, text))


def _test_out_of_sample(situation: Situation) -> NextStep:
    if not (holdout := situation.unspent):
        text = f"No unseen dates are sealed. Follow {situation.selected} forward (`book.follow`), or seal future dates."
        return NextStep(code="follow", text=_with_others(situation.report, text))
    text = f"look at holdout {holdout.name!r} with {situation.selected}."
    if stamps.last(holdout.end) > stamps.first(situation.now):
        text = f"After {holdout.end}, {text} Until then it can be followed forward."
    else:
        text = f"Check what it can show (`search.plan()`), then {text}"
    return NextStep(code="look", text=_with_others(situation.report, text))


def _with_others(report: Report, text: str) -> str:
    """A lone trial is seldom all that was tried."""
    return f"If you tried anything else on this data, record that first. {text}" if report.trials.counted == 1 else text
