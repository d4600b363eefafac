"""What every interface leads with: the verdict in a sentence, the key figures and the next step."""

from collections.abc import Sequence
from typing import TypedDict

from trialbook.analysis.report.next_steps import Situation, next_step
from trialbook.schema.claims import Claim
from trialbook.schema.key_figures import key_figures
from trialbook.schema.reports import KeyFigure, NextStep
from trialbook.schema.wording import plural

_IN_SAMPLE = {
    "not_significant": "Luck could explain the winner: with no edge at all, the best of {trials} can look this good.",
    "needs_holdout": "The winner stands out among {trials}, but only unseen data can show that it is not luck.",
    "significant": "The winner is too good to be the luck of {trials}.",
}
_ALONE = {
    "not_significant": "Luck could explain this trial: with no edge at all, one can look this good.",
    "needs_holdout": "This trial looks better than luck, but only unseen data can show that it is.",
    "significant": "This trial is too good to be luck, if it was the only one tried.",
}
_OUT_OF_SAMPLE = {
    ("look", "confirmed"): "The winner held up on sealed data that it had never seen.",
    ("look", "not_confirmed"): "The winner did not hold up on sealed data.",
    ("forward", "confirmed"): "The winner held up on returns that did not exist when it was chosen.",
    ("forward", "decayed"): "The winner's edge has decayed in its forward test.",
}


class Guidance(TypedDict):
    summary: str
    key_figures: list[KeyFigure]
    next_step: NextStep


def guidance(situation: Situation, claims: Sequence[Claim]) -> Guidance:
    return Guidance(
        summary=_sentence(situation), key_figures=key_figures(situation.report, claims), next_step=next_step(situation)
    )


def _sentence(situation: Situation) -> str:
    """A report that has no verdict already gives the reason as its summary."""
    report, deciding = situation.report, situation.lineage.deciding
    if "look_ahead" in situation.codes:
        return "The winner's backtest reads the future: it also profits from data whose direction is random."
    if "placebo_unfinished" in situation.codes and report.winner and report.verdict == "unavailable":
        return "The winner has no verdict until its placebo is finished."
    if report.verdict in ("confirmed", "not_confirmed"):
        said = _OUT_OF_SAMPLE[(deciding.kind, deciding.result) if deciding else ("look", report.verdict)]
    elif report.verdict == "unavailable":
        return report.summary
    elif "reliably_loses" in situation.codes:
        said = "The winner reliably loses: this two-sided search found it on the losing side."
    else:
        sentences = _ALONE if report.trials.tested == 1 else _IN_SAMPLE
        said = sentences[report.verdict].format(trials=plural(report.trials.tested, "trial"))
    if not deciding and situation.claim("inconclusive"):
        said += " Its holdout was too short to tell."
    return f"{said} It was tested against {report.against}." if report.against else said
